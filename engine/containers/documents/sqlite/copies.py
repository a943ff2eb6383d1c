"""Telling copies of a row: SQLite leaves one when it moves the row, and a log has many."""

from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.containers.documents.parts import read_at

_HEAD = 1  # freeing a cell may write over this much of its payload
_MARK = 24


class Copies:
    """The bytes that listed rows have in their own pages, found by their start, middle or end."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._rows: dict[int, tuple[int, int, int]] = {}  # offset and size, and where the mark is

    def add(self, row: bytes, offset: int) -> None:
        if len(row) >= 2 * _MARK:
            for mark in (_HEAD, len(row) // 2, len(row) - _MARK):
                self._rows[hash(row[mark : mark + _MARK])] = offset, len(row), mark

    def between(self, page: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The spans that are left when copies are taken out. The last may have lost its end."""
        at, tries = start, 256
        while at + _MARK <= end and tries:
            if row := self._rows.get(hash(page[at : at + _MARK])):
                offset, size, mark = row
                first, last, tries = at - mark + _HEAD, min(at - mark + size, end), tries - 1
                if first >= start and page[first:last] == read_at(
                    self._stream, offset + _HEAD, last - first
                ):
                    yield start, max(start, first - _HEAD)
                    start = at = last
                    continue
            at += 1
        yield start, end

    def __contains__(self, row: bytes) -> bool:
        offset, size, _ = self._rows.get(hash(row[-_MARK:]), (0, 0, 0))
        return size == len(row) and row == read_at(self._stream, offset, size)
