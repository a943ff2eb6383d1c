"""JPEG XL, through libjxl."""

from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs

from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.boxes import boxes
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import reduced_frame, shown_size

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data = read_whole(stream)
    width, height = _size(data)
    check_size(width, height)
    samples = imagecodecs.jpegxl_decode(data, numthreads=1)  # applies the orientation
    if samples.shape[:2] == (height, width) and samples.ndim < 4:
        samples = samples[None]
    # The decoder gives an animation's frames without their times, so all are scanned.
    for index, picture in enumerate(samples):
        yield reduced_frame(picture, scale_needed, index)


def probe(format: str, stream: BinaryIO) -> Header:
    return Header(*_size(read_whole(stream)))


def _size(data: bytes) -> tuple[int, int]:
    """The size as shown, from the bit fields that open the codestream."""
    start = 0 if data.startswith(b"\xff\x0a") else _codestream_start(data)
    fields = int.from_bytes(data[start + 2 : start + 18], "little")

    def take(count: int) -> int:
        nonlocal fields
        fields, value = divmod(fields, 1 << count)
        return value

    def length() -> int:
        return (take(5) + 1) * 8 if is_small else take((9, 13, 18, 30)[take(2)]) + 1

    is_small = take(1)
    height = length()
    ratio = take(3)
    width = height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else length()
    has_orientation = not take(1) and take(1)
    return shown_size(width, height, take(3) + 1 if has_orientation else 1)


def _codestream_start(data: bytes) -> int:
    for kind, start, _ in boxes(data):
        if kind in (b"jxlc", b"jxlp"):
            return start + 4 if kind == b"jxlp" else start
    raise EvidenceError("damaged JPEG XL: it has no codestream")
