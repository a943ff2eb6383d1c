"""Inner loops, compiled by Numba and its LLVM."""
