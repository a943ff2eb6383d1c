"""The parts of a ZIP that was written as NAME.z01, NAME.z02 and so on, and last NAME.zip."""

from __future__ import annotations

import io
import struct
from itertools import accumulate
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from facesieve.engine.containers import split
from facesieve.engine.errors import MissingPart
from facesieve.engine.files import parts
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.streams import window

if TYPE_CHECKING:
    from zipfile import ZipInfo

END_BYTES = 66 * 1024  # holds the closing records and the longest comment
_END, _END64 = struct.Struct("<4xHH4xII2x"), struct.Struct("<16xII16xQQ")
_LOCATOR_BYTES, _HEADER_BYTES, _MOST_PARTS = 20, 30, 100_000


class _End(NamedTuple):
    last_part: int  # counted from 0
    index_part: int
    index_size: int
    index_offset: int
    locator: int | None  # where ZIP64's starts, counted back from the end


def has_end(stream: BinaryIO) -> bool:
    return _end(_tail(stream)) is not None


def open_parts(stream: BinaryIO, beside: Beside) -> Parts | None:
    """None for an ordinary ZIP."""
    end = _end(_tail(stream))
    return Parts(stream, beside, end) if end and end.last_part else None


def has_parts(tail: bytes) -> bool:
    return bool((end := _end(tail)) and end.last_part)


def takes(leader: str, name: str, beside: Beside) -> bool:
    end = _end(beside.end(leader, END_BYTES))
    return any(name == parts.zip_part(leader, n + 1) for n in range(end.last_part if end else 0))


class Parts:
    """Those that are at hand, end to end in `stream`."""

    def __init__(self, last: BinaryIO, beside: Beside, end: _End) -> None:
        self._names = [parts.zip_part(beside.name, number + 1) for number in range(end.last_part)]
        sizes = [beside.size(name) for name in self._names]
        self._starts = list(accumulate((size or 0 for size in sizes), initial=0))
        self._absent = [number for number, size in enumerate(sizes) if size is None]
        self._index_part, self.other_bytes = end.index_part, self._starts[-1]
        self.missing = self._lacks(self._absent[0]) if self._absent else None
        files: list[BinaryIO | str] = [
            n for n, size in zip(self._names, sizes, strict=True) if size
        ]
        self.stream = split.joined(files + _as_one_part(last, end), beside)

    def place(self, entry: ZipInfo) -> int:
        """Where a member starts. `zipfile` took it to be in the part where the index starts."""
        part = min(entry.volume, len(self._names))
        start = entry.header_offset - self._starts[self._index_part] + self._starts[part]
        stop = start + _HEADER_BYTES + entry.compress_size
        gap = next((number for number in self._absent if number >= part), None)
        if gap is not None and (gap == part or self._starts[gap] < stop):
            raise self._lacks(gap)
        return start

    def _lacks(self, part: int) -> MissingPart:
        return MissingPart(f"part {part + 1} of the split archive is missing from its folder")


def _tail(stream: BinaryIO) -> bytes:
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - END_BYTES))
    return stream.read(END_BYTES)


def _end(tail: bytes) -> _End | None:
    at = tail.rfind(b"PK\x05\x06", 0, max(0, len(tail) - _END.size + 4))
    if at < 0:
        return None
    end, locator = _End._make((*_END.unpack_from(tail, at), None)), at - _LOCATOR_BYTES
    if locator >= _END64.size and tail.startswith(b"PK\x06\x06", locator - _END64.size):
        end = _End._make((*_END64.unpack_from(tail, locator - _END64.size), len(tail) - locator))
    is_last = at + _END.size + int.from_bytes(tail[at + 20 : at + 22], "little") == len(tail)
    return end if is_last and end.index_part <= end.last_part <= _MOST_PARTS else None


def _as_one_part(last: BinaryIO, end: _End) -> list[BinaryIO | str]:
    """`zipfile` turns down a ZIP64 locator that speaks of several parts."""
    if end.locator is None:
        return [last]
    at = last.seek(0, io.SEEK_END) - end.locator
    locator = struct.pack("<4sIQI", b"PK\x06\x07", 0, end.index_offset + end.index_size, 1)
    rest = window(last, at + _LOCATOR_BYTES, end.locator - _LOCATOR_BYTES)
    return [window(last, 0, at), io.BytesIO(locator), rest]
