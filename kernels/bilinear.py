"""Bilinear resizing of RGB. Each new row is mixed from two old ones, and then along its length."""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np
from numba import types
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel
from facesieve.kernels.pixel_runs import RUN, USABLE, WINDOW, copy, mix_along, mix_rows, prefetch

_LEAST_WIDTH = 22  # holds a run on any CPU


def suits(source: NDArray[np.uint8], target: NDArray[np.uint8]) -> bool:
    """Rows may lie apart, but each must be contiguous."""
    packed = source.strides[1:] == target.strides[1:] == (3, 1)
    return USABLE and packed and source.shape[1] >= _LEAST_WIDTH and len(source) > 0


def bilinear(source: NDArray[np.uint8], target: NDArray[np.uint8], width: int, height: int) -> None:
    """Into the top left of the target, whose rest turns black. For pictures that it `suits`.

    Within two levels of OpenCV's.
    """
    if not (0 < height <= len(target) and 0 < width <= target.shape[1]):
        raise ValueError(f"{width}x{height} does not fit a target of {target.shape}")
    _for_any_layout()(source, target, width, height)


@cache
def _for_any_layout() -> Callable[..., None]:
    """Numba would compile anew for read-only pictures, and for views."""
    picture = types.Array(types.uint8, 3, "A")
    signature = (picture.copy(readonly=True), picture, types.int64, types.int64)
    compiled: Callable[..., None] = cast(Any, _resize).compile(signature)
    return compiled


@kernel
def neighbours(position: float, size: int) -> tuple[int, int, int]:
    """The two pixels around a position, and the second's share in 256ths."""
    position = min(max(position - 0.5, 0.0), size - 1.0)
    first = int(position)
    return first, min(first + 1, size - 1), int((position - first) * 256 + 0.5)


@kernel
def _resize(source: NDArray[np.uint8], target: NDArray[np.uint8], width: int, height: int) -> None:
    rows, columns, _ = source.shape
    start, step = np.int64(source.ctypes.data), source.strides[0]
    new_start, new_step = np.int64(target.ctypes.data), target.strides[0]
    group = min(WINDOW // 6, 1 + (WINDOW // 3 - 2) * width // columns)  # pixels from one window
    windows, places, weights = _groups(group, width, columns)
    length, stride = 3 * columns, 3 * columns // len(windows)
    # Their addresses are taken in the loop, since Numba frees an array after its last mention.
    mixed = np.empty(length + WINDOW, np.uint8)
    narrowed = np.zeros(3 * target.shape[1] + WINDOW, np.uint8)
    for y in range(height):
        upper, lower, pair = _taps(y, height, rows)
        # Memory sets the pace, and the CPU does not foresee this order: each loop asks for a row.
        ahead = start + step * _taps(y + 2, height, rows)[0]
        for at in range(0, length, RUN):
            at = min(at, length - RUN)
            prefetch(ahead + at)
            above, below = start + upper * step + at, start + lower * step + at
            mix_rows(above, below, pair, mixed.ctypes.data + at)
        for index in range(len(windows)):
            at, entry = 3 * group * index, WINDOW * index
            prefetch(ahead + step + stride * index)
            prefetch(new_start + (y + 2) * new_step + at)
            taps = places.ctypes.data + entry, weights.ctypes.data + entry
            window = mixed.ctypes.data + windows[index]
            mix_along(window, taps[0], taps[1], narrowed.ctypes.data + at)
        for at in range(3 * width, 3 * width + WINDOW // 2):  # the last group wrote past the row
            narrowed[at] = 0
        copy(narrowed.ctypes.data, new_start + y * new_step, 3 * target.shape[1])
    narrowed[:] = 0
    for y in range(height, len(target)):
        copy(narrowed.ctypes.data, new_start + y * new_step, 3 * target.shape[1])


@kernel
def _groups(
    group: int, width: int, columns: int
) -> tuple[NDArray[np.int64], NDArray[np.uint16], NDArray[np.uint16]]:
    """Where each group's window starts, and its bytes' pairs of places and of weights."""
    windows = np.empty(-(-width // group), np.int64)
    places = np.zeros((len(windows), WINDOW // 2), np.uint16)
    weights = np.zeros((len(windows), WINDOW // 2), np.uint16)
    for index in range(len(windows)):
        for pixel in range(min(group, width - index * group)):
            first, second, pair = _taps(index * group + pixel, width, columns)
            if not pixel:
                windows[index] = 3 * first
            for channel in range(3):
                shift = channel - windows[index]
                places[index, 3 * pixel + channel] = 3 * first + shift + 256 * (3 * second + shift)
                weights[index, 3 * pixel + channel] = pair
    return windows, places, weights


@kernel
def _taps(index: int, length: int, old_length: int) -> tuple[int, int, int]:
    """Two old pixels and their pair of weights. A weight of 256 is halved, to fit a byte."""
    first, second, share = neighbours((index + 0.5) * old_length / length, old_length)
    if share % 256 == 0:
        only = second if share else first
        return only, only, 0x8080
    return first, second, 256 - share + 256 * share
