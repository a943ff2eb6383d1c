"""One page of a table or an index: its cells, and the space that deleted cells left."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from facesieve.engine.containers.documents.parts import LEAST_BYTES

INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = KINDS = 2, 5, 10, 13
_FIXED_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)
_PAGE_NUMBER = re.compile(rb"\0(?!\0\0\0)")


class Cell(NamedTuple):
    """A row. Its payload begins in the page, and may go on in a chain of overflow pages."""

    row: int | None
    start: int
    end: int  # where the number of the first overflow page is
    size: int


class Column(NamedTuple):
    start: int  # in the payload
    size: int


class Page:
    def __init__(self, data: bytes, usable: int) -> None:
        self.data, self._usable = data, usable
        self._header = at = 100 if data.startswith(b"SQLite format 3\0") else 0
        self.kind = data[at] if len(data) >= at + 12 and data[at] in KINDS else None
        self._least_local = (usable - 12) * 32 // 255 - 23
        self._places: tuple[int, ...] = ()
        self._gap = 0
        if self.kind:
            first = at + (12 if self.kind <= TABLE_INTERIOR else 8)
            count = min(self._number(at + 3, 2), (len(data) - first) // 2)
            self._places = struct.unpack_from(f">{count}H", data, first)
            self._gap = first + 2 * count
        self.is_damaged = False

    def children(self) -> list[int]:
        if self.kind not in (INDEX_INTERIOR, TABLE_INTERIOR):
            return []
        return [self._number(at, 4) for at in (*self._places, self._header + 8)]

    def link(self, at: int) -> int:
        return self._number(at, 4)

    def cells(self, least: int = LEAST_BYTES) -> Iterator[Cell]:
        """Those with a payload of `least` bytes or more."""
        if self.kind == TABLE_INTERIOR:
            return
        skip, left = 4 if self.kind == INDEX_INTERIOR else 0, 2 * len(self.data)
        for place in self._places:
            try:
                if self.data[place + skip] < min(least, 0x80):
                    continue
                cell = self._cell(place + skip)
            except IndexError:
                self.is_damaged = True
                continue
            left -= cell.end - cell.start
            if place < self._gap or left < 0:  # cells that overlap
                self.is_damaged = True
            else:
                yield cell

    def unused(self) -> Iterator[tuple[int, int]]:
        """The gap before the cells, and each free block. All of a damaged page."""
        if self.is_damaged:
            yield self._gap, len(self.data)
            return
        end = min(self._number(self._header + 5, 2) or 65536, len(self.data))
        yield self._gap, end
        block = self._number(self._header + 1, 2)
        while end <= block < len(self.data) and block:
            end = min(block + max(4, self._number(block + 2, 2)), len(self.data))
            yield block, end
            block = self._number(block, 2)

    def links_in(self, start: int, end: int, pages: int) -> Iterator[int]:
        """Where deleted cells may name an overflow page. Deletion overwrites a cell's size."""
        while match := _PAGE_NUMBER.search(self.data, start + self._least_local, end):
            at = match.start()
            if at + 4 <= end and self.link(at) <= pages and self._ends_a_cell(at + 4, end):
                yield at
                start = at + 4
            else:
                start = at + 1 - self._least_local

    def _ends_a_cell(self, at: int, end: int) -> bool:
        """Whether nothing follows, or the header of a free block, or a whole cell."""
        following, size = self._number(at, 2), self._number(at + 2, 2)
        if end - at < 4 or (size >= 4 and at + size <= (following or self._usable) <= self._usable):
            return True
        try:
            cell = self._cell(at)
            last = columns(self.data[cell.start : cell.end])[-1]
        except IndexError:
            return False
        return last.start + last.size == cell.size

    def _cell(self, at: int) -> Cell:
        size, at = varint(self.data, at)
        row, most = None, (self._usable - 12) * 64 // 255 - 23
        if self.kind not in (INDEX_INTERIOR, INDEX_LEAF):
            (row, at), most = varint(self.data, at), self._usable - 35
            row -= row >> 63 << 64
        local = size
        if size > most:
            local = self._least_local + (size - self._least_local) % (self._usable - 4)
            local = local if local <= most else self._least_local
        return Cell(row, at, min(at + local, len(self.data)), size)

    def _number(self, at: int, size: int) -> int:
        return int.from_bytes(self.data[at : at + size])


def columns(payload: bytes) -> list[Column]:
    """From a payload's header. Raises IndexError if that is cut short."""
    end, at = varint(payload, 0)
    found, start = [], end
    while at < end:
        kind, at = varint(payload, at)
        size = _FIXED_SIZES[kind] if kind < 12 else (kind - 12) // 2
        found.append(Column(start, size))
        start += size
    return found


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9
