"""Where an archive or a document ends. As in structure.py, each reads from the file's first byte.

Programs and caches are full of these, so one is given only if it is whole and may hold a picture.
"""

import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

from facesieve.engine.containers.carving import structure
from facesieve.engine.containers.carving.structure import Read, Shape

KINDS = ("zip", "pdf", "7z", "gzip")
_EVERY_KIND = (*structure.KINDS, *KINDS)  # its own reader carves what its members leave
_FIRST_BLOCK, _BLOCK, _OVERLAP = 1 << 10, 1 << 18, 64
_MOST_SEARCHED = 64 << 20  # for the end of a PDF, or of a ZIP's member that states no size
_GZIP_HEAD, _MOST_INFLATION = 1 << 18, 64
_WORTH_OPENING = re.compile(
    rb"\.(?:jpe?g|jfif|png|gif|webp|bmp|tiff?|hei[cf]|avif|dng|cr[23]|nef|arw|mp4|m4v|mov|3gp|avi"
    rb"|mkv|webm|wmv|mpe?g|pdf|docx?|pptx?|xlsx?|od[tps]|eml|msg|zip|rar|7z)\Z",
    re.IGNORECASE,
)
_PDF_START = re.compile(rb"%PDF-\d\.\d(?:\s|%[^\r\n]*+)++\d+ \d+ obj")
_PDF_MARK = re.compile(rb"/Image|/EmbeddedFile|%PDF-\d|startxref\s{1,4}(\d{1,12})\s{1,4}%%EOF")
_PDF_PART = re.compile(rb"(?:\s|%(?!PDF-)[^\r\n]*+)*+(?:xref|\d+ \d+ obj)")
_ZIP_MARK = re.compile(rb"PK\x07\x08....(....)", re.DOTALL)


def measure(kind: str, read: Read, holds_a_picture: Callable[[bytes], bool]) -> Shape | None:
    with suppress(struct.error, zlib.error):
        if kind == "gzip":
            return _gzip(read, holds_a_picture)
        return {"zip": _zip, "pdf": _pdf, "7z": _seven_zip}[kind](read)
    return None


def _matches(
    read: Read, pattern: re.Pattern[bytes], at: int
) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each short match from `at` on, with the place of the block that it is in."""
    end, count = at + _MOST_SEARCHED, _FIRST_BLOCK
    while at < end and (block := read(at, count + _OVERLAP)):
        yield from ((at, found) for found in pattern.finditer(block) if found.start() < count)
        at, count = at + count, min(2 * count, _BLOCK)


def _zip(read: Read) -> Shape | None:
    at, is_wanted = 0, False
    while len(head := read(at, 30)) == 30 and head.startswith(b"PK\x03\x04"):
        flags, size, name, extra = struct.unpack_from("<6xH10xI4xHH", head)
        is_wanted |= bool(_WORTH_OPENING.search(read(at + 30, name)))
        start = at + 30 + name + extra
        if flags & 8 and not size:
            ends = ((base + m.start(), m[1]) for base, m in _matches(read, _ZIP_MARK, start))
            end, stated = next(ends, (start, b""))
            if (size := int.from_bytes(stated, "little")) != end - start:
                break
        at = start + size + (16 if flags & 8 else 0)
    index = at
    while len(head := read(at, 46)) == 46 and head.startswith(b"PK\x01\x02"):
        at += 46 + sum(struct.unpack_from("<3H", head, 28))
    at += 76 * (read(at, 4) == b"PK\x06\x06")
    magic, stated_index, comment = struct.unpack("<4s12xIH", read(at, 22).ljust(22, b"\0"))
    if is_wanted and magic == b"PK\x05\x06" and stated_index == index:
        return Shape("zip", at + 22 + comment, at, _EVERY_KIND)
    return Shape("", index, index, ("zip",)) if index else None  # or each member would be walked


def _pdf(read: Read) -> Shape | None:
    """Each saved change adds another end."""
    if not _PDF_START.match(read(0, 512)):
        return None
    end, is_wanted = 0, False
    for base, mark in _matches(read, _PDF_MARK, 8):
        if mark[0].startswith(b"%PDF"):
            break
        if not mark[1]:
            is_wanted = True
            continue
        if _PDF_PART.match(read(int(mark[1]), 64)):
            end = base + mark.end()
        if not _PDF_PART.match(read(base + mark.end(), 2048)):
            break
    return Shape("pdf", end, end, _EVERY_KIND) if end and is_wanted else None


def _seven_zip(read: Read) -> Shape | None:
    checksum, index, size, index_checksum = struct.unpack("<8xIQQI", head := read(0, 32))
    if zlib.crc32(head[12:]) != checksum or not 0 < size <= _MOST_SEARCHED:
        return None
    is_whole = zlib.crc32(read(32 + index, size)) == index_checksum
    return Shape("7z", 32 + index + size) if is_whole else None


def _gzip(read: Read, holds_a_picture: Callable[[bytes], bool]) -> Shape | None:
    """One that expands like a bomb ends there, so its record says that it is cut short."""
    inflater, head = zlib.decompressobj(31), b""
    at = size = 0
    while not inflater.eof and size <= _GZIP_HEAD + _MOST_INFLATION * at:
        if not (block := read(at, 8 * _FIRST_BLOCK)):
            return None
        at, size = at + len(block), size + len(piece := inflater.decompress(block))
        if len(head) < _GZIP_HEAD:
            head += piece[:_GZIP_HEAD]
            if (inflater.eof or len(head) >= _GZIP_HEAD) and not holds_a_picture(head):
                return None
    at -= len(inflater.unused_data)
    return Shape("gzip", at, at, _EVERY_KIND)
