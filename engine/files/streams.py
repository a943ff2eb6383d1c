"""Read-only streams over parts of containers."""

import errno
import io
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, BinaryIO, cast

from facesieve.engine.errors import EvidenceError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def random_access(
    read_at: Callable[[int, int], bytes], size: int, at_end: Callable[[], None] = lambda: None
) -> BinaryIO:
    """A seekable stream of `size` bytes, given `read_at(offset, count)`.

    `at_end` is called by a read that finds nothing left, and may raise.
    """
    return io.BufferedReader(_RandomAccess(read_at, size, at_end))


def window(stream: BinaryIO, start: int, size: int) -> BinaryIO:
    """A seekable view of part of `stream`, which others may read between our reads."""

    def read_at(offset: int, count: int) -> bytes:
        stream.seek(start + offset)
        return read_some(stream, count)

    return random_access(read_at, size)


def forward_only(read: Callable[[int], bytes]) -> BinaryIO:
    """A stream that cannot seek, given `read(count)`, which returns nothing at the end."""
    return io.BufferedReader(_ForwardOnly(read))


def rewindable(read: Callable[[int], bytes]) -> BinaryIO:
    """As `forward_only`, but it seeks forwards by reading, and back a little.

    That is 2 KiB, or anywhere in the first mebibyte while it has not left it.
    """
    return cast(BinaryIO, _Rewindable(read))


def from_pieces(pieces: Iterator[bytes]) -> Callable[[int], bytes]:
    """A `read(count)` for `forward_only` or `rewindable`."""
    pieces, held = filter(None, pieces), memoryview(b"")

    def read(count: int) -> bytes:
        nonlocal held
        held = held or memoryview(next(pieces, b""))
        piece, held = held[:count], held[count:]
        return bytes(piece)

    return read


def read_some(stream: BinaryIO, count: int) -> bytes:
    """Up to `count` bytes. Unlike `read`, it does not lose what came before an error."""
    piece: bytes = getattr(stream, "read1", stream.read)(count)
    return piece


def take(pieces: Iterator[bytes], count: int) -> bytes:
    """Everything, or else a little more than `count` bytes."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (count := count - len(piece)) < 0:
            break
    return b"".join(taken)


class _Rewindable(io.BufferedIOBase):
    _BEHIND, _PIECE = 2048, 1 << 20

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read, self._held, self._start, self._position = read, b"", 0, 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET or offset < self._start:
            raise io.UnsupportedOperation("a compressed stream cannot go back")
        self._position = offset
        return offset

    def read1(self, size: int = -1) -> bytes:
        while self._position >= self._start + len(self._held):
            piece = self._read(self._PIECE)
            if not piece:
                return b""
            at_start = not self._start and len(self._held) < self._PIECE
            kept = self._held if at_start else self._held[-self._BEHIND :]
            self._start += len(self._held) - len(kept)
            self._held = kept + piece
        first = self._position - self._start
        piece = self._held[first : None if size < 0 else first + size]
        self._position += len(piece)
        return piece

    def read(self, size: int | None = -1) -> bytes:
        pieces, left = [], sys.maxsize if size is None or size < 0 else size
        while left and (piece := self.read1(left)):
            pieces.append(piece)
            left -= len(piece)
        return b"".join(pieces)


class _ForwardOnly(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        piece = self._read(len(view))
        view[: len(piece)] = piece
        return len(piece)


class _RandomAccess(_ForwardOnly):
    def __init__(
        self, read_at: Callable[[int, int], bytes], size: int, at_end: Callable[[], None]
    ) -> None:
        self._read_at, self._size, self._at_end, self._position = read_at, size, at_end, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        count = min(len(view), self._size - self._position)
        if count <= 0:
            self._at_end()
            return 0
        piece = self._read_at(self._position, count)
        if not piece:
            raise EvidenceError(f"cut short after {self._position:,} of {self._size:,} bytes")
        view[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
