"""Shrinking and turning pictures."""

import cv2
import numpy as np

from facesieve.engine.frame import Pixels

_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def resize_into(source: Pixels, target: Pixels, smooth: bool = True) -> None:
    """Bilinear. With `smooth`, a large reduction halves first, so that it does not alias."""
    height, width = target.shape[:2]
    while smooth and source.shape[1] > 2.5 * width and source.shape[0] > 2.5 * height:
        half = (source.shape[1] // 2, source.shape[0] // 2)
        source = np.asarray(cv2.resize(source, half, interpolation=cv2.INTER_LINEAR))
    cv2.resize(source, (width, height), target, interpolation=cv2.INTER_LINEAR)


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
