"""Reads an E01 or Ex01 image's chunks directly.

libewf's wheels inflate very slowly, and give zeros for a bad chunk. Here every table and chunk is
checked against its checksum, and whatever is unusual or damaged raises ValueError.
"""

import bisect
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import imagecodecs

SECTION_BYTES = 76
_FILE_HEADER_BYTES, _TABLE_HEADER_BYTES, _CHECKSUM_BYTES = 13, 24, 4
_COMPRESSED = 1 << 31
_MOST_CHUNK_BYTES, _MOST_ENTRIES = 1 << 24, 1 << 24
# Version 2, which is Ex01.
_V2 = b"EVF2"
_V2_SECTION_BYTES, _V2_TABLE_HEADER_BYTES, _V2_TABLE = 64, 32, 4
_V2_ENTRY = struct.Struct("<QII")
_V2_COMPRESSED, _V2_CHECKED, _V2_PATTERN = 1, 2, 4


class _Table(NamedTuple):
    first_chunk: int
    entries: int
    section: range
    base: int  # what its entries count from
    copy: int | None = None  # where version 1's second copy of the section starts


def segment_number(head: bytes) -> int:
    return int.from_bytes(head[12:16] if head.startswith(_V2) else head[9:11], "little")


class Chunks:
    def __init__(
        self, read_at: Callable[[int, int], bytes], segments: Sequence[range], chunk_bytes: int
    ) -> None:
        """`read_at` reads the segments end to end, and `segments` says where each lies."""
        self._read_at, self._chunk_bytes = read_at, chunk_bytes
        self._end = segments[-1].stop
        self._is_v2 = read_at(0, len(_V2)) == _V2
        self._entries = lru_cache(16)(self._read_entries)
        self._inflated = lru_cache(2)(self._inflate)  # an empty disk repeats one chunk
        self._tables: list[_Table] = []
        self.count = 0  # how many chunks the tables hold
        find = self._find_v2_tables if self._is_v2 else self._find_tables
        with suppress(ValueError):  # the tables before the damage still hold
            for segment in segments if chunk_bytes <= _MOST_CHUNK_BYTES else ():
                for table in find(segment):
                    if table.first_chunk != self.count or table.entries > _MOST_ENTRIES:
                        raise ValueError("an unusual table")
                    self._tables.append(table)
                    self.count += table.entries

    def read(self, number: int, size: int) -> bytes:
        """A chunk, which is of `size` bytes."""
        if number >= self.count:
            raise ValueError("past the last table")
        found = bisect.bisect_right(self._tables, number, key=lambda table: table.first_chunk)
        table = self._tables[found - 1]
        read = self._v2_chunk if self._is_v2 else self._chunk
        if len(chunk := read(table, number - table.first_chunk, size)) < size:
            raise ValueError("a short chunk")
        return chunk[:size]

    def _chunk(self, table: _Table, place: int, size: int) -> bytes:
        pair = self._entries(table)[4 * place : 4 * place + 8]
        entry, *after = (value for (value,) in struct.iter_unpack("<I", pair))
        start = table.base + entry % _COMPRESSED
        if after:
            end = table.base + after[0] % _COMPRESSED
        else:  # the oldest formats keep the chunks in the table's own section
            end = table.section.stop if start in table.section else table.section.start
        stored = self._stored(start, end - start)
        return _checked(stored) if entry < _COMPRESSED else self._inflated(stored)

    def _v2_chunk(self, table: _Table, place: int, size: int) -> bytes:
        start, count, flags = _V2_ENTRY.unpack_from(self._entries(table), _V2_ENTRY.size * place)
        if flags & _V2_COMPRESSED and flags & _V2_PATTERN:
            return struct.pack("<Q", start) * (size // 8 + 1)
        stored = self._stored(table.base + start, count)
        if flags & _V2_COMPRESSED:
            return self._inflated(stored)
        return _checked(stored) if flags & _V2_CHECKED else stored

    def _stored(self, at: int, count: int) -> bytes:
        if count > 2 * self._chunk_bytes + 1024:
            raise ValueError("an unusual layout")
        return self._read(at, count)

    def _inflate(self, stored: bytes) -> bytes:
        try:
            return bytes(imagecodecs.deflate_decode(stored, out=self._chunk_bytes))
        except imagecodecs.DeflateError as error:
            raise ValueError("a damaged chunk") from error

    def _read(self, at: int, count: int) -> bytes:
        if not 0 <= at < at + count <= self._end:
            raise ValueError("outside the image")
        return self._read_at(at, count)

    def _find_tables(self, segment: range) -> Iterator[_Table]:
        at = segment.start + _FILE_HEADER_BYTES
        while True:
            kind, following = struct.unpack_from("<16sQ", _checked(self._read(at, SECTION_BYTES)))
            if kind.startswith((b"next\0", b"done\0")):
                return
            if not at < (following := segment.start + following) <= segment.stop:
                raise ValueError("a section out of place")
            if kind.startswith(b"table\0"):
                header = _checked(self._read(at + SECTION_BYTES, _TABLE_HEADER_BYTES))
                entries, base = struct.unpack_from("<I4xQ", header)
                has_copy = following + 7 <= segment.stop and self._read(following, 7) == b"table2\0"
                copy = following if has_copy else None
                yield _Table(self.count, entries, range(at, following), segment.start + base, copy)
            at = following

    def _find_v2_tables(self, segment: range) -> list[_Table]:
        """Each section ends with its descriptor, which points to the one before."""
        tables, at = [], segment.stop - _V2_SECTION_BYTES
        while at > segment.start:
            descriptor = _checked(self._read(at, _V2_SECTION_BYTES))
            kind, previous = struct.unpack_from("<I4xQ", descriptor)
            if (previous := segment.start + previous) >= at:
                raise ValueError("a section out of place")
            if kind == _V2_TABLE:
                start = previous + _V2_SECTION_BYTES
                first, entries = struct.unpack_from("<QI", _checked(self._read(start, 20)))
                tables.append(_Table(first, entries, range(start, at), segment.start))
            at = previous
        return tables[::-1]

    def _read_entries(self, table: _Table) -> bytes:
        if self._is_v2:
            at = table.section.start + _V2_TABLE_HEADER_BYTES
            return _checked(self._read(at, _V2_ENTRY.size * table.entries + _CHECKSUM_BYTES))
        skip, count = SECTION_BYTES + _TABLE_HEADER_BYTES, 4 * table.entries
        for section in filter(None, (table.section.start, table.copy)):
            stored = self._read(section + skip, count + _CHECKSUM_BYTES)
            first = table.base + int.from_bytes(stored[:4], "little") % _COMPRESSED
            if first == section + skip + count:  # S01 has chunks where the checksum would be
                return stored[:count]
            with suppress(ValueError):
                return _checked(stored)
        raise ValueError("a damaged table")


def _checked(stored: bytes) -> bytes:
    """The bytes before the Adler-32 that closes them."""
    body = stored[:-_CHECKSUM_BYTES]
    if zlib.adler32(body).to_bytes(_CHECKSUM_BYTES, "little") != stored[len(body) :]:
        raise ValueError("wrong checksum")
    return body
