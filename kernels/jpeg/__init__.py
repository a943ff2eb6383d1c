"""Decoding a baseline JPEG at a quarter or an eighth, reading only the coefficients that show.

These kernels read hostile bytes through raw addresses. Each checks the sizes of its arrays first,
and says beside each loop why it stays within them. Whatever is irregular makes them give up.
"""
