"""Cutting a face out of its picture, with enough around it to show the head."""

import math

import numpy as np

from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.record import Face

_WIDER = 1.5  # than the longer side of the face's box


def crop_side(face: Face) -> float:
    """In pixels of the full-size picture."""
    x1, y1, x2, y2 = face.box
    return _WIDER * max(x2 - x1, y2 - y1, 1)


def crop(frame: Frame, face: Face) -> Pixels:
    """A square around the face, less what lies outside the picture, and turned upright."""
    x1, y1, x2, y2 = face.box
    height, width = frame.pixels.shape[:2]
    rows = _span(y1 + y2, crop_side(face), frame.height, height)
    columns = _span(x1 + x2, crop_side(face), frame.width, width)
    return np.ascontiguousarray(np.rot90(frame.pixels[rows, columns], round(face.rotation / 90)))


def _span(twice_centre: float, side: float, full: int, decoded: int) -> slice:
    first, last = ((twice_centre + way * side) / 2 * decoded / full for way in (-1, 1))
    start = min(max(math.floor(first), 0), decoded - 1)
    return slice(start, max(math.ceil(last), start + 1))
