"""Undo PNG's row filters."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel

Bytes = NDArray[np.uint8]


@kernel
def unfilter(rows: Bytes, above: Bytes, step: int) -> bool:
    """Restore `rows` in place; False if one names an unknown filter.

    Each row begins with its filter's number. `above` is the restored row before the first, without
    that byte, and `step` is the bytes in a pixel: 3 or 4.
    """
    for y in range(rows.shape[0]):
        kind, row = rows[y, 0], rows[y, 1:]
        if kind == 2:
            for x in range(row.size):
                row[x] += above[x]
        elif kind > 4:
            return False
        elif kind:
            _unfilter_along(kind, row, above, step)
        above = row
    return True


@kernel
def _unfilter_along(kind: int, row: Bytes, above: Bytes, step: int) -> None:
    """Each pixel needs the one to its left, so the channels run side by side in registers."""
    r = g = b = a = corner_r = corner_g = corner_b = corner_a = np.int64(0)
    for pixel in range(row.size // step):
        x = np.uint64(pixel * step)  # unsigned, to spare the check for a negative index
        r, corner_r = _restore(kind, row, above, x, r, corner_r)
        g, corner_g = _restore(kind, row, above, x + np.uint64(1), g, corner_g)
        b, corner_b = _restore(kind, row, above, x + np.uint64(2), b, corner_b)
        if step == 4:
            a, corner_a = _restore(kind, row, above, x + np.uint64(3), a, corner_a)


@njit(inline="always")
def _restore(
    kind: int, row: Bytes, above: Bytes, x: np.uint64, left: np.int64, corner: np.int64
) -> tuple[np.int64, np.int64]:
    up = np.int64(above[x])
    if kind == 1:
        guess = left
    elif kind == 3:
        guess = (left + up) >> 1
    else:  # Paeth: the neighbour nearest to left + up - corner
        to_left, to_up = abs(up - corner), abs(left - corner)
        to_corner = abs(left + up - 2 * corner)
        guess = up if to_up < to_left else left
        guess = corner if to_corner < min(to_left, to_up) else guess
    value = (guess + row[x]) & 255
    row[x] = value
    return value, up
