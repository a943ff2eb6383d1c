"""A disk image's bytes, joined from its segments, for The Sleuth Kit to read."""

import bisect
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase
from typing import BinaryIO

import pyewf
import pytsk3

from facesieve.engine.problems import EvidenceError
from facesieve.engine.sources.ewf_chunks import SECTION_BYTES, Chunks
from facesieve.engine.streams import window

_FIRST_RAW_SEGMENT = re.compile(r"\.(0+[01]|aa+)$", re.IGNORECASE)


class Image(pytsk3.Img_Info):  # type: ignore[misc]
    """`damage` is set if the image is known to be incomplete."""

    def __init__(
        self,
        read_at: Callable[[int, int], bytes],
        size: int,
        release: Callable[[], None],
        damage: str | None = None,
    ) -> None:
        self._read_at, self._size, self.release, self.damage = read_at, size, release, damage
        super().__init__(url="", type=pytsk3.TSK_IMG_TYPE_EXTERNAL)

    def read(self, offset: int, size: int) -> bytes:
        try:
            return self._read_at(offset, max(min(size, self._size - offset), 0))
        except (OSError, EvidenceError):
            return b""  # The Sleuth Kit then fails only what needed these bytes

    def get_size(self) -> int:
        return self._size


def ewf_segment_number(stream: BinaryIO) -> int:
    stream.seek(0)
    head = stream.read(16)
    return int.from_bytes(head[12:16] if head.startswith(b"EVF2") else head[9:11], "little")


def open_ewf(stream: BinaryIO, path: str | None) -> Image:
    handle = pyewf.handle()
    names = _ewf_segments(path) if path and not _is_last_ewf_segment(stream) else []
    try:
        if len(names) > 1:
            handle.open(names)
            with open(names[-1], "rb") as last:
                is_whole = _is_last_ewf_segment(last)
        else:
            is_whole = _is_last_ewf_segment(stream)
            # A view of its own, since libewf remembers its place and we read the stream too.
            handle.open_file_objects([window(stream, 0, stream.seek(0, io.SEEK_END))])
    except OSError as error:
        raise EvidenceError(f"damaged E01 image: {_first_sentence(error)}") from error

    segments = _Segments(stream, names[1:])
    chunks = Chunks(segments.read_at, segments.starts, handle.get_chunk_size())

    def read_at(offset: int, count: int) -> bytes:
        try:
            return chunks.read_at(offset, count)
        except ValueError:
            return bytes(handle.read_buffer_at_offset(count, offset))

    def release() -> None:
        segments.close()
        handle.close()

    damage = None if is_whole else "the E01 image is cut short, or a later segment is missing"
    return Image(read_at, handle.get_media_size(), release, damage)


def _ewf_segments(path: str) -> list[str]:
    try:
        return list(itertools.takewhile(os.path.isfile, pyewf.glob(path)))
    except (OSError, UnicodeError):  # not named as a segment
        return []


def _is_last_ewf_segment(stream: BinaryIO) -> bool:
    """The last section says "done", by name in version 1 and by number in version 2."""
    stream.seek(max(stream.seek(0, io.SEEK_END) - SECTION_BYTES, 0))
    end = stream.read()
    return end.startswith(b"done\0") or end.startswith(b"\x0f\0\0\0", 12)


def _first_sentence(error: Exception) -> str:
    return str(error).split(". ")[0]


def open_raw(stream: BinaryIO, path: str | None) -> Image:
    segments = _Segments(stream, list(_later_raw_segments(path)) if path else [])
    return Image(segments.read_at, segments.starts[-1], segments.close)


def _later_raw_segments(path: str) -> Iterator[str]:
    """After `disk.001` come `disk.002` and so on; after `disk.aa`, `disk.ab`."""
    if not (first := _FIRST_RAW_SEGMENT.search(path)):
        return iter(())
    suffix = first[1]
    suffixes: Iterator[str]
    if suffix.isdigit():
        suffixes = (str(number).zfill(len(suffix)) for number in itertools.count(int(suffix) + 1))
    else:
        letters = ascii_lowercase if suffix.islower() else ascii_lowercase.upper()
        every = map("".join, itertools.product(letters, repeat=len(suffix)))
        suffixes = itertools.islice(every, 1, None)
    return itertools.takewhile(os.path.isfile, (path[: first.start(1)] + s for s in suffixes))


class _Segments:
    """Files end to end. There may be thousands, so only one of the later ones is kept open."""

    def __init__(self, first: BinaryIO, later: list[str]) -> None:
        self._first, self._later = first, later
        sizes = [0, first.seek(0, io.SEEK_END), *map(os.path.getsize, later)]
        self.starts = list(itertools.accumulate(sizes))
        self._open: dict[int, BinaryIO] = {}

    def read_at(self, offset: int, count: int) -> bytes:
        pieces = []
        while count > 0 and offset < self.starts[-1]:
            number = bisect.bisect_right(self.starts, offset) - 1
            file = self._file(number)
            file.seek(offset - self.starts[number])
            if not (piece := file.read(count)):
                break
            pieces.append(piece)
            offset, count = offset + len(piece), count - len(piece)
        return b"".join(pieces)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()

    def _file(self, number: int) -> BinaryIO:
        if number == 0:
            return self._first
        if number not in self._open:
            self.close()
            self._open[number] = open(self._later[number - 1], "rb")  # noqa: SIM115
        return self._open[number]
