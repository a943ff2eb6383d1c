"""The ways of showing one picture to a detector. Each gives boxes in that picture's pixels."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np

from facesieve.engine.detector import Detector, Prepared
from facesieve.engine.frame import Pixels, Size
from facesieve.engine.resize import corner, resize_into, resized, turn_into
from facesieve.engine.search.closer import Magnifier
from facesieve.kernels.boxes import COLUMNS, TURNS, Detections, clip, rescale, turn_back
from facesieve.kernels.views import from_views, views_of

# Each shape costs every worker an engine, so pictures are padded to few. One of the usual size
# takes the next of these shares for its short side, which fit cameras and screens closely.
_ASPECTS = (0.3, 0.5, 0.6, 0.7, 0.75, 0.85, 1.0)
# Any other takes the next of these for each side.
_LADDER = (64, 128, 192, 256, 384, 512, 640, 768, 1024, 1280)
_TILTED_SIDE = 1.2  # times the long side, which holds all of a 3:2 photo, and most of a square


def whole(
    detector: Detector,
    pixels: Pixels,
    size: Size,
    threshold: float,
    *,
    turns: int = 0,
    usual_side: int | None = None,
) -> Detections:
    """One run on the picture at `size`, turned.

    `usual_side` is the long side that most pictures are shrunk to. With none, as in scaling by a
    percentage, shapes are not expected to recur and the resize is plain bilinear.
    """
    shrink = (pixels.shape[1] / size[0], pixels.shape[0] / size[1])
    canvas = drawn(detector, pixels, size, turns, usual_side)
    rows = detector.detect(canvas, threshold, recurring=usual_side is not None)
    if turns:
        rows = turn_back(rows, turns, float(size[0]), float(size[1]))
    return rescale(rows, *shrink, 0.0, 0.0)


def prepared(detector: Detector, pixels: Pixels, size: Size, usual_side: int | None) -> Prepared:
    """An upright run, for later. Its boxes are in pixels of `size`."""
    padded = _padded(detector, size, usual_side)
    return detector.prepare(pixels, size, padded, recurring=usual_side is not None)


def drawn(
    detector: Detector, pixels: Pixels, size: Size, turns: int, usual_side: int | None
) -> Pixels:
    """The canvas for `whole`, with the picture at its top left."""
    width, height = size[::-1] if turns % 2 else size
    canvas = detector.new_canvas(*_padded(detector, (width, height), usual_side))
    if turns:
        turn_into(resized(pixels, *size), turns, corner(canvas, width, height))
    else:
        resize_into(pixels, canvas, usual_side is not None, size)
    return canvas


def pinwheel(detector: Detector, pixels: Pixels, short_side: int, threshold: float) -> Detections:
    """One run on four small copies of the picture, each turned a quarter further.

    Around a small hole they fill a square, whose side depends little on the picture's shape.
    """
    height, width = pixels.shape[:2]
    side = 64 * round(short_side * (width + height) / min(width, height) / 64 + 0.1)
    w = round(side * width / (width + height))
    h = side - w
    canvas = detector.new_canvas(*detector.canvas_size(side, side))
    canvas.fill(0)
    corners = ((0, 0), (0, h), (h, w), (w, 0))
    resize_into(pixels, canvas[:h, :w])
    for turns, (x, y) in enumerate(corners[1:], 1):
        across, down = (h, w) if turns % 2 else (w, h)
        turn_into(canvas[:h, :w], turns, canvas[y : y + down, x : x + across])

    rows = detector.detect(canvas, threshold, recurring=True)
    found = [rows[:0]]
    for turns, (x, y) in enumerate(corners if len(rows) else ()):
        moved = turn_back(rescale(rows, 1.0, 1.0, -float(x), -float(y)), turns, float(w), float(h))
        found.append(clip(moved, float(w), float(h), 0.55))
    return rescale(np.concatenate(found), width / w, height / h, 0.0, 0.0)


def tilted(
    detector: Detector, pixels: Pixels, threshold: float, turns: float, usual_side: int
) -> Detections:
    """One run on the picture at its own scale, turned by an odd number of eighths."""
    height, width = pixels.shape[:2]
    side = round(_TILTED_SIDE * max(width, height))
    side = max(_padded(detector, (side, side), round(_TILTED_SIDE * usual_side)))
    frame = np.zeros((1, COLUMNS), np.float32)
    frame[0, 2:4], frame[0, TURNS] = (width, height), turns
    views = views_of(frame, side, float(max(width, height)), False)
    canvas = detector.new_canvas(side, side)
    Magnifier(pixels, (width, height)).draw(views, canvas, side)
    rows = detector.detect(canvas, threshold, recurring=True)
    rows = from_views(rows, views.repeat(len(rows), axis=0))
    rows[:, TURNS] = turns
    return rows


def _padded(detector: Detector, size: Size, usual_side: int | None) -> Size:
    if not (usual_side and detector.pads):
        return detector.canvas_size(*size)
    rungs = _rungs(usual_side) if max(size) == usual_side else _LADDER
    return detector.canvas_size(_rung(size[0], rungs), _rung(size[1], rungs))


@cache
def _rungs(usual_side: int) -> list[int]:
    return [round(aspect * usual_side) for aspect in _ASPECTS]


def _rung(length: int, rungs: Sequence[int]) -> int:
    return rungs[bisect_left(rungs, length)] if length <= rungs[-1] else length + -length % 256
