import struct
import zlib

import numpy as np
import pytest

from facesieve.engine.errors import Refused
from facesieve.engine.media.limits import MAX_SIDE
from support.media_files import decode, encode, only_frame


def png(width, height, colour=2):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, 8, colour))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(9)))
        + chunk(b"IEND", b"")
    )


def icon(width, height):
    inner = png(width, height)
    return struct.pack("<3H4B2H2I", 0, 1, 1, 16, 16, 0, 0, 1, 32, len(inner), 22) + inner


def resized(format, *fields):
    """A small file with other sizes in its header. `fields` pack the width and height."""

    def make(*size):
        content = encode(np.zeros((77, 99, 3), np.uint8), format)
        for field in fields:
            content = content.replace(field(99, 77), field(*size), 1)
        return content

    return make


MAKERS = {
    "png": png,
    "grey png": lambda *size: png(*size, colour=0),
    "ico": icon,
    "bmp": resized("BMP", lambda *size: struct.pack("<II", *size)),
    "qoi": resized("QOI", lambda *size: struct.pack(">II", *size)),
    "dds": resized("DDS", lambda w, h: struct.pack("<II", h, w)),
    "pnm": resized("PPM", lambda *size: b"%d %d" % size),
    "tiff": resized("TIFF", lambda w, h: struct.pack("<HHIIHHII", 256, 4, 1, w, 257, 4, 1, h)),
    "jpeg2000": resized("JPEG2000", lambda w, h: b"ihdr" + struct.pack(">II", h, w)),
}


@pytest.mark.parametrize("format", MAKERS)
@pytest.mark.parametrize("size", [(1, MAX_SIDE + 1), (1, 400_000_000), (400_000_000, 1)])
def test_an_endless_strip_is_refused(format, size):
    frames, error = decode(MAKERS[format](*size))
    assert (frames, type(error)) == ([], Refused)
    assert "on a side" in str(error)


def test_a_strip_at_the_limit_is_decoded():
    assert only_frame(encode(np.zeros((1, MAX_SIDE), np.uint8), "PNG")).width == MAX_SIDE
