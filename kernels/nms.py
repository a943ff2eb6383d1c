"""Overlap between boxes, and non-maximum suppression."""

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.boxes import SCORE, Detections
from facesieve.kernels.jit import kernel

_BOXES_A_BAND, _MOST_BANDS = 8, 128


def nms(rows: Detections, limit: float, of_smaller: bool = False) -> Detections:
    """The rows, best first, that overlap no better survivor by more than `limit`."""
    if len(rows) < 2:
        return rows
    ranked = rows.take((-rows[:, SCORE]).argsort(kind="stable"), 0)
    return ranked.take(_survivors(ranked, limit, of_smaller), 0)


@kernel
def overlaps(first: Detections, second: Detections, of_smaller: bool) -> NDArray[np.float32]:
    """Each pair's intersection over its union, or over the smaller box's area."""
    result = np.empty((len(first), len(second)), np.float32)
    for i in range(len(first)):
        for j in range(len(second)):
            result[i, j] = _overlap(first, i, second, j, of_smaller)
    return result


@kernel
def _survivors(ranked: Detections, limit: float, of_smaller: bool) -> NDArray[np.int64]:
    # Survivors are listed by the horizontal bands that they cross, so that in a crowd a box is
    # compared only with those near it.
    bands = min(1 + len(ranked) // _BOXES_A_BAND, _MOST_BANDS)
    top, bottom = np.inf, -np.inf
    for row in ranked:
        top, bottom = min(top, row[1]), max(bottom, row[1])
    scale = bands / max(bottom - top, 1.0)
    listed, counts = np.empty((bands, len(ranked)), np.int32), np.zeros(bands, np.int64)
    kept, count = np.empty(len(ranked), np.int64), 0
    for i in range(len(ranked)):
        first = _band((ranked[i, 1] - top) * scale, bands)
        last = _band((ranked[i, 3] - top) * scale, bands)
        for band in range(first, last + 1):
            if _is_covered(ranked, i, listed[band, : counts[band]], limit, of_smaller):
                break
        else:
            kept[count] = i
            count += 1
            for band in range(first, last + 1):
                listed[band, counts[band]] = i
                counts[band] += 1
    return kept[:count]


@kernel
def _band(position: float, bands: int) -> int:
    return int(min(position, bands - 1)) if position > 0 else 0


@kernel
def _is_covered(
    rows: Detections, i: int, others: NDArray[np.int32], limit: float, of_smaller: bool
) -> bool:
    for other in others:  # noqa: SIM110  (Numba has no generators)
        if _overlap(rows, i, rows, other, of_smaller) > limit:
            return True
    return False


@kernel
def _overlap(a: Detections, i: int, b: Detections, j: int, of_smaller: bool) -> float:
    width = min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0])
    if width <= 0:
        return 0.0
    height = min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1])
    if height <= 0:
        return 0.0
    area_a = (a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1])
    area_b = (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1])
    shared = width * height
    return float(shared / (min(area_a, area_b) if of_smaller else area_a + area_b - shared))
