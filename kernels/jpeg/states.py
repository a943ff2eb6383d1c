"""Reading a scan one step at a time, as a machine whose states are rows of a table.

A row stands for a block of the MCU and its next coefficient. So a step takes no branch that depends
on the bits, unless it meets a long code.
"""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import inlined, kernel
from facesieve.kernels.jpeg import huffman
from facesieve.kernels.jpeg.huffman import ADVANCE_UNIT, END_OF_BLOCK, MOST_ADVANCE, WINDOW
from facesieve.kernels.jpeg.memory import (
    address,
    load_bits,
    load_entry,
    load_word,
    rarely,
    shift_down,
    shift_up,
    store_short,
)

# Each block of an MCU has a row of these: its component, its three tables, the side that it is
# shrunk to (1, 2 or 4), its place in the MCU, and the MCU's size in the component's pixels.
COMPONENT, DC, AC, JOINED, SIDE, LEFT, TOP, ACROSS, DOWN, COLUMNS = range(10)
MOST_BLOCK_BYTES = 2 * 4 * 4  # a block is read as side by side coefficients, of 16 bits each

# The address of its next bit (eight times a byte's), of its state, and of its block's output.
Reader = tuple[int, int, int]

# A state's words: the table to look in, the state that advances count from, and then where the
# step that led here puts its coefficient, with how far the output moves on in the upper half.
_TABLE, _NEXT, _OUTPUT = range(ADVANCE_UNIT)
_STATES = 64 + END_OF_BLOCK  # of a block
# The row and column of the first coefficients. Later ones hardly show at half size.
_ZIGZAG = (0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26)
_LAST_SHOWN = (0, 0, 4, 0, 18)  # by side


@kernel
def build(tables: NDArray[np.uint32], blocks: NDArray[np.int64]) -> NDArray[np.int64]:
    """The first row is the start of an MCU. The first table has no code, and stops a reader."""
    rows = np.empty((len(blocks), _STATES, ADVANCE_UNIT), np.int64)
    for index, block in enumerate(blocks):
        side, following = block[SIDE], (index + 1) % len(blocks)
        size, last = 2 * side * side, _LAST_SHOWN[side]
        for at in range(_STATES):
            place = size  # what is not wanted goes where the next block's first step will write
            if 0 < at <= last + 1 and max(divmod(_ZIGZAG[at - 1], 8)) < side:
                place = 2 * (_ZIGZAG[at - 1] // 8 * side + _ZIGZAG[at - 1] % 8)
            if at == 64 or at > END_OF_BLOCK:
                table, after = address(tables[blocks[following, DC]]), rows[following, 0]
                place |= size << 32
            else:
                # Near its end a block may stop unmarked, between two joined symbols.
                kind = DC if not at else JOINED if last < at < 64 - MOST_ADVANCE else AC
                table, after = address(tables[block[kind] * (at < 64)]), rows[index, at]
            row = rows[index, at]
            row[_TABLE], row[_NEXT], row[_OUTPUT] = table, address(after), place
    return rows


@inlined
def step(reader: Reader, left: int) -> tuple[Reader, int]:
    """Where there is no code, `left` becomes 0 and the reader stays."""
    bit, state, output = reader
    word = shift_up(load_bits(bit >> 3), bit & 7)
    table = load_word(state + 8 * _TABLE)
    entry = load_entry(table, shift_down(word, 64 - WINDOW))
    if rarely(entry == 0):
        entry = huffman.long_entry(table, word)
        if entry == 0:
            return reader, 0
    state = load_word(state + 8 * _NEXT) + 8 * (entry >> 8 & 255)
    value = shift_down(word, -entry) + (entry >> 16)
    store_short(output + load_entry(state, 2 * _OUTPUT), value)
    return (bit + (entry & 255), state, output + load_entry(state, 2 * _OUTPUT + 1)), left


@inlined
def is_between_mcus(state: int, rows: NDArray[np.int64]) -> bool:
    return load_word(state + 8 * _NEXT) == address(rows)
