"""PNG. Screenshots and photos, which are 8-bit colour, take a fast route; Pillow takes the rest."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import imagecodecs
import numpy as np

from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media import exif
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import reduction, shrink, upright_frame

_CHANNELS = {2: 3, 6: 4}  # by colour type
_WHOLE_BYTES = 1 << 27  # a larger picture is inflated and shrunk a band at a time
_BAND_BYTES = 1 << 24
_PIECE_BYTES = 1 << 20
_TEXT = (b"zTXt", b"iTXt", b"iCCP")  # that may be compressed
_APPLE = b"CgBI"  # the first chunk in iOS's variant, which has bare deflate and blue before red
_ZLIB_HEADER = b"\0\0\0\x02IDAT\x78\x01" + zlib.crc32(b"IDAT\x78\x01").to_bytes(4)


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data = read_whole(stream)
    try:
        frame = _decode_plain(data, scale_needed)
    except (imagecodecs.DeflateError, zlib.error, struct.error, ValueError):
        frame = None  # Pillow saves what it can, and names the damage
    if frame is not None:
        yield frame
        return
    from facesieve.engine.media import bitmap

    is_blue_first = data.startswith(_APPLE, 12) and data[41:42] in (b"\x02", b"\x06")
    for frame in bitmap.frames(format, io.BytesIO(_for_pillow(data)), scale_needed, fps):
        if is_blue_first:
            frame.pixels = np.ascontiguousarray(frame.pixels[..., ::-1])
        yield frame


def probe(format: str, stream: BinaryIO) -> Header:
    from facesieve.engine.media import bitmap

    try:
        return bitmap.probe(format, stream)
    except ValueError:  # long text
        return bitmap.probe(format, io.BytesIO(_for_pillow(read_whole(stream))))


def _for_pillow(data: bytes) -> bytes:
    """Without the text that Pillow may refuse to inflate, and with the header that Apple omits."""
    view, pieces, kept, at = memoryview(data), [], 0, 8
    lacks_header = data.startswith(_APPLE, 12)
    for kind, body in _chunks(data):
        end = at + len(body) + 12
        if kind in _TEXT and end <= len(data) and not _is_exif(body):
            pieces.append(view[kept:at])
            kept = end
        elif kind == b"IDAT" and lacks_header:
            pieces += view[kept:at], memoryview(_ZLIB_HEADER)
            kept, lacks_header = at, False
        at = end
    return b"".join([*pieces, view[kept:]]) if pieces else data


def _is_exif(body: memoryview) -> bool:
    return bytes(body[:21]) == b"Raw profile type exif"


def _decode_plain(data: bytes, scale_needed: ScaleNeeded) -> Frame | None:
    first, width, height, bits, colour, interlaced = struct.unpack_from(">4sIIBB2xB", data, 12)
    if first != b"IHDR" or bits != 8 or colour not in _CHANNELS or interlaced:
        return None
    check_size(width, height)
    orientation, parts = 1, []
    for kind, body in _chunks(data):
        if kind == b"IDAT":
            parts.append(body)
        elif kind == b"eXIf":
            orientation = exif.orientation(bytes(body))
        elif kind == b"acTL" or _is_exif(body):
            return None
    factor = reduction(scale_needed, width, height, orientation)
    bands = _bands(b"".join(parts), width, height, _CHANNELS[colour], factor)
    reduced = [shrink(band, factor) for band in bands]
    samples = reduced[0] if len(reduced) == 1 else np.concatenate(reduced)
    return upright_frame(samples, width, height, orientation)


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    view, at = memoryview(data), 8
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if kind == b"IEND":
            return
        yield kind, view[at + 8 : at + 8 + size]
        at += size + 12


def _bands(packed: bytes, width: int, height: int, channels: int, factor: int) -> Iterator[Pixels]:
    from facesieve.kernels.png_rows import unfilter

    row_bytes = 1 + width * channels
    above = np.zeros(row_bytes - 1, np.uint8)
    for rows in _inflate(packed, row_bytes, height, factor):
        if not unfilter(rows, above, channels):
            raise ValueError("unknown row filter")
        above = rows[-1, 1:]
        yield rows[:, 1:].reshape(-1, width, channels)


def _inflate(packed: bytes, row_bytes: int, height: int, factor: int) -> Iterator[Pixels]:
    if row_bytes * height <= _WHOLE_BYTES:  # libdeflate is much faster, but cannot stream
        whole = imagecodecs.deflate_decode(packed, out=bytearray(row_bytes * height))
        yield np.frombuffer(whole, np.uint8).reshape(height, row_bytes)
        return
    inflater = zlib.decompressobj()
    pieces = (packed[at : at + _PIECE_BYTES] for at in range(0, len(packed), _PIECE_BYTES))
    band_rows = max(_BAND_BYTES // row_bytes // factor, 1) * factor
    for top in range(0, height, band_rows):
        band, size = bytearray(), min(band_rows, height - top) * row_bytes
        while len(band) < size:
            piece = inflater.unconsumed_tail or next(pieces, b"")
            more = inflater.decompress(piece, size - len(band))
            if not more and (inflater.eof or not piece):
                raise ValueError("too few rows")
            band += more
        yield np.frombuffer(band, np.uint8).reshape(-1, row_bytes)
