"""MTCNN's inner loops: windows from P-Net's map, and crops for the later stages."""

import math

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.bilinear import neighbours
from facesieve.kernels.boxes import COLUMNS, POINTS, SCORE, Detections
from facesieve.kernels.jit import kernel

WINDOW, STEP = 12, 2  # P-Net's view, and the distance between its cells


@kernel
def windows(
    head: NDArray[np.float32], top: int, levels: NDArray[np.int64], least_logit: float
) -> Detections:
    """The face-like windows in a band of the atlas, in their level's pixels.

    The band starts at row `top`; `levels` holds each level's x, y, width and height in the atlas.
    In place of landmarks a row has four box shifts and then the level's index.
    """
    cells = np.empty(head.shape[0] * head.shape[1], np.int32)
    count = 0
    for i in range(head.shape[0]):
        for j in range(head.shape[1]):
            if head[i, j, 1] - head[i, j, 0] >= least_logit:
                cells[count] = i * head.shape[1] + j
                count += 1
    rows = np.zeros((count, COLUMNS), np.float32)
    kept = 0
    for cell in cells[:count]:
        i, j = divmod(cell, head.shape[1])
        for index in range(len(levels)):
            x, y = j * STEP - levels[index, 0], top + i * STEP - levels[index, 1]
            if 0 <= x <= levels[index, 2] - WINDOW + 1 and 0 <= y <= levels[index, 3] - WINDOW + 1:
                row = rows[kept]
                row[0], row[1], row[2], row[3] = x, y, x + WINDOW, y + WINDOW
                row[SCORE] = 1 / (1 + math.exp(head[i, j, 0] - head[i, j, 1]))
                for k in range(4):
                    row[POINTS + k] = head[i, j, 2 + k]
                row[POINTS + 4] = index
                kept += 1
                break
    return rows[:kept]


@kernel
def crops(
    picture: NDArray[np.uint8],
    atlas: NDArray[np.uint8],
    levels: NDArray[np.int64],
    rows: Detections,
    out: NDArray[np.uint8],
) -> None:
    """Sample each box into a square of `out`, bilinearly, repeating the picture's edge.

    A box is read from the smallest level that still has the detail, so that it does not alias.
    """
    side = out.shape[1]
    full_height, full_width = picture.shape[:2]
    columns = np.empty((side, 3), np.int64)
    for n in range(len(rows)):
        source = picture
        left, top, width, height = 0, 0, full_width, full_height
        for level in levels:
            if (rows[n, 2] - rows[n, 0]) * level[2] >= side * full_width:
                source = atlas
                left, top, width, height = level[0], level[1], level[2], level[3]
        scale_x, scale_y = width / full_width, height / full_height
        for j in range(side):
            x = (rows[n, 0] + (rows[n, 2] - rows[n, 0]) * (j + 0.5) / side) * scale_x
            first, second, share = neighbours(x, width)
            columns[j, 0], columns[j, 1], columns[j, 2] = left + first, left + second, share
        for i in range(side):
            y = (rows[n, 1] + (rows[n, 3] - rows[n, 1]) * (i + 0.5) / side) * scale_y
            first, second, down = neighbours(y, height)
            upper, lower = np.uint64(top + first), np.uint64(top + second)
            for j in range(side):
                a, b, across = np.uint64(columns[j, 0]), np.uint64(columns[j, 1]), columns[j, 2]
                for c in range(3):
                    above = source[upper, a, c] * (256 - across) + source[upper, b, c] * across
                    below = source[lower, a, c] * (256 - across) + source[lower, b, c] * across
                    out[n, i, j, c] = (above * (256 - down) + below * down + 32768) >> 16
