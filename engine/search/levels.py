"""Stretching the levels of dark and hazy pictures."""

import cv2
import numpy as np

from facesieve.engine.frame import Pixels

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
    counts = np.bincount(pixels[::8, ::8].ravel(), minlength=256).cumsum()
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


def stretch_face(crop: Pixels, face: float) -> None:
    """In place, if the square of side `face` at the centre is in shadow or in haze."""
    edge = int(len(crop) - face) // 2
    centre = crop[edge : len(crop) - edge, edge : len(crop) - edge]
    low, high, _, _ = cv2.minMaxLoc(centre.reshape(len(centre), -1))
    if high - low < NARROW:
        _stretched(crop, (low, high + _HEADROOM * (high - low)), crop)
