"""Read-only streams over parts of containers."""

import errno
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from facesieve.engine.problems import EvidenceError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def random_access(read_at: Callable[[int, int], bytes], size: int) -> BinaryIO:
    """A seekable stream of `size` bytes, given `read_at(offset, count)`."""
    return io.BufferedReader(_RandomAccess(read_at, size))


def window(stream: BinaryIO, start: int, size: int) -> BinaryIO:
    """A seekable view of part of `stream`, which others may read between our reads."""

    def read_at(offset: int, count: int) -> bytes:
        stream.seek(start + offset)
        return stream.read(count)

    return random_access(read_at, size)


def forward_only(read: Callable[[int], bytes]) -> BinaryIO:
    """A stream that cannot seek, given `read(count)`, which returns nothing at the end."""
    return io.BufferedReader(_ForwardOnly(read))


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
    def __init__(self, read_at: Callable[[int, int], bytes], size: int) -> None:
        self._read_at, self._size, self._position = read_at, size, 0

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
            return 0
        piece = self._read_at(self._position, count)
        if not piece:
            raise EvidenceError(f"cut short after {self._position:,} of {self._size:,} bytes")
        view[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
