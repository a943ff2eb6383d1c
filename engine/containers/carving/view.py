"""Scattered parts of a stream, read as if they lay end to end."""

import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO

from facesieve.engine.errors import EvidenceError, MissingPart, Refused, Transient
from facesieve.engine.files.streams import read_some
from facesieve.engine.task import Extent

_SECTOR = 4096  # damage is stepped over by this much
_AHEAD = 1 << 16


class View:
    def __init__(self, stream: BinaryIO, extents: Sequence[Extent]) -> None:
        self._stream, self._extents = stream, extents
        self._starts = [0, *accumulate(end - start for start, end in extents)]
        self.size = self._starts[-1]
        self.damage: EvidenceError | None = None  # the first that a piece met
        self._held_at, self._held = 0, b""

    def read_at(self, at: int, count: int) -> bytes:
        """Some of these bytes, or an error."""
        for start, end in self.extents(at, count, most=1):
            self._stream.seek(start)
            return read_some(self._stream, end - start)
        return b""

    def read(self, at: int, count: int) -> bytes:
        """These bytes, as far as the end or any damage."""
        first = at - self._held_at
        if first < 0 or first + count > len(self._held):
            first, self._held_at = 0, at
            self._held, _ = self._surviving(at, max(count, _AHEAD))
        return self._held[first : first + count]

    def pieces(self, at: int, end: int, size: int) -> Iterator[tuple[int, bytes]]:
        """All that can be read from `at` to `end`, each piece with its place."""
        end, count = min(end, self.size), size
        while at < end:
            piece, damage = self._surviving(at, min(count, end - at))
            self._held_at, self._held = at, piece
            yield at, piece
            at, count = at + len(piece), size
            if damage:
                self.damage = self.damage or damage
                if isinstance(damage, MissingPart):
                    return
                at, count = at + _SECTOR - self.place(at) % _SECTOR, _SECTOR

    def place(self, at: int) -> int:
        """Where a byte lies in the stream."""
        return self.extents(at, 1, most=1)[0][0]

    def extents(self, at: int, count: int, most: int) -> list[Extent]:
        """Where some bytes lie in the stream."""
        found: list[Extent] = []
        number, end = bisect.bisect_right(self._starts, at) - 1, min(at + count, self.size)
        while at < end and len(found) < most:
            start = self._extents[number][0] + at - self._starts[number]
            length = min(end, self._starts[number + 1]) - at
            found.append((start, start + length))
            at, number = at + length, number + 1
        return found

    def _surviving(self, at: int, count: int) -> tuple[bytes, EvidenceError | None]:
        parts: list[bytes] = []
        end, step = min(at + count, self.size), count
        while at < end:
            try:
                if not (part := self.read_at(at, min(step, end - at))):
                    raise EvidenceError("cut short")
            except EvidenceError as error:
                if isinstance(error, Transient | Refused) and not isinstance(error, MissingPart):
                    raise
                if step <= _SECTOR:
                    return b"".join(parts), error
                step = _SECTOR
                continue
            parts.append(part)
            at += len(part)
        return b"".join(parts), None
