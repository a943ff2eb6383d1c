"""Archives and disks that lie in several files. files/parts.py has their names."""

import bisect
import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from itertools import accumulate, takewhile
from typing import BinaryIO

from facesieve.engine.container import HEAD_BYTES, Container, Kind, Member, identify, open_container
from facesieve.engine.damage import describe, is_transient
from facesieve.engine.errors import MissingPart, Refused
from facesieve.engine.files import parts
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.streams import random_access
from facesieve.export.errors import RunError

STRAY = "one part of a split archive, and another part is missing from its folder"
_CUT_UP = ("zip", "sevenzip", "rar", "cab", "tar", "compressed", "libarchive", "virtual")
_WITH_PARTS = ("zip", "rar", "virtual", "ad1")  # these modules have `parts_of`


def open_whole(kind: Kind, stream: BinaryIO, path: str | None, beside: Beside) -> Container:
    """Opens a container, joined to its later pieces if it was cut up."""
    if kind.module == "zip" and parts.leaders(beside.name) and not _starts_as_zip(stream):
        return Unfinished(open_container(kind, stream, path, beside), always=True)  # a last piece
    if kind.module not in _CUT_UP or not next(parts.pieces_after(beside.name), None):
        return open_container(kind, stream, path, beside)
    later = _pieces(beside.name, beside)
    lacking = _lacking()
    with blaming(lacking):
        whole = Unfinished(open_container(kind, joined([stream, *later], beside), None, beside))
    whole.other_bytes += sum(beside.size(name) or 0 for name in later)
    return whole


def leader_of(beside: Beside) -> str | None:
    """The file whose record lists this one's files. It must really read this one."""
    with closing(beside):
        for leader in parts.leaders(beside.name):
            if beside.size(leader) is None or not (
                kind := identify(*beside.ends(leader, HEAD_BYTES))
            ):
                continue
            if kind.module in _CUT_UP and beside.name in _pieces(leader, beside):
                return leader
            if kind.module in _WITH_PARTS:
                module = import_module(f"{__package__}.{kind.module}")
                if beside.name in module.parts_of(leader, beside):
                    return leader
    return None


def joined(files: list[BinaryIO | str], beside: Beside) -> BinaryIO:
    """Streams, and files beside them, end to end."""
    starts = list(accumulate((size_of(file, beside) for file in files), initial=0))

    def read_at(offset: int, count: int) -> bytes:
        number = bisect.bisect_right(starts, offset) - 1
        count, offset = min(count, starts[number + 1] - offset), offset - starts[number]
        if isinstance(file := files[number], str):
            return beside.read_at(file, offset, count)
        file.seek(offset)
        return file.read(count)

    return random_access(read_at, starts[-1])


def size_of(file: BinaryIO | str, beside: Beside) -> int:
    return beside.size(file) or 0 if isinstance(file, str) else file.seek(0, io.SEEK_END)


@contextmanager
def blaming(missing: MissingPart | None) -> Iterator[None]:
    """Where a part may be missing, damage is put down to that, so a resumed case tries again."""
    try:
        yield
    except (Refused, RunError):
        raise
    except Exception as error:
        if not missing or is_transient(error):
            raise
        raise MissingPart(f"{missing} ({describe(error)})") from error


class Unfinished(Container):
    """A container that may lack a later part, or with `always` is known to."""

    def __init__(self, inner: Container, always: bool = False) -> None:
        self._inner, self._always = inner, always
        self._missing = MissingPart(STRAY) if always else _lacking()
        self.sequential, self.limited, self.format = inner.sequential, inner.limited, inner.format
        self.count, self.other_bytes = inner.count, inner.other_bytes

    def members(self) -> Iterator[Member]:
        with blaming(self._missing):
            yield from self._inner.members()
        if self._always:
            raise self._missing

    def open(self, key: str) -> BinaryIO:
        return self._inner.open(key)

    def verify(self, progress: Callable[[], None]) -> None:
        self._inner.verify(progress)

    def close(self) -> None:
        self._inner.close()


def _starts_as_zip(stream: BinaryIO) -> bool:
    stream.seek(0)
    return stream.read(2) in (b"PK", b"MZ")


def _lacking() -> MissingPart:
    return MissingPart("a later part is missing, or the archive is damaged")


def _pieces(first: str, beside: Beside) -> list[str]:
    """A numbered file that starts as the first does is a whole archive, and no piece."""
    if not (named := parts.present(parts.pieces_after(first), beside)):
        return []
    start = beside.ends(first, 4)[0]
    return list(takewhile(lambda name: beside.ends(name, 4)[0] != start, named))
