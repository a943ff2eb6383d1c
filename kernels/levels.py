"""Measuring how dark or hazy a picture is."""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel


@kernel
def sampled_levels(rows: NDArray[np.uint8]) -> NDArray[np.int64]:
    """For each level, how many samples are at or below it, in every eighth pixel of some rows."""
    counts = np.zeros(256, np.int64)
    for y in range(len(rows)):
        for x in range(0, rows.shape[1], 8):
            for channel in range(3):
                counts[rows[y, x, channel]] += 1
    for level in range(1, 256):
        counts[level] += counts[level - 1]
    return counts


@kernel
def face_spans(
    sheet: NDArray[np.uint8], count: int, side: int, columns: int, face: float
) -> NDArray[np.int64]:
    """For each cell, the lowest and highest level in the square of side `face` at its centre."""
    spans, edge = np.empty((count, 2), np.int64), int(side - face) // 2
    rows = sheet.reshape(len(sheet), -1)
    for index in range(count):
        top, left = index // columns * side, index % columns * side
        low, high = np.uint8(255), np.uint8(0)
        for y in range(top + edge, min(top + side - edge, len(rows))):
            row = rows[y][3 * (left + edge) : 3 * (left + side - edge)]
            for x in range(len(row)):
                low, high = min(low, row[x]), max(high, row[x])
        spans[index, 0], spans[index, 1] = low, high
    return spans
