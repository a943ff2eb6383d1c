"""Cutting a face out of its picture, with enough around it to show the head."""

import numpy as np

from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.record import Face

_WIDER = 1.4  # than the longer side of the face's box


def crop_side(face: Face) -> float:
    """In pixels of the full-size picture."""
    x1, y1, x2, y2 = face.box
    return _WIDER * max(x2 - x1, y2 - y1, 1)


def crop(frame: Frame, face: Face, beyond: int | None = None) -> Pixels:
    """A square around the face, turned upright. Past the picture's edge it is cut, or that grey."""
    x1, y1, x2, y2 = face.box
    height, width = frame.pixels.shape[:2]
    rows, above = _span(y1 + y2, crop_side(face), frame.height, height)
    columns, beside = _span(x1 + x2, crop_side(face), frame.width, width)
    pixels = frame.pixels[rows, columns]
    if beyond is not None and any((*above, *beside)):
        pixels = np.pad(pixels, (above, beside, (0, 0)), constant_values=beyond)
    return np.ascontiguousarray(np.rot90(pixels, round(face.rotation / 90)))


def _span(
    twice_centre: float, side: float, full: int, decoded: int
) -> tuple[slice, tuple[int, int]]:
    """The decoded pixels that a crop covers along one axis, and how many it lacks at each end."""
    first, last = (round((twice_centre + way * side) / 2 * decoded / full) for way in (-1, 1))
    start = min(max(first, 0), decoded - 1)
    # A long strip would otherwise be padded to a square of its length.
    before, after = (min(max(lack, 0), decoded) for lack in (-first, last - decoded))
    return slice(start, max(last, start + 1)), (before, after)
