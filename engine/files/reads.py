"""Opening evidence, and noticing every read that fails.

PDFium, The Sleuth Kit, FFmpeg and others take a failed read for damage, for zeros or for the end of
the file. So failures are noted here, below all of them, and `checked` overrules what they conclude.
"""

import errno
import io
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from facesieve.engine.errors import Changed, ReadError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_NO_ATIME = getattr(os, "O_NOATIME", 0)
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)


class _Failure(threading.local):
    error: OSError | None = None


_failure = _Failure()


def note(error: OSError) -> None:
    """Say that the system failed to give evidence to this thread."""
    _failure.error = _failure.error or error


def check() -> None:
    """Raise ReadError if a read has failed in this thread's `checked` block."""
    if error := _failure.error:
        raise ReadError(f"read error: {error.strerror or error}") from error


@contextmanager
def checked() -> Iterator[None]:
    """Ends with ReadError if a read failed inside it, whatever else was raised or hidden."""
    _failure.error = None
    try:
        yield
    except Exception:
        check()
        raise
    else:
        check()
    finally:
        _failure.error = None


def open_file(path: bytes, follow: bool) -> tuple[int, os.stat_result]:
    """Open evidence without blocking on a FIFO and, where allowed, without marking it as read."""
    flags = _READ if follow else _READ | _NO_FOLLOW
    with _noting():
        try:
            handle = os.open(path, flags | _NO_ATIME)
        except PermissionError as error:
            if error.errno != errno.EPERM:  # only a file's owner may keep its access time
                raise
            handle = os.open(path, flags)
        facts = os.fstat(handle)
    if not stat.S_ISREG(facts.st_mode):
        os.close(handle)
        raise Changed
    return handle, facts


def open_sibling(path: str) -> BinaryIO:
    """A further file of the same evidence, such as a later segment."""
    return io.BufferedReader(Watched(open_file(os.fsencode(path), follow=True)[0]))


def read(handle: int, count: int) -> bytes:
    with _noting():
        return os.read(handle, count)


class _noting:
    """Notes an OSError on its way out. A class, since every file passes through it twice."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, OSError):
            note(error)


class Watched(io.FileIO):
    """Takes over a file descriptor. Each read counts as progress, and a failed one is noted."""

    def __init__(self, handle: int, progress: Callable[[], None] = lambda: None) -> None:
        super().__init__(handle)
        self._progress = progress

    def readinto(self, buffer: "WriteableBuffer") -> int:
        self._progress()
        with _noting():
            return super().readinto(buffer)

    def readall(self) -> bytes:
        return io.RawIOBase.readall(self)  # through `read`, which FileIO's own would bypass

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return self.readall()
        buffer = bytearray(size)
        return bytes(memoryview(buffer)[: self.readinto(buffer)])
