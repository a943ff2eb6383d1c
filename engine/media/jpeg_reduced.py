"""A sound, ordinary JPEG at a half, a quarter or an eighth, through our own kernels.

libjpeg-turbo decodes every coefficient, even those that a reduction throws away. It remains the
decoder for every other file, and for any file that shows the least irregularity here.
"""

import struct
from functools import cache, lru_cache
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.frame import Pixels
from facesieve.engine.media.jpeg_markers import JpegLayout
from facesieve.kernels.jpeg import huffman, lanes, states
from facesieve.kernels.jpeg.render import WAVES, render
from facesieve.kernels.jpeg.unstuff import unstuff

_SEQUENTIAL = (0xC0, 0xC1)
_HUFFMAN, _QUANTISERS, _RESTART, _ADOBE, _COMMENT = 0xC4, 0xDB, 0xDD, 0xEE, 0xFE
_LUMA_SAMPLINGS = (0x11, 0x12, 0x21, 0x22)
# Each coefficient's place in zigzag order, for the four slowest waves down and across.
_PLACES = np.array([[0, 1, 5, 6], [2, 4, 7, 13], [3, 8, 12, 17], [9, 11, 18, 24]])


class _Component(NamedTuple):
    across: int  # blocks in an MCU
    down: int
    quantisers: tuple[int, ...]
    codes: tuple[bytes, bytes]  # DC and AC


class _Scan(NamedTuple):
    components: list[_Component]
    interval: int  # MCUs between restarts; 0 if there are none
    start: int


def decode(data: bytes, layout: JpegLayout, factor: int) -> Pixels | None:
    """RGB or grey, with the sides divided by `factor` and rounded up. None if it is not for us."""
    try:
        components, interval, start = _read_scan(data, layout)
        tables, numbers = _tables(tuple(component.codes for component in components))
    except (ValueError, LookupError, struct.error):
        return None
    luma = components[0]
    columns, rows = -(-layout.width // (8 * luma.across)), -(-layout.height // (8 * luma.down))
    interval = interval or columns * rows
    scan = np.frombuffer(data, np.uint8, offset=start)
    if columns * rows > 4 * len(scan):  # a block takes two bits at least
        return None
    bits = np.empty(len(scan) + lanes.PADDING, np.uint8)
    ends = np.empty(-(-columns * rows // interval), np.int64)
    if not unstuff(scan, bits, ends):
        return None

    side = 8 // factor
    # At an eighth, colour that was halved both ways can be had at the same size as the rest.
    sides = [side, *[max(side, 2 if luma.across == luma.down == 2 else 1)] * (len(components) - 1)]
    blocks, waves = _mcu(components, numbers, sides), _waves(components, sides)
    size = (columns * luma.across * side, rows * luma.down * side)
    planes = np.empty((len(components), size[1], size[0]), np.uint8)
    read = _coefficients(bits, ends, tables, blocks, columns * rows, interval)
    if not (read and render(*read, interval, blocks, waves, columns, rows, planes)):
        return None
    pixels: Pixels = planes[0]
    if len(components) == 3:
        blue, red = (
            _at_size(plane[: rows * sides[1], : columns * sides[1]], size) for plane in planes[1:]
        )
        pixels = cast(Pixels, cv2.cvtColor(cv2.merge([pixels, red, blue]), cv2.COLOR_YCrCb2RGB))
    return pixels[: -(-layout.height // factor), : -(-layout.width // factor)]


def _at_size(plane: Pixels, size: tuple[int, int]) -> Pixels:
    return plane if plane.shape == size[::-1] else cast(Pixels, cv2.resize(plane, size))


def _coefficients(
    bits: NDArray[np.uint8],
    ends: NDArray[np.int64],
    tables: NDArray[np.uint32],
    blocks: NDArray[np.int64],
    mcus: int,
    interval: int,
) -> tuple[NDArray[np.uint8], NDArray[np.int64]] | None:
    """Each lane's, and their lengths. In a very even picture, a lane may not fall into step."""
    mcu_bytes = 2 * int((blocks[:, states.SIDE] ** 2).sum())
    for count in (lanes.LANES, 1):
        outputs = np.empty((count, mcus * mcu_bytes + lanes.SPARE), np.uint8)
        by_lane, by_interval = np.empty(count, np.int64), np.empty_like(ends)
        if lanes.read(bits, ends, tables, blocks, outputs, by_lane, by_interval):
            return (outputs, by_lane) if (by_interval[:-1] == interval * mcu_bytes).all() else None
    return None


def _mcu(
    components: list[_Component], tables: list[tuple[int, ...]], sides: list[int]
) -> NDArray[np.int64]:
    """The rows that `states` describes."""
    rows = [
        [number, *tables[number], side, left * side, top * side, across * side, down * side]
        for number, ((across, down, *_), side) in enumerate(zip(components, sides, strict=True))
        for top in range(down)
        for left in range(across)
    ]
    return np.array(rows, np.int64)


def _waves(components: list[_Component], sides: list[int]) -> NDArray[np.float32]:
    waves = np.zeros((len(components), WAVES, WAVES), np.float32)
    for own, component, side in zip(waves, components, sides, strict=True):
        steps = np.take(component.quantisers, _PLACES[:side, :side]).reshape(-1, 1)
        own[: side**2, : side**2] = steps * _mean_waves(side)
    return waves


@cache
def _mean_waves(side: int) -> NDArray[np.float64]:
    """For each coefficient, its wave's mean over each pixel of the reduced block."""
    along = np.cos(np.outer(range(side), np.arange(8) + 0.5) * np.pi / 8) / 2
    along[0] /= 2**0.5
    along = along.reshape(side, side, -1).mean(axis=2)
    return cast(NDArray[np.float64], np.kron(along, along))


@lru_cache(8)  # a camera uses the same codes in every file
def _tables(
    codes: tuple[tuple[bytes, bytes], ...],
) -> tuple[NDArray[np.uint32], list[tuple[int, ...]]]:
    """And the numbers of each component's. Components share them, so that they stay in cache."""
    tables, numbers = [np.zeros(huffman.TABLE_SIZE, np.uint32)], {}
    for pair in dict.fromkeys(codes):
        dc, ac = (np.frombuffer(code, np.uint8) for code in pair)
        built = [huffman.build(code[:16], code[16:], code is dc) for code in (dc, ac)]
        _require(all(table.size for table in built))
        numbers[pair] = tuple(range(len(tables), len(tables) + 3))
        tables += [*built, huffman.joined(built[1])]
    return np.stack(tables), [numbers[pair] for pair in codes]


def _read_scan(data: bytes, layout: JpegLayout) -> _Scan:
    """Raises ValueError, LookupError or struct.error unless the headers are as cameras write."""
    frames, interval, at = [], 0, 2
    codes: dict[int, bytes] = {}
    quantisers: dict[int, tuple[int, ...]] = {}
    for marker, start, end in layout.segments:
        _require(start == at and end >= start + 4)  # no stray bytes
        body, at = data[start + 4 : end], end
        if marker in _SEQUENTIAL:
            frames.append(body)
        elif marker == _HUFFMAN:
            _read_codes(body, codes)
        elif marker == _QUANTISERS:
            _read_quantisers(body, quantisers)
        elif marker == _RESTART:
            (interval,) = struct.unpack(">H", body)
        elif marker == _ADOBE:
            _require(body[:5] != b"Adobe" or body[11] == 1)  # YCbCr
        else:
            _require(marker >> 4 == 0xE or marker == _COMMENT)
    (frame,) = frames
    count, described = frame[5], list(struct.iter_unpack("3B", frame[6:]))
    header = data[at + 2 : at + 8 + 2 * count]
    _require(at == layout.first_scan and layout.bits == 8 and len(described) == count)
    _require(header[:3] == bytes([0, 6 + 2 * count, count]) and header[-3:] == b"\0\x3f\0")
    _require(header[3:-3:2] == frame[6::3] and frame[6::3] in (b"\1", b"\1\2\3", b"\0\1\2"))
    _require(
        frame[7] in _LUMA_SAMPLINGS[: 4 if count == 3 else 1] and not frame[10::3].strip(b"\x11")
    )
    components = [
        _Component(
            sampling >> 4,
            sampling & 15,
            quantisers[table],
            (codes[used >> 4], codes[0x10 | used & 15]),
        )
        for (_, sampling, table), used in zip(described, header[4:-3:2], strict=True)
    ]
    return _Scan(components, interval, at + 2 + len(header))


def _read_codes(body: bytes, codes: dict[int, bytes]) -> None:
    while body:
        end = 17 + sum(body[1:17])
        _require(body[0] & ~0x13 == 0 and end <= min(len(body), 17 + 256))
        codes[body[0]], body = body[1:end], body[end:]


def _read_quantisers(body: bytes, quantisers: dict[int, tuple[int, ...]]) -> None:
    while body:
        _require(body[0] <= 3)  # of a byte each
        quantisers[body[0]], body = struct.unpack_from("64B", body, 1), body[65:]


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("irregular")
