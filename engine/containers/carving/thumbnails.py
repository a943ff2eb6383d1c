"""Whether a JPEG's own thumbnails show something else than the picture, as after an edit."""

import io
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from facesieve.engine import medium
from facesieve.engine.containers.carving import Carver, open_carved
from facesieve.engine.damage import is_transient
from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Pixels
from facesieve.engine.task import Area, Extent

_CELL, _LEAST_CELLS, _MOST_CELLS = 3, 4, 48  # a thumbnail's pixels in a cell; cells along a side
_SAMPLED = 256  # about how many pixels of the picture are looked at along its shorter side
_NOISE = 4  # grey levels that mean nothing
_MOST_GAIN = 1.4  # by which contrast may differ
_MOST_OVERALL = 0.2  # the mean difference, as a share of the contrast; a crop gives more
_MOST_LOCAL = 2.0  # the difference in one spot over the usual one; a blurred face gives more
_EDGE_SHARE = 0.1  # of the contrast at an edge, forgiven as the two are slightly out of line
_MOST_COMPARED = 8
_AROUND = np.ones((3, 3), np.uint8)

_Cells = NDArray[np.float32]


def differing(header: bytes, picture: Pixels) -> list[Extent]:
    """The first byte of each picture in a JPEG's header that is no small copy of `picture`."""
    stream, found = io.BytesIO(header), []
    for number, find in enumerate(Carver(stream, Area.of([(2, len(header))])).finds()):
        content = open_carved(stream, find.key).read()
        if number >= _MOST_COMPARED or not _is_copy(find.format, content, picture):
            found.append((find.start, find.start + 1))
    return found


def _is_copy(format: str, content: bytes, picture: Pixels) -> bool:
    """It may be turned or mirrored, stretched, or set between bars."""
    try:
        (frame,) = medium.frames(format, content, lambda *size: min(1.0, _SAMPLED / max(size)))
    except (EvidenceError, ValueError) as error:
        if is_transient(error):
            raise
        return False
    large = _grey(picture, max(1, min(picture.shape[:2]) // _SAMPLED))
    small = _grey(frame.pixels, 1)
    turns = sorted((small, small.T), key=lambda turn: _is_tall(turn) != _is_tall(large))
    for part in (part for turn in turns for part in _without_bars(turn, large)):
        rows, columns = (min(max(side // _CELL, _LEAST_CELLS), _MOST_CELLS) for side in part.shape)
        cells, other = _cells(large, columns, rows), _cells(part, columns, rows)
        contrast = float(cells.std())
        gain = np.clip((contrast + 1) / (other.std() + 1), 1 / _MOST_GAIN, _MOST_GAIN)
        flips = (other, other[:, ::-1], other[::-1], other[::-1, ::-1])
        if any(_is_alike(cells, flip * np.float32(gain), contrast) for flip in flips):
            return True
    return False


def _grey(pixels: Pixels, step: int) -> Pixels:
    size = pixels.shape[1] // step, pixels.shape[0] // step
    sampled = cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY))


def _is_tall(grey: Pixels) -> bool:
    return bool(grey.shape[0] > grey.shape[1])


def _without_bars(small: Pixels, large: Pixels) -> Iterator[Pixels]:
    """All of it, and then its middle in the picture's shape."""
    yield small
    (height, width), aspect = small.shape, large.shape[1] / large.shape[0]
    rows, columns = min(height, round(width / aspect) or 1), min(width, round(height * aspect) or 1)
    for odd in (0, 1) if (rows, columns) != small.shape else ():
        top, left = (height - rows + odd) // 2, (width - columns + odd) // 2
        yield small[top : top + rows, left : left + columns]


def _cells(grey: Pixels, columns: int, rows: int) -> _Cells:
    """Less their mean, and less the border, which cameras treat in many ways."""
    resized = cv2.resize(np.ascontiguousarray(grey), (columns, rows), interpolation=cv2.INTER_AREA)
    cells: _Cells = resized[1:-1, 1:-1].astype(np.float32)
    cells -= cells.mean()
    return cells


def _is_alike(cells: _Cells, other: _Cells, contrast: float) -> bool:
    difference = np.abs(cells - other)
    if difference.mean() > _MOST_OVERALL * (contrast + _NOISE):
        return False
    edges = np.minimum(*(cv2.morphologyEx(c, cv2.MORPH_GRADIENT, _AROUND) for c in (cells, other)))
    spots = cv2.blur(np.maximum(0, difference - _EDGE_SHARE * edges), (2, 2))
    usual = np.sort(difference, axis=None)[difference.size * 4 // 5]
    return bool(spots.max() <= _MOST_LOCAL * (usual + _NOISE))
