"""What mail, documents and databases share: contents that are not all files.

An attachment is always a member. A body, a stream or a value is one only if it holds something to
scan, so that a million rows of text do not give a million records.
"""

import io
import re
import struct
import zlib
from abc import abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO, NoReturn

from facesieve.engine.container import (
    HEAD_BYTES,
    SMALL_BYTES,
    TAIL_BYTES,
    Container,
    Member,
    identify,
)
from facesieve.engine.containers.carving import Carver
from facesieve.engine.containers.carving.search import starts_in
from facesieve.engine.errors import EvidenceError, PastExpansion, Refused
from facesieve.engine.files.streams import (
    forward_only,
    from_pieces,
    random_access,
    read_some,
    window,
)

LEAST_BYTES = 128  # no smaller value holds a picture of a face
PIECE = 1 << 20
_GRACE, _RATIO = 1 << 28, 50
_OVERLAP = 1024  # the longest match of `search`
_IN_RTF = re.compile(rb"\\(?:pict|objdata)")  # most of Outlook's bodies have neither
_DAMAGE = (struct.error, zlib.error, ValueError, IndexError)


@dataclass(slots=True)
class Part:
    name: str
    open: Callable[[], BinaryIO]
    size: int | None = None
    is_file: bool = False  # a member whatever it holds
    deleted: bool = False


class Grouped(Container):
    """Parts come in groups that are each found by a key. A member's key is `GROUP.PART`."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.size = stream.seek(0, io.SEEK_END)
        self.share = 1.0  # how far the listing has come, for `count`
        self._allowance = _GRACE + _RATIO * self.size  # of bytes to look at
        self._opened: tuple[str, list[Part]] | None = None

    @abstractmethod
    def groups(self) -> Iterable[str]: ...

    @abstractmethod
    def contents(self, group: str) -> Iterable[Part]: ...

    def members(self) -> Iterator[Member]:
        listed = 0
        for group in self.groups():
            parts = self._parts(group)
            wanted = [
                Member(f"{group}.{number}", part.name, part.size, deleted=part.deleted)
                for number, part in enumerate(parts)
                if part.is_file or holds_something(part.open, self._charge)
            ]
            listed += len(wanted)
            self.count = expected(listed, self.share)
            yield from wanted

    def open(self, key: str) -> BinaryIO:
        group, _, number = key.rpartition(".")
        return self._parts(group)[int(number)].open()

    def _charge(self, size: int) -> None:
        """Parts that give no member escape the limit on expansion, so they have their own."""
        self._allowance -= size
        if self._allowance < 0:
            raise PastExpansion

    def _parts(self, group: str) -> list[Part]:
        """Damage ends one group, with a part that says so."""
        if self._opened is None or self._opened[0] != group:
            parts: list[Part] = []
            try:
                parts.extend(self.contents(group))
            except EvidenceError as error:
                parts.append(unreadable(f"part-{group}", error))
            except _DAMAGE as error:
                parts.append(unreadable(f"part-{group}", EvidenceError(f"damaged: {error}")))
            self._opened = group, parts
        return self._opened[1]


def expected(listed: int, share: float) -> int:
    return max(listed, round(listed / share)) if share else listed


def holds_something(
    open: Callable[[], BinaryIO], charge: Callable[[int], None] = lambda size: None
) -> bool:
    """Whether a scan of these bytes could find anything. What is large or damaged may."""
    try:
        with open() as stream:
            data = b"".join(_first_pieces(stream))
    except (EvidenceError, *_DAMAGE):
        return True
    charge(len(data))
    return len(data) > SMALL_BYTES or is_worth_a_record(data)


def is_worth_a_record(data: bytes) -> bool:
    if len(data) < LEAST_BYTES:
        return False
    kind = identify(data[:HEAD_BYTES], data[-TAIL_BYTES:])
    if kind and (kind.format != "rtf" or _IN_RTF.search(data)):
        return True
    try:
        return bool(starts_in(data)) and any(Carver(io.BytesIO(data)).finds())
    except Refused:
        return True


def _first_pieces(stream: BinaryIO) -> Iterator[bytes]:
    left = SMALL_BYTES + 1
    while left and (piece := stream.read(min(left, HEAD_BYTES))):
        left -= len(piece)
        yield piece


def cut_short(end: int) -> EvidenceError:
    return EvidenceError(f"cut short before byte {end:,}")


def encrypted(what: str) -> Refused:
    return Refused(f"the {what} is encrypted: decrypt it, and scan the result")


def unreadable(name: str, error: EvidenceError) -> Part:
    def fail() -> NoReturn:
        raise error

    return Part(name, fail, is_file=True)


def held(name: str, data: bytes, is_file: bool = False) -> Part:
    return Part(name, lambda: io.BytesIO(data), len(data), is_file)


def span(name: str, stream: BinaryIO, start: int, size: int, is_file: bool = False) -> Part:
    return Part(name, lambda: window(stream, start, size), size, is_file)


def read_at(stream: BinaryIO, offset: int, count: int) -> bytes:
    """Fewer than `count` bytes only at the end."""
    stream.seek(min(offset, 1 << 62))
    return stream.read(count)


def fields(layout: str, stream: BinaryIO, offset: int) -> tuple[int, ...]:
    size = struct.calcsize(layout)
    if len(data := read_at(stream, offset, size)) < size:
        raise cut_short(offset + size)
    return struct.unpack(layout, data)


def pieces(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: read_some(stream, PIECE), b"")


def streamed(source: Iterator[bytes]) -> BinaryIO:
    return forward_only(from_pieces(source))


def joined(
    stream: BinaryIO, starts: Sequence[int], sizes: Sequence[int], size: int | None = None
) -> BinaryIO:
    """Runs of `stream`, end to end. If they hold less than `size`, the result is cut short."""
    ends = list(accumulate(sizes))

    def read(offset: int, count: int) -> bytes:
        if (run := bisect_right(ends, offset)) == len(ends):
            return b""
        left = ends[run] - offset
        stream.seek(starts[run] + sizes[run] - left)
        return read_some(stream, min(count, left))

    return random_access(read, sum(sizes) if size is None else size)


def inflated(source: BinaryIO, size: int) -> Iterator[bytes]:
    """A zlib stream of a stated size. Office may leave out its end."""
    inflater = zlib.decompressobj()
    while not inflater.eof:
        data = inflater.unconsumed_tail or read_some(source, PIECE)
        if not (piece := inflater.decompress(data, PIECE)) and not data:
            if size > 0:
                raise EvidenceError("the compressed data is cut short")
            return
        if (size := size - len(piece)) < -PIECE:
            raise EvidenceError("the compressed data is longer than it states")
        yield piece


def search(
    stream: BinaryIO, pattern: re.Pattern[bytes], start: int, end: int
) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each match in a stream of any size, with its offset. If it is cut short, those before."""
    while start < end:
        data, damage = _surviving(stream, start, min(PIECE + _OVERLAP, end - start))
        step = PIECE if len(data) == PIECE + _OVERLAP else end - start
        for match in pattern.finditer(data):
            if match.start() >= step:
                break
            yield start + match.start(), match
            step = max(step, match.end())
        if damage:
            raise damage
        start += step


def _surviving(stream: BinaryIO, start: int, count: int) -> tuple[bytes, EvidenceError | None]:
    data = bytearray()
    stream.seek(start)
    try:
        while len(data) < count and (piece := read_some(stream, count - len(data))):
            data += piece
    except EvidenceError as error:
        return bytes(data), error
    return bytes(data), None
