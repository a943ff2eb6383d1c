"""Cutting a face out of a frame, upright: on its landmarks to embed it, on its box for its pose."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.record import Face
from facesieve.engine.resize import resized

# Points are complex numbers, x + iy, so that a similarity transform is z -> gain * z + shift.
Points = NDArray[np.complex128]

# Where ArcFace-style networks expect the eyes, nose and mouth corners in a square of SIDE.
SIDE = 112
TEMPLATE = np.array(
    [
        38.2946 + 51.6963j,
        73.5318 + 51.5014j,
        56.0252 + 71.7366j,
        41.5493 + 92.3655j,
        70.7299 + 92.2041j,
    ]
)
HEAD_MARGIN = 1.2  # a pose model sees a square of this many times the box's long side
LEAST_GAIN = 0.6  # bilinear sampling would alias in a greater reduction


def landmark_points(face: Face) -> Points:
    return np.array([complex(x, y) for x, y in face.landmarks])


def aligned(frame: Frame, face: Face, size: tuple[int, int]) -> Pixels:
    """The least-squares fit of the landmarks to the template, which also undoes any rotation."""
    width, height = size
    target = (TEMPLATE - SIDE / 2) * height / SIDE + width / 2
    source = _in_pixels(frame, landmark_points(face))
    spread = source - source.mean()
    gain = np.vdot(spread, target - target.mean()) / max(np.vdot(spread, spread).real, 1e-6)
    return _warp(frame.pixels, gain or 1, target.mean() - gain * source.mean(), size)


def head(frame: Frame, face: Face, size: tuple[int, int]) -> Pixels:
    """A square around the box, turned by the face's `rotation`."""
    x1, y1, x2, y2 = face.box
    first, last = _in_pixels(frame, np.array([complex(x1, y1), complex(x2, y2)]))
    side = HEAD_MARGIN * max((last - first).real, (last - first).imag, 1)
    gain = max(size) / side * (-1j) ** (face.rotation // 90)
    return _warp(frame.pixels, gain, complex(*size) / 2 - gain * (first + last) / 2, size)


def _in_pixels(frame: Frame, points: Points) -> Points:
    height, width = frame.pixels.shape[:2]
    scaled: Points = points.real * (width / frame.width) + 1j * points.imag * (
        height / frame.height
    )
    return scaled


def _warp(pixels: Pixels, gain: complex, shift: complex, size: tuple[int, int]) -> Pixels:
    """Black where the crop leaves the picture. A large face is sampled finely, then shrunk."""
    fine = 2 ** max(0, min(4, math.ceil(math.log2(LEAST_GAIN / abs(gain)))))
    gain, shift = gain * fine, shift * fine + (fine - 1) / 2 * (1 + 1j)
    # OpenCV warps only pictures under 32,768 pixels a side, so it is given just the region.
    width, height = size[0] * fine, size[1] * fine
    corners = (np.array([0, width, 1j * height, complex(width, height)]) - shift) / gain
    left, top = (max(0, math.floor(axis.min()) - 1) for axis in (corners.real, corners.imag))
    right, bottom = (max(0, math.ceil(axis.max()) + 2) for axis in (corners.real, corners.imag))
    region = pixels[top:bottom, left:right]
    if not region.size:
        return np.zeros((size[1], size[0], 3), np.uint8)
    shift += gain * complex(left, top)
    matrix = np.array([[gain.real, -gain.imag, shift.real], [gain.imag, gain.real, shift.imag]])
    return resized(np.asarray(cv2.warpAffine(region, matrix, (width, height))), *size)
