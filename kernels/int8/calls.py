"""What each kernel is told. Addresses and distances are in bytes."""

from typing import NamedTuple

CELL = 4  # bytes, and channels
MOST_TAPS, MOST_LANES = 9, 16
OVERRUN = 8 * MOST_LANES * CELL  # how far a kernel may read or write past the end of its work
CHAIN_STRIDE = 2  # steps; a chain of 16-bit sums holds a multiple of this
# The taps of a depthwise kernel that are multiplied together. The last pair's first has no weight.
TAP_PAIRS = ((0, 3), (1, 4), (2, 5), (6, 7), (7, 8))


class Convolve(NamedTuple):
    """Followed by each tap's distance from its cell, row by row."""

    source: int
    source_plane: int
    source_planes: int
    target: int
    target_plane: int
    target_planes: int
    length: int  # of the run of source cells
    weights: int
    factors: int  # for each plane: four scales, four biases and four slopes, as float32
    zero: int  # the target's zero point, where the bias cannot hold it
    scratch: int  # room for an address for each tap of each source plane, and CHAIN_STRIDE more


class Add(NamedTuple):
    first: int
    second: int
    target: int
    length: int
    factors: int  # the two scales and the bias


class Move(NamedTuple):
    """Row by row, from one grid to another."""

    source: int
    source_plane: int
    source_picture: int
    source_row: int
    source_height: int
    source_width: int
    target: int
    target_plane: int
    target_picture: int
    target_row: int
    height: int
    width: int
    planes: int
    pictures: int
    outside: int  # the byte that stands for what lies past the source's edge


ROW = 1 + len(Convolve._fields) + MOST_TAPS  # a call is a kernel's address, then its arguments
