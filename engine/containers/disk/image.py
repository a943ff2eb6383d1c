"""A disk's bytes, whatever files hold them."""

import bisect
import errno
import io
import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import BinaryIO

from facesieve.engine.errors import EvidenceError, MissingPart
from facesieve.engine.files import reads, segments
from facesieve.engine.files.paths import system_path

PAST_THE_END = "the image is cut short, or a later segment is missing"


class Image(ABC):
    size: int
    damage: EvidenceError | None = None  # known on opening, such as a missing segment

    @abstractmethod
    def read_at(self, offset: int, count: int) -> bytes:
        """Exactly these bytes, or an error that says why not. Never filler."""

    def verify(self, progress: Callable[[], None]) -> None:  # noqa: B027
        """Raise EvidenceError if any part fails a checksum that the image holds."""

    def stored(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The starts and ends, in order, of the parts of this range that may hold anything."""
        yield start, end

    def close(self) -> None:  # noqa: B027
        """Release the files that it opened."""


def open_raw(stream: BinaryIO, path: str | None) -> Image:
    later = segments.later_segments(path) if path else []
    image = Joined(stream, later)
    if path and (unreached := segments.after_a_gap(path, later)):
        image.damage = MissingPart(f"a segment is missing, so {unreached} was not read")
    return image


class Joined(Image):
    """Files end to end. There may be thousands, so only one of the later ones is kept open."""

    def __init__(self, first: BinaryIO, later: list[str]) -> None:
        self._first, self._later = first, [system_path(path) for path in later]
        try:
            sizes = [0, first.seek(0, io.SEEK_END), *map(os.path.getsize, self._later)]
        except OSError as error:
            reads.note(error)
            raise
        self.starts = list(itertools.accumulate(sizes))
        self.size = self.starts[-1]
        self._open: dict[int, BinaryIO] = {}

    def read_at(self, offset: int, count: int) -> bytes:
        end = offset + count
        if end > self.size:
            raise MissingPart(PAST_THE_END)
        pieces = []
        while offset < end:
            number = bisect.bisect_right(self.starts, offset) - 1
            file = self._file(number)
            file.seek(offset - self.starts[number])
            if not (piece := file.read(min(end, self.starts[number + 1]) - offset)):
                error = OSError(errno.EIO, "a file of the image has become shorter")
                reads.note(error)
                raise error
            pieces.append(piece)
            offset += len(piece)
        return b"".join(pieces)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _file(self, number: int) -> BinaryIO:
        if number == 0:
            return self._first
        if number not in self._open:
            self.close()
            self._open[number] = reads.open_sibling(self._later[number - 1])
        return self._open[number]
