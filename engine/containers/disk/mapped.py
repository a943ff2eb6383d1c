"""Disks whose bytes lie here and there in other images, and some of them nowhere."""

import bisect
import io
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, NamedTuple

from facesieve.engine.containers.disk.image import PAST_THE_END, Image
from facesieve.engine.errors import EvidenceError, MissingPart, PastExpansion

_FREE_STEPS = 1 << 18


class Run(NamedTuple):
    """The next `size` bytes of a disk are those of `source` from `offset` on."""

    size: int
    source: Image
    offset: int = 0


class Plain(Image):
    """A file's bytes as they are."""

    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at, self.size = read_at, size

    @classmethod
    def of(cls, stream: BinaryIO) -> "Plain":
        def read_at(offset: int, count: int) -> bytes:
            stream.seek(offset)
            return stream.read(count)

        return cls(read_at, stream.seek(0, io.SEEK_END))

    def read_at(self, offset: int, count: int) -> bytes:
        if offset < 0 or count < 0:
            raise EvidenceError("the image's tables are damaged")
        if offset + count > self.size or len(piece := self._read_at(offset, count)) < count:
            raise MissingPart(PAST_THE_END)
        return piece


class Filler(Image):
    """One pattern over and over, such as the zeros of blocks that were never written."""

    size = 1 << 80

    def __init__(self, pattern: bytes) -> None:
        self._pattern = pattern

    def read_at(self, offset: int, count: int) -> bytes:
        skip = offset % len(self._pattern)
        return (self._pattern * (count // len(self._pattern) + 2))[skip : skip + count]

    def stored(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        return iter(())


ZEROS = Filler(b"\0")


class Absent(Filler):
    """Bytes that exist and that we lack. The image that uses it has the error as its `damage`."""

    def __init__(self, error: EvidenceError) -> None:
        self.damage = self._error = error

    def read_at(self, offset: int, count: int) -> bytes:
        raise self._error.with_traceback(None)


class Packed(Image):
    """A compressed block. `unpack` caches it, and is called only if it is read."""

    def __init__(self, unpack: Callable[..., bytes], *arguments: int) -> None:
        self._unpack, self._arguments = unpack, arguments

    def read_at(self, offset: int, count: int) -> bytes:
        if len(piece := self._unpack(*self._arguments)[offset : offset + count]) < count:
            raise EvidenceError("a compressed block of the image is damaged")
        return piece


class Mapped(Image):
    # No sound image has more runs than this. One whose tables all point to one table may have.
    most_runs = 0

    @abstractmethod
    def locate(self, offset: int) -> Run:
        """A run that starts here. It may reach past the disk's end."""

    def read_at(self, offset: int, count: int) -> bytes:
        if offset + count > self.size:
            raise MissingPart(PAST_THE_END)
        runs = self._runs(offset, offset + count)
        return b"".join(run.source.read_at(run.offset, run.size) for _, run in runs)

    def stored(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        for steps, (start_of_run, run) in enumerate(self._runs(start, min(end, self.size))):
            if steps > self.most_runs + _FREE_STEPS:
                raise PastExpansion
            shift = start_of_run - run.offset
            for first, past in run.source.stored(run.offset, run.offset + run.size):
                yield first + shift, past + shift

    def _runs(self, start: int, end: int) -> Iterator[tuple[int, Run]]:
        while start < end:
            run = self.locate(start)
            yield start, run if run.size <= end - start else run._replace(size=end - start)
            start += run.size


class Listed(Mapped):
    """Given each run with the place where it starts. `rest` fills the gaps."""

    def __init__(self, runs: Iterable[tuple[int, Run]], size: int, rest: Image = ZEROS) -> None:
        self._listed = sorted((item for item in runs if item[1].size > 0), key=lambda item: item[0])
        self._starts = [start for start, _ in self._listed]
        self.size, self._rest, self.most_runs = size, rest, 2 * len(self._listed)

    def locate(self, offset: int) -> Run:
        after = bisect.bisect_right(self._starts, offset)
        if after:
            start, run = self._listed[after - 1]
            if (skip := offset - start) < run.size:
                return Run(run.size - skip, run.source, run.offset + skip)
        end = self._starts[after] if after < len(self._starts) else self.size
        return Run(end - offset, self._rest, offset)
