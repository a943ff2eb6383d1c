"""The streams of a Thumbs.db."""

import io
import struct
from typing import BinaryIO

from facesieve.engine.containers.documents import parts
from facesieve.engine.errors import EvidenceError
from facesieve.engine.media.limits import check_size
from facesieve.engine.medium import sniff

_HEADER_SIZES = (12, 16, 24)
_OLD_HEADER = 16  # more bytes, before a JPEG that has no tables
_MOST_PIXELS = 16_000_000


def names(catalogue: bytes) -> dict[str, str]:
    """The name of each thumbnail's file, by the name of its stream."""
    found, at = {}, int.from_bytes(catalogue[:2], "little")
    while at + 16 < len(catalogue):
        size, number = struct.unpack_from("<II", catalogue, at)
        name = catalogue[at + 16 : at + size].decode("utf-16-le", "replace").partition("\0")[0]
        found[str(number)[::-1]] = f"{number}/{name}"
        at += max(size, 16)
    return found


def thumbnail(name: str, stream: BinaryIO, head: bytes, size: int) -> parts.Part | None:
    start = int.from_bytes(head[:4], "little")
    if start not in _HEADER_SIZES:
        return None
    if sniff(head[start:]):
        return parts.span(name, stream, start, size - start)
    if head.startswith(b"\x01\0\0\0", start) and sniff(head[start + _OLD_HEADER :]) == "jpeg":
        old = parts.span(name, stream, start + _OLD_HEADER, size - start - _OLD_HEADER)
        return parts.Part(name, lambda: _as_pnm(old.open().read()), is_file=True)
    return None


def _as_pnm(jpeg: bytes) -> BinaryIO:
    """Windows 2000 left out the standard tables, and stored blue, green, red and alpha upwards."""
    from PIL import Image, ImageChops, JpegImagePlugin

    Image.new("RGB", (8, 8)).save(tables := io.BytesIO(), "JPEG", quality=75, streamtype=1)
    try:
        with JpegImagePlugin.JpegImageFile(io.BytesIO(tables.getvalue()[:-2] + jpeg[2:])) as stored:
            check_size(*stored.size, _MOST_PIXELS)
            stored.load()
            if stored.mode == "CMYK":  # which Pillow has inverted
                picture = Image.merge("RGB", ImageChops.invert(stored).split()[2::-1])
            else:
                picture = stored.convert("RGB")
    except (OSError, SyntaxError) as error:
        raise EvidenceError("the thumbnail cannot be decoded") from error
    samples = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM).tobytes()
    return io.BytesIO(b"P6 %d %d 255\n%b" % (*picture.size, samples))
