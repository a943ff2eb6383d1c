"""Shrinking and turning pictures."""

import cv2
import numpy as np

from facesieve.engine.frame import Pixels
from facesieve.kernels.bilinear import bilinear, suits

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def resize_into(
    source: Pixels, target: Pixels, smooth: bool = True, size: tuple[int, int] | None = None
) -> None:
    """Bilinear. With `smooth`, a large reduction halves first, and an enlargement is bicubic.

    Given a width and height, it fills that much of the top left, and makes the rest black.
    """
    width, height = size or (target.shape[1], len(target))
    while smooth and source.shape[1] > 2.5 * width and source.shape[0] > 2.5 * height:
        half = np.empty((source.shape[0] // 2, source.shape[1] // 2, 3), np.uint8)
        resize_into(source, half, smooth=False)
        source = half
    same, cubic = source.shape == (height, width, 3), smooth and width > source.shape[1]
    if not (same or cubic) and suits(source, target):
        bilinear(source, target, width, height)
    elif same:
        corner(target, width, height)[...] = source
    else:
        method = cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR
        cv2.resize(source, (width, height), corner(target, width, height), interpolation=method)


def corner(canvas: Pixels, width: int, height: int) -> Pixels:
    """The top left of a canvas, whose rest is made black."""
    canvas[height:] = canvas[:height, width:] = 0
    return canvas[:height, :width]


def resized(source: Pixels, width: int, height: int) -> Pixels:
    if source.shape[:2] == (height, width):
        return source
    target = np.empty((height, width, 3), np.uint8)
    resize_into(source, target)
    return target


def turn_into(source: Pixels, turns: int, target: Pixels) -> None:
    """Write `np.rot90(source, turns)`."""
    if turns:
        cv2.rotate(source, _ROTATIONS[turns], target)
    else:
        target[...] = source
