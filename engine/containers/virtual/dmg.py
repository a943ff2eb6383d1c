"""Apple's disk images. A property list at the end holds a table of chunks for each partition."""

import bz2
import lzma
import plistlib
import struct
from collections.abc import Iterator
from functools import lru_cache, partial

import imagecodecs

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import Listed, Packed, Run
from facesieve.engine.containers.virtual.blocks import SECTOR, inflated
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError, Refused

_RAW, _ADC, _ZLIB, _BZIP2, _LZFSE, _XZ = 1, *range(0x80000004, 0x80000009)
_EMPTY = (0, 2, 0x7FFFFFFE, 0xFFFFFFFF)  # zeros, free space, a comment, and the table's end
_MOST_CHUNK_BYTES, _MOST_LIST_BYTES = 64 << 20, 256 << 20
_CONVERT = "convert it to a raw image, and scan that"


def open_image(file: Image, chain: Chain) -> Image:
    trailer = file.read_at(file.size - SECTOR, SECTOR)
    data, segments, at, length, sectors = struct.unpack(">24xQ28xI152xQQ260xQ12x", trailer)
    if segments > 1 or not 0 < length <= _MOST_LIST_BYTES:
        raise Refused(f"an Apple disk image in parts, or of the oldest kind: {_CONVERT}")
    tables = _tables(file.read_at(at, length))
    unpack = lru_cache(4)(partial(_unpack, file))
    runs = []
    for kind, start, size, at, length in (chunk for table in tables for chunk in _chunks(table)):
        if kind == _RAW:
            runs.append((start, Run(size, file, data + at)))
        elif _ADC <= kind <= _XZ and max(size, length) <= _MOST_CHUNK_BYTES:
            runs.append((start, Run(size, Packed(unpack, kind, data + at, length, size))))
        elif kind not in _EMPTY:
            raise Refused(f"an Apple disk image with an unknown compression: {_CONVERT}")
    return Listed(runs, max([sectors * SECTOR, *(start + run.size for start, run in runs)]))


def _tables(properties: bytes) -> list[bytes]:
    try:
        partitions = plistlib.loads(properties, fmt=plistlib.FMT_XML)["resource-fork"]["blkx"]
        return [memoryview(partition["Data"]).tobytes() for partition in partitions]
    except (TypeError, AttributeError, LookupError):  # what a list of another shape gives
        raise EvidenceError("the Apple disk image's list of chunks is damaged") from None


def _chunks(table: bytes) -> Iterator[tuple[int, int, int, int, int]]:
    """The kind, the start and size on the disk, and the start and size in the file."""
    first, base = struct.unpack_from(">8xQ8xQ", table)
    for kind, sector, count, at, length in struct.iter_unpack(">I4xQQQQ", table[204:]):
        yield kind, (first + sector) * SECTOR, count * SECTOR, base + at, length


def _unpack(file: Image, kind: int, at: int, length: int, size: int) -> bytes:
    """Nothing, or too little, if it is damaged."""
    packed = file.read_at(at, length)
    try:
        if kind == _LZFSE:
            return bytes(imagecodecs.lzfse_decode(packed, out=size))
        if kind in (_BZIP2, _XZ):
            unpacker = bz2.BZ2Decompressor() if kind == _BZIP2 else lzma.LZMADecompressor()
            return unpacker.decompress(packed, size)
        return inflated(packed, size) if kind == _ZLIB else _adc(packed, size)
    except (OSError, IndexError, lzma.LZMAError, imagecodecs.LzfseError):
        return b""


def _adc(packed: bytes, size: int) -> bytes:
    """Apple's oldest compression: literal runs, and short and long copies of earlier bytes."""
    content, at = bytearray(), 0
    while at < len(packed) and len(content) < size:
        if (code := packed[at]) & 0x80:
            content += packed[at + 1 : (at := at + code - 126)]
            continue
        if code & 0x40:
            count, back, at = code - 60, (packed[at + 1] << 8 | packed[at + 2]) + 1, at + 3
        else:
            count, back, at = (code >> 2) + 3, ((code & 3) << 8 | packed[at + 1]) + 1, at + 2
        if back > len(content):
            return b""
        start = len(content) - back
        content += (content[start : start + count] * (count // back + 1))[:count]
    return bytes(content)
