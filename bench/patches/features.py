"""Hand-made features of 24-pixel RGB patches. Each function gives one row a patch."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from skimage.feature import local_binary_pattern

from facesieve.engine.frame import Pixels

Features = NDArray[np.float32]
Array = NDArray[Any]

SIDE = 24
NPD_PAIRS = 1000
SILTP_TOLERANCE = 0.3

_RING = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # clockwise
# The 58 codes with at most two changes around the ring get a bin each; the rest share one.
_IS_UNIFORM = np.array([(c ^ (c >> 1 | (c & 1) << 7)).bit_count() <= 2 for c in range(256)])
_UNIFORM_BIN = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM) - 1, 58)


def lbp(patches: Pixels) -> Features:
    """Histograms of uniform local binary patterns, in 3 x 3 cells."""
    column = _converted(patches, cv2.COLOR_RGB2GRAY).reshape(-1, SIDE)
    codes = local_binary_pattern(column, 8, 1, "nri_uniform")  # type: ignore[no-untyped-call]
    inner = codes.reshape(-1, SIDE, SIDE)[:, 1:-1, 1:-1].astype(np.int64)
    return _rows(np.sqrt(_histograms(inner, 59, 3)))


def mb_lbp(patches: Pixels) -> Features:
    """The same for patterns of blocks of 2, 3 and 4 pixels, in 2 x 2 cells."""
    grey = _converted(patches, cv2.COLOR_RGB2GRAY)
    codes = (_UNIFORM_BIN[block_patterns(grey, block)] for block in (2, 3, 4))
    return _rows(*(np.sqrt(_histograms(each, 59, 2)) for each in codes))


def block_patterns(grey: Array, block: int) -> Array:
    """For each 3 x 3 grid of blocks, a bit for each outer block no darker than the centre."""
    total = np.pad(grey.cumsum(1, np.int32).cumsum(2, np.int32), ((0, 0), (1, 0), (1, 0)))
    rows = total[:, block:] - total[:, :-block]
    sums = rows[:, :, block:] - rows[:, :, :-block]
    span = sums.shape[1] - 2 * block

    def at(row: int, column: int) -> Array:
        chosen: Array = sums[:, row * block :, column * block :][:, :span, :span]
        return chosen

    codes = np.zeros((len(grey), span, span), np.uint8)
    for place in _RING:
        codes = codes << 1 | (at(*place) >= at(1, 1))
    return codes


def npd(patches: Pixels) -> Features:
    """(a - b) / (a + b), for a fixed draw from all the pairs of pixels."""
    grey = _converted(patches, cv2.COLOR_RGB2GRAY).reshape(len(patches), -1).astype(np.float32)
    every = np.transpose(np.triu_indices(SIDE * SIDE, 1))
    first, second = np.random.default_rng(0).choice(every, NPD_PAIRS, replace=False).T
    a, b = grey[:, first], grey[:, second]
    return _rows((a - b) / np.maximum(a + b, 1))


def lomo(patches: Pixels) -> Features:
    """Local maximal occurrence: each colour's and texture's peak along a row of windows."""
    hsv = _converted(patches, cv2.COLOR_RGB2HSV_FULL).astype(np.int64) // 64
    grey = _converted(patches, cv2.COLOR_RGB2GRAY).astype(np.float32)
    kinds = [(hsv @ [16, 4, 1], 64), (_siltp(grey, 1), 81), (_siltp(grey, 2), 81)]
    parts = []
    for codes, bins in kinds:
        cells = _histograms(codes, bins, 6) * 16  # a window is 2 x 2 cells of 16 pixels
        windows = sliding_window_view(cells, (2, 2), axis=(1, 2))
        counts = sum(windows[..., row, column] for row in (0, 1) for column in (0, 1))
        parts.append(np.log1p(np.max(counts, axis=2)) / 4)
    return _rows(*parts)


FEATURES: dict[str, Callable[[Pixels], Features]] = {
    "LBP": lbp,
    "MB-LBP": mb_lbp,
    "NPD": npd,
    "LOMO": lomo,
}


def _siltp(grey: Array, radius: int) -> Array:
    """Whether each of four neighbours is clearly brighter, clearly darker, or neither."""
    padded = np.pad(grey, ((0, 0), (radius, radius), (radius, radius)), "edge")
    codes = np.zeros(grey.shape, np.int64)
    for row, column in _RING[1::2]:
        other = padded[:, row * radius :, column * radius :][:, :SIDE, :SIDE]
        codes = 3 * codes + (other > (1 + SILTP_TOLERANCE) * grey)
        codes += 2 * (other < (1 - SILTP_TOLERANCE) * grey)
    return codes


def _histograms(codes: Array, bins: int, cells: int) -> Array:
    """Each code's share of each cell: patches x cells x cells x bins."""
    count, side, _ = codes.shape
    along = np.arange(side) * cells // side
    cell = along[:, None] * cells + along
    index = (np.arange(count)[:, None, None] * cells**2 + cell) * bins + codes
    counts = np.bincount(index.ravel(), minlength=count * cells**2 * bins).astype(np.float32)
    areas = np.bincount(cell.ravel()).astype(np.float32).reshape(cells, cells, 1)
    shares: Array = counts.reshape(count, cells, cells, bins) / areas
    return shares


def _converted(patches: Pixels, conversion: int) -> Array:
    converted = cv2.cvtColor(patches.reshape(-1, SIDE, 3), conversion)
    return converted.reshape(-1, SIDE, *converted.shape[1:])


def _rows(*parts: Array) -> Features:
    return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=np.float32)
