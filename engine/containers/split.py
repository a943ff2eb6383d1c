"""Archives and disks that lie in several files. files/parts.py has their names."""

import bisect
import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import accumulate
from typing import BinaryIO

from facesieve.engine.container import (
    Container,
    Kind,
    Member,
    ends,
    identify,
    identify_stream,
    module_named,
    open_container,
)
from facesieve.engine.damage import describe, is_transient
from facesieve.engine.errors import MissingPart, Refused
from facesieve.engine.files import parts
from facesieve.engine.files.beside import Beside, Folder
from facesieve.engine.files.streams import random_access
from facesieve.export.errors import RunError

STRAY = "one part of a split archive, and another part is missing from its folder"
_CUT_UP = ("zip", "sevenzip", "rar", "cab", "tar", "compressed", "libarchive", "virtual")
# These modules have `takes(leader, name, beside)`, which says whether a leader reads a file.
_WITH_PARTS = ("zip", "rar", "virtual", "ad1", "embedded")


def open_whole(kind: Kind, stream: BinaryIO, path: str | None, beside: Beside) -> Container:
    """Opens a container, joined to its later pieces if it was cut up."""
    opening = partial(open_container, kind, stream, path, beside)
    if kind.module not in _CUT_UP or not beside.may_be_named:
        return opening()
    if kind.module == "zip" and not _starts_as_zip(stream) and parts.leaders(beside.name):
        return Unfinished(opening(), always=True)  # a last piece
    # Inside another container a name is costly to learn, so it is asked only of what is cut.
    is_asked = path or kind.module in ("zip", "sevenzip")
    if not is_asked or _is_whole(stream) or not next(parts.pieces_after(beside.name), None):
        return opening()
    later = _pieces(beside.name, beside)
    stream = joined([stream, *later], beside)
    with blaming(_lacking()):
        whole = Unfinished(open_container(kind, stream, None, beside))
    whole.joined = stream
    whole.other_bytes += sum(beside.size(name) or 0 for name in later)
    return whole


def leader_of(name: str, beside: Beside) -> str | None:
    """The file whose record lists this one's files. It must really read this one."""
    with closing(beside):
        for leader in parts.leaders(name) if beside.may_be_named else ():
            if beside.size(leader) is None:
                continue
            stream = joined([leader], beside)
            if not (kind := identify_stream(stream)):
                continue
            joins = ("zip", "sevenzip") if not isinstance(beside, Folder) else _CUT_UP
            if kind.module in joins and not _is_whole(stream) and name in _pieces(leader, beside):
                return leader
            if kind.module in _WITH_PARTS:
                module = module_named(kind.module)
                if module.takes(leader, name, beside):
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


class Wrapper(Container):
    """Another container, for a subclass to add to."""

    def __init__(self, inner: Container) -> None:
        self._inner = inner
        self.sequential, self.limited, self.format = inner.sequential, inner.limited, inner.format
        self.count, self.other_bytes, self.joined = inner.count, inner.other_bytes, inner.joined

    def members(self) -> Iterator[Member]:
        return self._inner.members()

    def open(self, key: str) -> BinaryIO:
        return self._inner.open(key)

    def verify(self, progress: Callable[[], None]) -> None:
        self._inner.verify(progress)

    def close(self) -> None:
        self._inner.close()


class Unfinished(Wrapper):
    """A container that may lack a later part, or with `always` is known to."""

    def __init__(self, inner: Container, always: bool = False) -> None:
        super().__init__(inner)
        self._always, self._missing = always, MissingPart(STRAY) if always else _lacking()

    def members(self) -> Iterator[Member]:
        with blaming(self._missing):
            yield from super().members()
        if self._always:
            raise self._missing


def _is_whole(stream: BinaryIO) -> bool:
    """True for a ZIP or a 7z archive that has its end."""
    stream.seek(0)
    if (head := stream.read(32)).startswith(b"7z"):
        end = 32 + int.from_bytes(head[12:20], "little") + int.from_bytes(head[20:28], "little")
        return end <= stream.seek(0, io.SEEK_END)
    return head.startswith((b"PK", b"MZ")) and identify(b"", ends(stream)[1]) == ("zip", "zip")


def _starts_as_zip(stream: BinaryIO) -> bool:
    stream.seek(0)
    return stream.read(2) in (b"PK", b"MZ")


def _lacking() -> MissingPart:
    return MissingPart("a later part is missing, or the archive is damaged")


def _pieces(first: str, beside: Beside) -> list[str]:
    """Numbered files that start alike are whole archives, and no pieces."""
    named = parts.present(parts.pieces_after(first), beside)
    return named if named and beside.start(named[0], 4) != beside.start(first, 4) else []
