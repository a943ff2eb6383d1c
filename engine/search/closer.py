"""Closer looks: small upright crops around boxes, shown to the detector many to a sheet."""

import math

import cv2
import numpy as np

from facesieve.engine.detector import Detector
from facesieve.engine.frame import Pixels
from facesieve.engine.resize import resized
from facesieve.engine.search.levels import stretch_faces
from facesieve.kernels.boxes import TURNS, Detections
from facesieve.kernels.views import Views, from_views, in_cells, in_copies, views_of

# Each shape costs every worker an engine, so a sheet's cells come in these columns and rows.
_SHEETS = ((1, 1), (2, 1), (2, 2), (4, 2), (6, 2), (4, 4), (6, 4))
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Magnifier:
    """Draws views of a picture, each from the halved copy that suits its scale.

    Views are in pixels of the `full` size, of which `pixels` may be a reduced copy.
    """

    def __init__(self, pixels: Pixels, full: tuple[int, int]) -> None:
        self._copies, self.full = [pixels], full

    def draw(self, views: Views, sheet: Pixels, side: int, face: float | None = None) -> None:
        """Onto a contiguous sheet's squares, row by row. Black where a view leaves the picture.

        Given the side of the face at their centres, it brightens any that is dim.
        """
        (height, width), columns = self._copies[0].shape[:2], sheet.shape[1] // side
        corners = ((side * (n % columns), side * (n // columns)) for n in range(len(views)))
        targets = [sheet[y : y + side, x : x + side] for x, y in corners]
        matrices, regions = in_copies(views, width / self.full[0], height / self.full[1], side)
        for matrix, region, target in zip(matrices, regions.tolist(), targets, strict=True):
            halvings, x1, y1, x2, y2 = region
            while len(self._copies) <= halvings:
                self._copies.append(_halved(self._copies[-1]))
            # OpenCV warps only pictures under 32,768 pixels a side, so it is given just the region.
            if (source := self._copies[halvings][y1:y2, x1:x2]).size:
                cv2.warpAffine(source, matrix, (side, side), target, _WARP)
            else:
                target.fill(0)
        if face:
            stretch_faces(sheet, targets, columns, face)


def _halved(pixels: Pixels) -> Pixels:
    height, width = (max(1, length // 2) for length in pixels.shape[:2])
    return resized(pixels[: 2 * height, : 2 * width], width, height)


def look(
    detector: Detector,
    picture: Magnifier,
    rows: Detections,
    side: int,
    face: float,
    *,
    floor: float,
    mirror: bool = False,
) -> Detections:
    """For each box, what the detector finds on it at its turn. See `in_cells`."""
    views = views_of(rows, side, face, mirror)
    most = math.prod(_SHEETS[-1])
    found = [
        _on_sheet(detector, picture, views[start : start + most], side, face, floor)
        for start in range(0, len(views), most)
    ]
    seen = from_views(np.concatenate([rows[:0], *found]), views)
    seen[:, TURNS] = rows[:, TURNS]
    return seen


def _on_sheet(
    detector: Detector, picture: Magnifier, views: Views, side: int, face: float, floor: float
) -> Detections:
    columns, lines = next(shape for shape in _SHEETS if math.prod(shape) >= len(views))
    sheet = detector.new_canvas(*detector.canvas_size(columns * side, lines * side))
    sheet.fill(0)
    picture.draw(views, sheet, side, face)
    found = detector.detect(sheet, floor, recurring=True)
    return in_cells(found, len(views), sheet.shape[1] // side, side, face)
