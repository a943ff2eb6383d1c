"""Decoding a single-shot detector's head into boxes."""

import math

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.boxes import COLUMNS, POINTS, SCORE, TURNS, Detections
from facesieve.kernels.jit import kernel

PROBABILITY, LOGIT, TWO_LOGITS, SOFTMAX_LOGITS, PROBABILITIES = range(5)


@kernel
def decode(
    head: NDArray[np.float32],
    places: NDArray[np.int64],
    map_width: int,
    anchors_wh: NDArray[np.float64],
    geometry: tuple[float, float, float, float, float, float],
    layout: tuple[int, bool, int],
    threshold: float,
) -> Detections:
    """The anchors of one level that score at least `threshold`.

    A row of `head` holds the scores, then the boxes, then the landmarks, of one anchor or of all
    the anchors of one cell. `places` numbers the rows, unless it is empty and they are all there.
    `geometry` is the stride, the anchors' offset in a cell, the two variances, and the largest x
    and y of an anchor's centre. `layout` is the kind of score, whether a box is the distances to
    its sides, and the number of landmarks.

    Raises ValueError if the head is not a live network's: a score that is NaN, or only zeros.
    """
    stride, offset, shift_variance, size_variance, max_x, max_y = geometry
    kind, sides, landmarks = layout
    score_width = 1 if kind <= LOGIT else 2
    per_row = head.shape[1] // (score_width + 4 + 2 * landmarks)

    # Nearly every anchor is background, so compare raw values before taking any exponential.
    floor = threshold * threshold if kind == TWO_LOGITS else threshold
    if kind != PROBABILITY and kind != PROBABILITIES:
        floor = min(max(floor, 1e-30), 1 - 1e-7)
        floor = math.log(floor / (1 - floor)) - 1e-4
    passed = np.empty(len(head) * per_row, np.int32)
    count, alive = 0, False
    for r in range(len(head)):
        for a in range(per_row):
            raw = _raw_score(head, r, a * score_width, kind)
            if not math.isfinite(raw):
                raise ValueError("a score is not a number")
            alive |= raw != 0 or head[r, per_row * score_width] != 0
            if raw >= floor:
                passed[count] = r * per_row + a
                count += 1
    if not alive:
        raise ValueError("the output is all zeros")

    rows = np.full((count, COLUMNS), np.nan, np.float32)
    kept = 0
    for index in passed[:count]:
        r, a = divmod(index, per_row)
        score = _score(head, r, a * score_width, kind)
        if score < threshold:
            continue
        cell, shape = divmod(places[r] * per_row + a if len(places) else index, len(anchors_wh))
        x = min((cell % map_width + offset) * stride, max_x)
        y = min((cell // map_width + offset) * stride, max_y)
        width, height = anchors_wh[shape, 0], anchors_wh[shape, 1]
        step_x, step_y = shift_variance * width, shift_variance * height
        row, box = rows[kept], head[r, per_row * score_width + 4 * a :]
        if not math.isfinite(box[0] + box[1] + box[2] + box[3]):
            raise ValueError("a box is not a number")
        if sides:
            row[0], row[1] = x - box[0] * step_x, y - box[1] * step_y
            row[2], row[3] = x + box[2] * step_x, y + box[3] * step_y
        else:
            centre_x, centre_y = x + box[0] * step_x, y + box[1] * step_y
            half_width = width * math.exp(size_variance * box[2]) / 2
            half_height = height * math.exp(size_variance * box[3]) / 2
            row[0], row[1] = centre_x - half_width, centre_y - half_height
            row[2], row[3] = centre_x + half_width, centre_y + half_height
        points = head[r, per_row * (score_width + 4) + 2 * landmarks * a :]
        for k in range(landmarks):
            row[POINTS + 2 * k] = x + points[2 * k] * step_x
            row[POINTS + 2 * k + 1] = y + points[2 * k + 1] * step_y
        row[SCORE], row[TURNS] = score, 0
        kept += 1
    return rows[:kept]


@kernel
def _raw_score(head: NDArray[np.float32], r: int, column: int, kind: int) -> float:
    """A value that rises with the score, or bounds it from above."""
    if kind == SOFTMAX_LOGITS:
        return float(head[r, column + 1] - head[r, column])
    if kind == TWO_LOGITS:
        return float(np.minimum(head[r, column], head[r, column + 1]))
    return float(head[r, column + (kind == PROBABILITIES)])


@kernel
def _score(head: NDArray[np.float32], r: int, column: int, kind: int) -> float:
    if kind == TWO_LOGITS:
        return math.sqrt(_sigmoid(head[r, column]) * _sigmoid(head[r, column + 1]))
    raw = _raw_score(head, r, column, kind)
    return _sigmoid(raw) if kind in (LOGIT, SOFTMAX_LOGITS) else raw


@kernel
def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-x))
