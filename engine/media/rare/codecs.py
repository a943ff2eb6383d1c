"""JPEG XR, and the JPEG 2000, PNG and BMP files that Pillow cannot decode, through imagecodecs."""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import imagecodecs

from facesieve.engine.errors import EvidenceError, Unsupported
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import exif
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import from_linear, reduced_frame

_JXR_START, _JXR_LENGTH = 0xBCC0, 0xBCC1  # the tags that locate the coded picture
_BMP_MASKS = 3  # the compression that only says where each colour's bits lie


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    samples = _DECODERS[format](read_whole(stream))
    if samples.dtype.kind == "f":
        samples = from_linear(samples, 1)
    yield reduced_frame(samples[..., :4] if samples.ndim == 3 else samples, scale_needed)


def _jxr(data: bytes) -> Any:
    tags = exif.first_directory(data)
    at = tags[_JXR_START]
    if at + tags.get(_JXR_LENGTH, 0) > len(data):
        raise EvidenceError("the JPEG XR file is truncated")
    last_x, last_y = struct.unpack_from(">HH" if data[at + 10] & 0x80 else ">II", data, at + 12)
    check_size(last_x + 1, last_y + 1)
    return imagecodecs.jpegxr_decode(data)


def _jpeg2000(data: bytes) -> Any:
    right, bottom, left, top = struct.unpack_from(">4I", data, data.index(b"\xffO\xffQ") + 8)
    check_size(right - left, bottom - top)
    return imagecodecs.jpeg2k_decode(data, numthreads=1)


def _png(data: bytes) -> Any:
    check_size(*struct.unpack_from(">II", data, data.index(b"IHDR") + 4))
    return imagecodecs.png_decode(data)


def _bmp(data: bytes) -> Any:
    start, width, height, bits, compression = struct.unpack_from("<I4xii2xHI", data, 10)
    check_size(width, abs(height))
    if compression != _BMP_MASKS:
        raise Unsupported("there is no decoder for this kind of BMP file")
    if start + (width * bits + 31) // 32 * 4 * abs(height) > len(data):
        raise EvidenceError("the BMP file is truncated")
    return imagecodecs.bmp_decode(data)


_DECODERS = {"bmp": _bmp, "jpeg2000": _jpeg2000, "jxr": _jxr, "png": _png}
