"""Cutting a picture into overlapping tiles, and bringing their boxes back."""

import math
from itertools import product

import numpy as np

from facesieve.engine.frame import Size
from facesieve.kernels.boxes import Detections, rescale


def tiles(size: Size, side: int, overlap: int) -> list[tuple[int, int, int, int]]:
    """The x1, y1, x2, y2 of equal tiles, such that any square of `overlap` is whole in one."""
    spans = []
    for length in size:
        count = math.ceil((length - overlap) / (side - overlap)) if length > side else 1
        starts = np.linspace(0, max(length - side, 0), count).round().astype(int).tolist()
        spans.append([(start, min(start + side, length)) for start in starts])
    return [(x1, y1, x2, y2) for (y1, y2), (x1, x2) in product(spans[1], spans[0])]


def from_tile(rows: Detections, tile: tuple[int, int, int, int], size: Size) -> Detections:
    """A tile's boxes in the picture, less those cut by an edge that another tile covers."""
    x1, y1, x2, y2 = tile
    rows = rescale(rows, 1.0, 1.0, float(x1), float(y1))
    margin = 0.05 * (rows[:, 2] - rows[:, 0])
    cut = (x1 > 0) & (rows[:, 0] < x1 + margin) | (y1 > 0) & (rows[:, 1] < y1 + margin)
    cut |= (x2 < size[0]) & (rows[:, 2] > x2 - margin) | (y2 < size[1]) & (rows[:, 3] > y2 - margin)
    whole_rows: Detections = rows[~cut]
    return whole_rows
