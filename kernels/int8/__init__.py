"""INT8 layers for x86, as vector code built with Numba's LLVM.

A tensor is planes of cells. A cell is four bytes: four channels of one pixel. A vector holds
neighbouring cells, and rows follow each other in a plane, so a convolution runs along the whole
plane with its taps at fixed distances. No kernel depends on the picture's size.
"""
