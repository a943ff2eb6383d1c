"""Tables for reading a JPEG's Huffman codes, one at a time or several at once.

An entry holds the bits that a step uses, how many coefficients it advances, and the size of the
value that closes it, in a byte each. Every entry advances at least one, and uses at most 27 bits.
"""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel
from facesieve.kernels.jpeg.memory import address, load_entry, shift_down

WINDOW = 12  # bits that one look-up sees
# A table's parts: by window, the next symbol; by window, all that begin in it; and for longer
# codes, each symbol, and for each length the first code past it and what to add for its symbol.
SINGLE, SEVERAL, _SYMBOLS = 0, 1 << WINDOW, 2 << WINDOW
_LIMITS = _SYMBOLS + 256
_OFFSETS = _LIMITS + 17
TABLE_SIZE = _OFFSETS + 17
END_OF_BLOCK, INVALID = 128, 255  # as advances
_UNKNOWN = INVALID << 8


@kernel
def build(counts: NDArray[np.uint8], symbols: NDArray[np.uint8], is_dc: bool) -> NDArray[np.uint32]:
    """From the number of codes of each length, and their symbols. Empty if they make no code."""
    table = np.full(TABLE_SIZE, _UNKNOWN, np.uint32)
    if len(counts) != 16 or len(symbols) > 256 or counts.sum() != len(symbols):
        return table[:0]
    code = index = 0
    for length in range(1, 17):
        table[_OFFSETS + length] = (index - code) & 255
        for _ in range(counts[length - 1]):
            if code + 1 >= 1 << length or (is_dc and symbols[index] > 15):  # as libjpeg checks
                return table[:0]
            entry = table[_SYMBOLS + index] = _entry(length, symbols[index], is_dc)
            if length <= WINDOW:
                spare = WINDOW - length
                table[code << spare : (code + 1) << spare] = entry
            code, index = code + 1, index + 1
        table[_LIMITS + length] = code
        code <<= 1
    for window in range(0 if is_dc else 1 << WINDOW):
        table[SEVERAL + window] = _joined(table, window)
    return table


@kernel
def long_entry(table: int, word: int) -> int:
    """For a word whose window is `INVALID` in the table at this address."""
    if shift_down(word, 64 - WINDOW) < load_entry(table, _LIMITS + WINDOW):
        return _UNKNOWN  # a short code, for a symbol that no sound file uses
    for length in range(WINDOW + 1, 17):
        code = shift_down(word, 64 - length)
        if code < load_entry(table, _LIMITS + length):
            return load_entry(
                table, _SYMBOLS + ((code + load_entry(table, _OFFSETS + length)) & 255)
            )
    return _UNKNOWN


@kernel
def _entry(length: int, symbol: int, is_dc: bool) -> int:
    zeros, size = np.int64(symbol) >> 4, np.int64(symbol) & 15
    if size > (11 if is_dc else 10) or (not size and zeros not in (0, 15)):
        return _UNKNOWN
    advance = END_OF_BLOCK if not (is_dc or symbol) else zeros + 1
    return int(length + size | advance << 8 | size << 16)


@kernel
def _joined(table: NDArray[np.uint32], window: int) -> int:
    """One step for every symbol whose code lies whole in the window."""
    used = advance = 0
    while used < WINDOW and advance < 48:
        entry = load_entry(address(table), (window << used) & ((1 << WINDOW) - 1))
        bits, step, size = entry & 255, entry >> 8 & 255, entry >> 16
        if step == INVALID or used + bits - size > WINDOW:
            break
        used, advance = used + bits, advance + step
    return int(used | advance << 8) if used else _UNKNOWN
