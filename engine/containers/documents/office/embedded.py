"""The pictures and objects that Office and Windows store with headers of their own.

They are found by those headers, wherever they lie. That takes in what no page refers to any more.
"""

import io
import re
import struct
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from facesieve.engine.containers.documents import parts
from facesieve.engine.files.streams import window
from facesieve.engine.medium import sniff

# The record header of each picture of [MS-ODRAW], with one identifier. With two, it is 16 more.
_PICTURES = {
    0xF01A3D40: "emf",
    0xF01B2160: "wmf",
    0xF01C5420: "pict",
    0xF01D46A0: "jpg",
    0xF01D6E20: "jpg",
    0xF02A46A0: "jpg",
    0xF02A6E20: "jpg",
    0xF01E6E00: "png",
    0xF0296E40: "tif",
}
_METAFILES = ("emf", "wmf", "pict")
_OBJECT, _PACKED_OBJECT = 0x10110000, 0x10110010  # in PowerPoint
_HEADERS = re.compile(
    b"|".join(re.escape(struct.pack("<I", one + two)) for one in _PICTURES for two in (0, 16))
    + rb"|\0\0\x11\x10.{4}\xd0\xcf\x11\xe0|\x10\0\x11\x10.{8}\x78"
    # A bitmap without its file header, as in a DIB picture, a preview or Word 95's metafiles.
    + b"".join(
        rb"|%b\0\0\0(?!\0\0)..\0\0(?!\0\0)..(?:\0\0|\xff\xff)\x01\0[\x01\x04\x08\x10\x18\x20]\0"
        rb"[\0-\x03]\0\0\0.{12}..\0\0" % size
        for size in (rb"\x28", rb"\x6c", rb"\x7c")
    )
    + rb"|\x0c\0\0\0(?!\0\0).[\0-\x1f](?!\0\0).[\0-\x1f]\x01\0\x18\0",
    re.DOTALL,
)
_BITMAP_HEADERS = (12, 40, 108, 124)
_LEAST_SIDE = 8  # smaller bitmaps are the patterns of brushes

_Found = tuple[parts.Part, int]  # with the offset of its end


def split(name: str, stream: BinaryIO) -> Iterator[parts.Part]:
    """Each picture and object, and the bytes between them."""
    start, size, folder = 0, stream.seek(0, io.SEEK_END), f"{name}/"
    for at, match in parts.search(stream, _HEADERS, start, size):
        if at < start or at + 80 > size:
            continue
        header = int.from_bytes(match[0][:4], "little")
        if header in _BITMAP_HEADERS:
            found = _bitmap(stream, at, size)
        else:
            found = (_object if header in (_OBJECT, _PACKED_OBJECT) else _picture)(stream, at)
        if found:
            part, end = found
            if at - start >= parts.LEAST_BYTES:
                yield parts.span(f"{folder}data-{start}", stream, start, at - start)
            part.name, part.is_file, start = folder + part.name, True, end
            yield part
    if size - start >= parts.LEAST_BYTES:
        yield parts.span(f"{folder}data-{start}" if start else name, stream, start, size - start)


def _picture(stream: BinaryIO, at: int) -> _Found | None:
    header, length = parts.fields("<II", stream, at)
    extension, end = _PICTURES[header & ~16], at + 8 + length
    name, start = f"picture-{at}.{extension}", at + 24 + (header & 16)
    if extension not in _METAFILES:
        if start >= end or not sniff(parts.read_at(stream, start + 1, 64)):
            return None
        return parts.span(name, stream, start + 1, end - start - 1), end
    packing, start = parts.read_at(stream, start + 32, 2), start + 34
    if start >= end or packing not in (b"\0\xfe", b"\xfe\xfe"):
        return None
    size = end - start if packing[0] else parts.fields("<I", stream, start - 34)[0]
    before = bytes(512 if extension == "pict" else 0)  # as a PICT file begins

    def open() -> BinaryIO:
        data = window(stream, start, end - start)
        pieces = parts.pieces(data) if packing[0] else parts.inflated(data, size)
        return parts.streamed(chain([before], pieces))

    return parts.Part(name, open, len(before) + size), end


def _object(stream: BinaryIO, at: int) -> _Found | None:
    header, length, size = parts.fields("<III", stream, at)
    name, end = f"object-{at}", at + 8 + length
    if header == _OBJECT:
        return parts.span(name, stream, at + 8, length), end
    if length < 8 or parts.fields(">H", stream, at + 12)[0] % 31:
        return None

    def open() -> BinaryIO:
        return parts.streamed(parts.inflated(window(stream, at + 12, length - 4), size))

    return parts.Part(name, open, size), end


def _bitmap(stream: BinaryIO, at: int, size: int) -> _Found | None:
    header, width, height, bits, packing, stored, colours = parts.fields("<Iii2xHII8xI", stream, at)
    if header == 12:
        width, height, bits, packing, colours = *parts.fields("<HH", stream, at + 4), 24, 0, 0
    colours = colours or (1 << bits if bits <= 8 else 0)
    before = header + 4 * colours + (12 if packing == 3 and header == 40 else 0)
    if packing in (0, 3):
        stored = (width * bits + 31) // 32 * 4 * abs(height)
    length = before + stored
    if min(width, abs(height)) < _LEAST_SIDE or not stored or length >= 1 << 31:
        return None
    is_whole = at + length <= size
    if not is_whole and (header == 12 or length > 8 * (size - at)):
        return None  # a header by chance
    file_header = struct.pack("<2sI4xI", b"BM", 14 + length, 14 + before)

    def open() -> BinaryIO:
        return parts.streamed(chain([file_header], parts.pieces(window(stream, at, length))))

    return parts.Part(f"picture-{at}.bmp", open, 14 + length), at + (length if is_whole else header)
