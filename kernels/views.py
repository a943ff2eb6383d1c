"""Views of a picture, and the way back from boxes found in them."""

import math

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.boxes import POINTS, SCORE, TURNS, Detections
from facesieve.kernels.jit import kernel

# A view is the 2 x 3 matrix that takes a position in it to the same place in the picture.
Views = NDArray[np.float64]
Regions = NDArray[np.int64]
Values = NDArray[np.float32]

_MOST_STEP = 1.45  # of a copy's pixels to one of a view's, past which sampling would alias
_MOST_HALVINGS = 16
_MIRRORED = (1, 0, 2, 4, 3)  # a mirror swaps the eyes, and the corners of the mouth
_MOST_OFFSET, _LEAST_SIZE, _MOST_SIZE = 0.4, 0.5, 1.7  # of the face that a cell was cut for


@kernel
def views_of(rows: Detections, side: int, face: float, mirror: bool) -> Views:
    """Squares of `side` pixels, each with a box upright at its centre and `face` pixels long."""
    views = np.empty((len(rows), 2, 3))
    for i, row in enumerate(rows):
        step, angle = max(row[2] - row[0], row[3] - row[1]) / face, row[TURNS] * math.pi / 2
        cos, sin, flip = step * math.cos(angle), step * math.sin(angle), -1 if mirror else 1
        views[i, 0, 0], views[i, 0, 1] = flip * cos, -sin
        views[i, 1, 0], views[i, 1, 1] = flip * sin, cos
        for axis in range(2):
            centre = (row[axis] + row[axis + 2]) / 2
            views[i, axis, 2] = centre - (views[i, axis, 0] + views[i, axis, 1]) * side / 2
    return views


@kernel
def in_copies(views: Views, across: float, down: float, side: int) -> tuple[Views, Regions]:
    """How to draw square views from a copy of the picture at these scales, or from its halves.

    A region is the number of halvings, then x1, y1, x2, y2. Its matrix is of pixels' centres.
    """
    matrices, regions = np.empty_like(views), np.empty((len(views), 5), np.int64)
    for i, view in enumerate(views):
        step = math.hypot(view[0, 0] * across, view[1, 0] * down)
        halvings = 0
        while step > _MOST_STEP * 2**halvings and halvings < _MOST_HALVINGS:
            halvings += 1
        regions[i, 0] = halvings
        for axis in range(2):
            scale = (down if axis else across) / 2**halvings
            a, b, shift = view[axis, 0] * scale, view[axis, 1] * scale, view[axis, 2] * scale
            centre, reach = shift + (a + b) * side / 2, (abs(a) + abs(b)) * side / 2 + 2
            first = max(0, int(centre - reach))
            regions[i, 1 + axis], regions[i, 3 + axis] = first, max(0, int(centre + reach))
            matrices[i, axis, 0], matrices[i, axis, 1] = a, b
            matrices[i, axis, 2] = shift + (a + b - 1) / 2 - first
    return matrices, regions


@kernel
def from_views(rows: Detections, views: Views) -> Detections:
    """Each row from its view to the picture. A tilted box gives the bounds of its ellipse."""
    moved = rows.copy()
    for i, row in enumerate(rows):
        view = views[i]
        mirrored = view[0, 0] * view[1, 1] < view[0, 1] * view[1, 0]
        for axis in range(2):
            across, down, shift = view[axis, 0], view[axis, 1], view[axis, 2]
            centre = across * (row[0] + row[2]) / 2 + down * (row[1] + row[3]) / 2 + shift
            reach = math.hypot(across * (row[2] - row[0]), down * (row[3] - row[1])) / 2
            moved[i, axis], moved[i, axis + 2] = centre - reach, centre + reach
            for point in range(5):
                x = POINTS + 2 * (_MIRRORED[point] if mirrored else point)
                moved[i, POINTS + 2 * point + axis] = across * row[x] + down * row[x + 1] + shift
    return moved


@kernel
def in_cells(found: Detections, count: int, columns: int, side: int, face: float) -> Detections:
    """For each cell of a sheet, the best face like the one that it was cut for, in its own pixels.

    Where there is none, the row has the box that was expected, no landmarks and a score of zero.
    """
    best = np.full((count, found.shape[1]), np.nan, np.float32)
    best[:, :2], best[:, 2:4], best[:, SCORE] = (side - face) / 2, (side + face) / 2, 0
    for row in found:
        x, y = (row[0] + row[2]) / 2, (row[1] + row[3]) / 2
        column, line = x // side, y // side
        if not (0 <= column < columns and 0 <= line * columns + column < count):
            continue
        cell = int(line * columns + column)
        offset = math.hypot(x - (column + 0.5) * side, y - (line + 0.5) * side) / face
        size = max(row[2] - row[0], row[3] - row[1]) / face
        is_like = offset < _MOST_OFFSET and _LEAST_SIZE < size < _MOST_SIZE
        if is_like and row[SCORE] > best[cell, SCORE]:
            for k in range(TURNS):
                is_x = k % 2 == (k > SCORE)
                best[cell, k] = row[k] - (k != SCORE) * (column if is_x else line) * side
    return best


@kernel
def leans(rows: Detections) -> Values:
    """The quarter turns by which each face's landmarks lean past its turn, up to a half."""
    lean = np.zeros(len(rows), np.float32)
    for i, row in enumerate(rows):
        x = row[POINTS + 6] + row[POINTS + 8] - row[POINTS] - row[POINTS + 2]
        y = row[POINTS + 7] + row[POINTS + 9] - row[POINTS + 1] - row[POINTS + 3]
        if not math.isnan(x):
            turns = math.atan2(-x, y) / (math.pi / 2)
            lean[i] = min(max((turns - row[TURNS] + 2) % 4 - 2, -0.5), 0.5)
    return lean
