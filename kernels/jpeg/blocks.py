"""Reading a scan's blocks, and turning each into one pixel or two by two."""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import inlined, kernel
from facesieve.kernels.jpeg.huffman import (
    END_OF_BLOCK,
    INVALID,
    SEVERAL,
    TABLE_SIZE,
    WINDOW,
    long_entry,
)
from facesieve.kernels.jpeg.memory import (
    address,
    load_bits,
    load_entry,
    shift_down,
    shift_up,
    store_byte,
    store_word,
)

# A block takes at most 64 steps of 27 bits, and the reader looks 16 bytes ahead.
PADDING = 256
# Each block of an MCU has a row of these: its component, its place in the MCU and the MCU's size in
# the component's pixels, its side (1 or 2), and what four of its coefficients add to a pixel.
COMPONENT, LEFT, TOP, ACROSS, DOWN, SIDE, WEIGHTS, COLUMNS = 0, 1, 2, 3, 4, 5, 6, 10
WEIGHT_BITS = 16
_LAST_SHOWN = 4  # in zigzag order, the last coefficient that two by two pixels depend on
_TOP_BITS = 64 - WINDOW


@kernel
def decode(
    bits: NDArray[np.uint8],
    ends: NDArray[np.int64],
    interval: int,
    tables: NDArray[np.uint32],
    blocks: NDArray[np.int64],
    columns: int,
    rows: int,
    planes: NDArray[np.uint8],
) -> bool:
    """Fill a plane for each component with `columns` by `rows` MCUs. False if anything is amiss.

    `ends` closes each run of `interval` MCUs in `bits`, which has `PADDING` after the last.
    `tables` holds each component's DC table and then its AC table, as `huffman.build` made them.
    """
    if not _fits(bits, ends, interval, tables, blocks, columns, rows, planes):
        return False
    base, pixels, width = address(bits), address(planes), planes.shape[2]
    levels, shown = np.zeros(len(planes), np.int64), np.zeros(_LAST_SHOWN + 2, np.int64)
    start = column = row = 0
    for end in ends:
        word, count, at = 0, 0, base + start
        levels[:] = 0
        for _ in range(min(interval, (rows - row) * columns - column)):
            for index in range(len(blocks)):
                component, side = blocks[index, COMPONENT], blocks[index, SIDE]
                dc = address(tables) + component * (2 * 4 * TABLE_SIZE)
                ac = dc + 4 * TABLE_SIZE

                word, count, at = _refilled(word, count, at)
                entry = _single(dc, word)
                levels[component] += _value(word, entry)
                word, count = _past(word, count, entry)
                next = entry >> 8 & 255  # the coefficient: 1, or INVALID
                shown[1] = shown[2] = shown[4] = 0
                if side == 2:  # a fixed number of steps, as a mispredicted branch costs two
                    word, count, at = _refilled(word, count, at)
                    word, count, next = _keep(ac, word, count, next, address(shown))
                    word, count, next = _keep(ac, word, count, next, address(shown))
                    if component == 0:  # colour does without the last
                        word, count, at = _refilled(word, count, at)
                        word, count, next = _keep(ac, word, count, next, address(shown))
                        word, count, next = _keep(ac, word, count, next, address(shown))
                word, count, at, is_sound = _skip(ac, word, count, at, next)
                # So every block begins within `bits`, and `PADDING` covers the rest of it.
                if not is_sound or 8 * (at - base) - count > 8 * end:
                    return False

                x = column * blocks[index, ACROSS] + blocks[index, LEFT]
                y = row * blocks[index, DOWN] + blocks[index, TOP]
                corner = pixels + (component * planes.shape[1] + y) * width + x
                mean = levels[component] * blocks[index, WEIGHTS] + (257 << WEIGHT_BITS - 1)
                if side == 1:
                    store_byte(corner, _clipped(mean))
                    continue
                leftward = shown[1] * blocks[index, WEIGHTS + 1]
                upward = shown[2] * blocks[index, WEIGHTS + 2]
                twist = shown[4] * blocks[index, WEIGHTS + 3]
                store_byte(corner, _clipped(mean + upward + leftward + twist))
                store_byte(corner + 1, _clipped(mean + upward - leftward - twist))
                store_byte(corner + width, _clipped(mean - upward + leftward - twist))
                store_byte(corner + width + 1, _clipped(mean - upward - leftward + twist))
            column, row = (0, row + 1) if column + 1 == columns else (column + 1, row)
        if 8 * (at - base) - count <= 8 * (end - 1):  # bytes are left over
            return False
        start = end
    return row == rows


@kernel
def _fits(
    bits: NDArray[np.uint8],
    ends: NDArray[np.int64],
    interval: int,
    tables: NDArray[np.uint32],
    blocks: NDArray[np.int64],
    columns: int,
    rows: int,
    planes: NDArray[np.uint8],
) -> bool:
    """Whether `decode` stays within its arrays, whatever the bits are."""
    if not (0 < columns <= 1 << 16 and 0 < rows <= 1 << 16 and interval > 0 and len(ends)):
        return False
    if tables.size != 2 * len(planes) * TABLE_SIZE or blocks.shape[1] != COLUMNS:
        return False
    for block in blocks:
        side, across, down = block[SIDE], block[ACROSS], block[DOWN]
        if not (
            0 <= block[COMPONENT] < len(planes)
            and 1 <= side <= 2
            and 0 <= block[LEFT] <= across - side
            and 0 <= block[TOP] <= down - side
            and across <= planes.shape[2] // columns
            and down <= planes.shape[1] // rows
        ):
            return False
    return bool(ends.min() >= 0 and ends.max() <= len(bits) - PADDING)


@inlined
def _keep(table: int, word: int, count: int, next: int, shown: int) -> tuple[int, int, int]:
    """Read one coefficient into the array at `shown`, unless the block has ended."""
    entry = load_entry(table, shift_down(word, _TOP_BITS)) & (next - 64) >> 63
    if entry >> 8 == INVALID:
        entry = long_entry(table, word)
    next += entry >> 8 & 255
    store_word(shown + 8 * min(next - 1, _LAST_SHOWN + 1), _value(word, entry))
    word, count = _past(word, count, entry)
    return word, count, next


@inlined
def _skip(table: int, word: int, count: int, at: int, next: int) -> tuple[int, int, int, bool]:
    """Pass over the rest of a block, from coefficient `next`. The last value says it was sound."""
    while next < 64:
        word, count, at = _refilled(word, count, at)
        entry = load_entry(table + 4 * SEVERAL, shift_down(word, _TOP_BITS))
        if next + (entry >> 8) < 64:  # two steps fit in what was loaded
            next += entry >> 8
            word, count = _past(word, count, entry)
            entry = load_entry(table + 4 * SEVERAL, shift_down(word, _TOP_BITS))
        if (next + (entry >> 8)) & ~END_OF_BLOCK >= 64:
            # The block may end unmarked within these symbols, or the code is a long one.
            entry = _single(table, word)
        next += entry >> 8 & 255
        word, count = _past(word, count, entry)
    return word, count, at, next == 64 or END_OF_BLOCK <= next < END_OF_BLOCK + 64


@inlined
def _refilled(word: int, count: int, at: int) -> tuple[int, int, int]:
    """At least 56 of the word's bits are then valid. `count` says how many."""
    return word | shift_down(load_bits(at), count), count | 56, at + ((63 - count) >> 3)


@inlined
def _past(word: int, count: int, entry: int) -> tuple[int, int]:
    return shift_up(word, entry), count - (entry & 255)


@inlined
def _single(table: int, word: int) -> int:
    entry = load_entry(table, shift_down(word, _TOP_BITS))
    return entry if entry >> 8 != INVALID else long_entry(table, word)


@inlined
def _value(word: int, entry: int) -> int:
    """The signed number in the last bits of the entry's step. A leading 0 makes it negative."""
    size = entry >> 16
    digits = shift_up(word, entry - size)
    return shift_down(shift_down(digits, 1), 63 - size) - (~digits >> 63 & shift_up(1, size) - 1)


@inlined
def _clipped(level: int) -> int:
    return min(max(level >> WEIGHT_BITS, 0), 255)
