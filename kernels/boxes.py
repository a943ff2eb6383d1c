"""Detections as rows of one float32 array, and the geometry that moves them between frames."""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel

# A row is x1, y1, x2, y2, the score, five landmarks as x and y (NaN if there are none), and the
# quarter turns that set the face upright.
Detections = NDArray[np.float32]
SCORE, POINTS, TURNS, COLUMNS = 4, 5, 15, 16
X_COLUMNS = (0, 2, 5, 7, 9, 11, 13)  # each is followed by its y


def no_detections() -> Detections:
    return np.empty((0, COLUMNS), np.float32)


@kernel
def rescale(rows: Detections, scale_x: float, scale_y: float, dx: float, dy: float) -> Detections:
    """Each position times the scale, plus the shift."""
    moved = rows.copy()
    for row in moved:
        for x in X_COLUMNS:
            row[x] = row[x] * scale_x + dx
            row[x + 1] = row[x + 1] * scale_y + dy
    return moved


@kernel
def turn_back(rows: Detections, turns: int, width: float, height: float) -> Detections:
    """From `np.rot90(picture, turns)` back to the picture, whose size is given."""
    moved = rows.copy()
    for row in moved:
        for x in X_COLUMNS:
            u, v = row[x], row[x + 1]
            if turns == 1:
                row[x], row[x + 1] = width - v, u
            elif turns == 2:
                row[x], row[x + 1] = width - u, height - v
            elif turns == 3:
                row[x], row[x + 1] = v, height - u
        row[0], row[2] = min(row[0], row[2]), max(row[0], row[2])
        row[1], row[3] = min(row[1], row[3]), max(row[1], row[3])
        row[TURNS] = turns
    return moved


@kernel
def clip(rows: Detections, width: float, height: float, least_share: float) -> Detections:
    """Cut boxes to the picture, keeping those with more than this share of their area left."""
    kept = np.empty_like(rows)
    count = 0
    for row in rows:
        x1, y1, x2, y2 = max(row[0], 0), max(row[1], 0), min(row[2], width), min(row[3], height)
        area = (row[2] - row[0]) * (row[3] - row[1])
        if x2 > x1 and y2 > y1 and (x2 - x1) * (y2 - y1) > least_share * area:
            for column in range(COLUMNS):
                kept[count, column] = row[column]
            kept[count, 0], kept[count, 1], kept[count, 2], kept[count, 3] = x1, y1, x2, y2
            count += 1
    return kept[:count]
