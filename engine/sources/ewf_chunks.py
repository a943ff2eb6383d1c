"""Reads an ordinary E01 image's chunks directly: libewf's wheels inflate very slowly.

Every table and chunk is checked against its checksum. Whatever is unusual or damaged raises
ValueError, and is left to libewf.
"""

import bisect
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import imagecodecs

SECTION_BYTES = 76
_FILE_HEADER_BYTES, _TABLE_HEADER_BYTES, _CHECKSUM_BYTES = 13, 24, 4
_COMPRESSED = 1 << 31
_MOST_CHUNK_BYTES, _MOST_ENTRIES = 1 << 24, 1 << 20


class _Table(NamedTuple):
    first_chunk: int
    entries: int
    at: int  # its section, which follows its chunks
    base: int  # what its entries count from


class Chunks:
    def __init__(
        self, read_at: Callable[[int, int], bytes], starts: Sequence[int], chunk_bytes: int
    ) -> None:
        """`read_at` reads the segments end to end. `starts` has each one's start, then the end."""
        self._read_at, self._chunk_bytes = read_at, chunk_bytes
        self._entries = lru_cache(16)(self._read_entries)
        self._chunk = lru_cache(8)(self._read_chunk)
        self._tables: list[_Table] = []
        try:
            if 0 < chunk_bytes <= _MOST_CHUNK_BYTES:
                for table in self._find_tables(starts):
                    self._tables.append(table)
        except ValueError:
            pass  # the tables before the damage still hold

    def read_at(self, offset: int, count: int) -> bytes:
        if not self._tables:
            raise ValueError("no tables")
        first, skip = divmod(offset, self._chunk_bytes)
        end = -(-(offset + count) // self._chunk_bytes)
        return b"".join(map(self._chunk, range(first, end)))[skip : skip + count]

    def _checked(self, at: int, count: int) -> bytes:
        """`count` bytes, less the Adler-32 that closes them."""
        data = self._read_at(at, count)
        body = data[:-_CHECKSUM_BYTES]
        if len(data) < count or zlib.adler32(body).to_bytes(4, "little") != data[len(body) :]:
            raise ValueError("wrong checksum")
        return body

    def _find_tables(self, starts: Sequence[int]) -> Iterator[_Table]:
        chunks = 0
        for number, (start, end) in enumerate(pairwise(starts), 1):
            if self._read_at(start + 9, 2) != number.to_bytes(2, "little"):
                return
            at = start + _FILE_HEADER_BYTES
            while True:
                kind, following = struct.unpack_from("<16sQ", self._checked(at, SECTION_BYTES))
                if kind.startswith(b"table\0"):
                    header = self._checked(at + SECTION_BYTES, _TABLE_HEADER_BYTES)
                    entries, base = struct.unpack_from("<I4xQ", header)
                    if entries > _MOST_ENTRIES:
                        return
                    yield _Table(chunks, entries, at, start + base)
                    chunks += entries
                elif kind.startswith(b"next\0"):
                    break
                if not at < start + following < end:
                    return
                at = start + following

    def _read_entries(self, table: _Table) -> bytes:
        at = table.at + SECTION_BYTES + _TABLE_HEADER_BYTES
        return self._checked(at, 4 * table.entries + _CHECKSUM_BYTES)

    def _read_chunk(self, number: int) -> bytes:
        found = bisect.bisect_right(self._tables, number, key=lambda table: table.first_chunk)
        table = self._tables[found - 1]
        place = number - table.first_chunk
        if place >= table.entries:
            raise ValueError("past the last table")
        pair = self._entries(table)[4 * place : 4 * place + 8]
        entry, *after = (value for (value,) in struct.iter_unpack("<I", pair))
        start = table.base + entry % _COMPRESSED
        end = table.base + after[0] % _COMPRESSED if after else table.at
        if not 0 < end - start <= 2 * self._chunk_bytes:
            raise ValueError("an unusual layout")
        if entry < _COMPRESSED:
            chunk = self._checked(start, end - start)
        else:
            try:
                packed = self._read_at(start, end - start)
                chunk = bytes(imagecodecs.deflate_decode(packed, out=self._chunk_bytes))
            except imagecodecs.DeflateError as error:
                raise ValueError("a damaged chunk") from error
        if len(chunk) != self._chunk_bytes:  # only a disk's last chunk may be short
            raise ValueError("a chunk of another size")
        return chunk
