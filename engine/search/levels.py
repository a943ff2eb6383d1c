"""Stretching the levels of dark and hazy pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from facesieve.engine.frame import Pixels
from facesieve.kernels.levels import face_spans, sampled_levels

Span = tuple[float, float]  # the levels that become black and nearly white

NARROW = 100  # levels: a picture or a face that spans fewer is stretched
SHADOW = 48  # a picture is dark if all but its lamps and captions is below this
MOST_GAIN = 16
_WHITE = 230
_SMOOTHED_SIDE = 480
_HEADROOM = 0.3  # of a face's own span, for what is around it
_SHARES = np.array([0.01, 0.85, 0.99])


def dim_span(pixels: Pixels) -> Span | None:
    """The levels that hold most of a dark or hazy picture. None for any other, or a blank one."""
    counts = sampled_levels(pixels[::8].copy())
    low, bulk, high = counts.searchsorted(_SHARES * counts[-1]).tolist()
    if high - low >= NARROW:
        high = 1.5 * bulk if low < bulk < SHADOW else low
    return (low, high) if high > low else None


def holds_all(span: Span, pixels: Pixels) -> bool:
    """Whether stretching would wash out no part of the picture, however small."""
    low, high = span
    margin = max(high - low, _WHITE / MOST_GAIN) / 2
    return bool(low - margin <= pixels.min() and pixels.max() <= high + margin)


def brightened(pixels: Pixels, span: Span) -> Pixels:
    """A great gain brings up grain, which is smoothed if the picture can spare the detail."""
    bright = _stretched(pixels, span)
    if span[1] - span[0] < SHADOW and min(pixels.shape[:2]) >= _SMOOTHED_SIDE:
        cv2.GaussianBlur(bright, (3, 3), 0, bright)
    return bright


def _stretched(pixels: Pixels, span: Span, target: Pixels | None = None) -> Pixels:
    low, high = span
    gain = _WHITE / max(high - low, _WHITE / MOST_GAIN)
    return np.asarray(cv2.addWeighted(pixels, gain, pixels, 0, -low * gain, target))


def stretch_faces(sheet: Pixels, cells: Sequence[Pixels], columns: int, face: float) -> None:
    """In place, each cell whose square of side `face` at the centre is in shadow or in haze."""
    spans = face_spans(sheet, len(cells), len(cells[0]), columns, face).tolist()
    for cell, (low, high) in zip(cells, spans, strict=True):
        if high - low < NARROW:
            _stretched(cell, (low, high + _HEADROOM * (high - low)), cell)
