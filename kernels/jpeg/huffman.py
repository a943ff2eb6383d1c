"""Tables for reading a JPEG's Huffman codes, one at a time or several at once.

An entry holds the bits that a step uses and the coefficients that it advances, in a byte each. Its
upper half, added to those bits as a number, gives the coefficient. An entry of 0 is no step.
"""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import inlined, kernel
from facesieve.kernels.jpeg.memory import address, load_entry, shift_down, shift_up

WINDOW = 11  # bits that one look-up sees
MOST_BITS, MOST_ADVANCE = 27, 16  # of a step
END_OF_BLOCK = 64 + MOST_ADVANCE  # as an advance
ADVANCE_UNIT = 3  # advances are kept times this, which saves the reader a multiplication
# A table's parts: an entry for each window; and for longer codes, each symbol, and for each length
# the first code past it and what to add for its symbol.
_SYMBOLS = 1 << WINDOW
_LIMITS = _SYMBOLS + 256
_OFFSETS = _LIMITS + 17
TABLE_SIZE = _OFFSETS + 17


@kernel
def build(counts: NDArray[np.uint8], symbols: NDArray[np.uint8], is_dc: bool) -> NDArray[np.uint32]:
    """From the number of codes of each length, and their symbols. Empty if they make no code."""
    table = np.zeros(TABLE_SIZE, np.uint32)
    if len(counts) != 16 or len(symbols) > 256 or counts.sum() != len(symbols):
        return table[:0]
    code = index = 0
    for length in range(1, 17):
        table[_OFFSETS + length] = (index - code) & 255
        for _ in range(counts[length - 1]):
            if code + 1 >= 1 << length or (is_dc and symbols[index] > 15):  # as libjpeg checks
                return table[:0]
            symbol = table[_SYMBOLS + index] = _symbol(length, symbols[index], is_dc)
            spare = WINDOW - length
            if spare >= (symbol >> 16 > 0):  # a value's first bit, its sign, must be in view too
                for window in range(code << spare, (code + 1) << spare):
                    table[window] = _entry(symbol, shift_up(window, 64 - WINDOW))
            code, index = code + 1, index + 1
        table[_LIMITS + length] = code
        code <<= 1
    return table


@kernel
def joined(table: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """An AC table whose steps pass over all the symbols in a window, and give no value."""
    several = table.copy()
    for window in range(1 << WINDOW if len(table) == TABLE_SIZE else 0):
        several[window] = _joined(address(table), window)
    return several


@inlined
def long_entry(table: int, word: int) -> int:
    """For a word whose window has no entry in the table at this address."""
    return _entry(_symbol_at(table, word, WINDOW), word)


@inlined
def _symbol_at(table: int, word: int, least_length: int) -> int:
    if shift_down(word, 64 - least_length) >> 1 < load_entry(table, _LIMITS + least_length - 1):
        return 0  # a shorter code, for a symbol that no sound file uses
    for length in range(least_length, 17):
        code = shift_down(word, 64 - length)
        if code < load_entry(table, _LIMITS + length):
            index = (code + load_entry(table, _OFFSETS + length)) & 255
            return load_entry(table, _SYMBOLS + index)
    return 0


@inlined
def _symbol(length: int, byte: int, is_dc: bool) -> int:
    """Like an entry, but with the size of the value in its upper half."""
    zeros, size = np.int64(byte) >> 4, np.int64(byte) & 15
    if size > (11 if is_dc else 10) or (not size and zeros not in (0, 15)):
        return 0
    advance = END_OF_BLOCK if not (is_dc or byte) else zeros + 1
    return int(length + size | advance * ADVANCE_UNIT << 8 | size << 16)


@inlined
def _entry(symbol: int, word: int) -> int:
    """A value whose first bit is 0 is negative."""
    if not symbol:
        return 0
    size = symbol >> 16
    length = (symbol & 255) - size
    addend = -(shift_down(word, 64 - length) << size)
    if shift_up(word, length) >= 0:
        addend -= (1 << size) - 1
    return symbol & 0xFFFF | (addend & 0xFFFF) << 16


@inlined
def _joined(table: int, window: int) -> int:
    used = advance = 0
    while used < WINDOW:
        symbol = _symbol_at(table, shift_up(window, 64 - WINDOW + used), 1)
        bits, step, size = symbol & 255, (symbol >> 8 & 255) // ADVANCE_UNIT, symbol >> 16
        if not symbol or used + bits - size > WINDOW:
            break
        if step == END_OF_BLOCK:
            return used + bits | END_OF_BLOCK * ADVANCE_UNIT << 8
        if advance + step > MOST_ADVANCE:
            break
        used, advance = used + bits, advance + step
    return used | advance * ADVANCE_UNIT << 8
