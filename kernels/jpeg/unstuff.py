"""Taking a scan's stuffed bytes and markers out, so that its bits can be read freely."""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel
from facesieve.kernels.jpeg.memory import address, load_word, low_zeros, store_word

_ONES, _HIGHS = 0x0101010101010101, -0x7F7F7F7F7F7F7F80
_FIRST_RESTART, _END = 0xD0, 0xD9
GAP = (
    2  # bytes of ones that take each marker's place. No code is all ones, so a reader stops there.
)


@kernel
def unstuff(scan: NDArray[np.uint8], bits: NDArray[np.uint8], ends: NDArray[np.int64]) -> bool:
    """Fill `bits`, and `ends` with where each restart interval stops in it.

    False unless the scan has exactly that many intervals, in order, and then the end marker.
    """
    size, interval = len(scan), 0
    if len(bits) < size:
        return False
    source, target = address(scan), address(bits)
    read = written = 0  # `written` never passes `read`
    while read < size - 1:
        if read + 8 <= size:
            word = load_word(source + read)
            store_word(target + written, word)
            marks = (~word - _ONES) & word & _HIGHS  # the lowest is on the first byte of 0xFF
            if not marks:
                read, written = read + 8, written + 8
                continue
            plain = low_zeros(marks) >> 3
            read, written = read + plain, written + plain
            if read >= size - 1:
                break
        bits[written] = scan[read]
        if scan[read] != 0xFF:
            read, written = read + 1, written + 1
            continue
        marker = scan[read + 1]
        if marker == 0:
            read, written = read + 2, written + 1
        elif interval < len(ends) and marker in (_END, _FIRST_RESTART + interval % 8):
            ends[interval] = written
            bits[written : written + GAP] = 0xFF
            read, written, interval = read + 2, written + GAP, interval + 1
            if marker == _END:
                return interval == len(ends)
        else:
            break
    return False
