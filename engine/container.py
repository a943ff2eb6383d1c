"""Containers: files that hold other files.

A kind of container is one module in containers/, named in `MODULES`, with two functions:

    def sniff(head: bytes, tail: bytes) -> str | None
    def open_container(format: str, stream: BinaryIO, path: str | None) -> Container

`sniff` sees every file that is not media, so it is quick and its module imports nothing heavy.
It gets the first `HEAD_BYTES` and the last `TAIL_BYTES` (no tail for a large compressed member).
`stream` is seekable, at its start, and closed by the caller. `path` is given for a file on disk.
A kind that may need other files, such as later parts, has this in place of `open_container`:

    def open_among(format: str, stream: BinaryIO, beside: Beside) -> Container

Both `open_container` and a container's methods raise the errors in errors.py; any other
exception is reported as damage. A container that raises before it gives a member is carved.
"""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import BinaryIO, NamedTuple, cast

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import reads
from facesieve.engine.files.beside import Beside
from facesieve.engine.task import Area

MODULES = (
    "virtual",
    "archives.tar",
    "archives.compressed",
    "archives.sevenzip",
    "archives.rar",
    "archives.cab",
    "archives.xar",
    "archives.libarchive",
    "documents.sqlite",
    "documents.office",
    "documents.pst",
    "documents.mail",
    "documents.pdf",
    "documents.rtf",
    "documents.sound",
    "aff4",
    "archives.ad1",
    "refused",
    "disk",
    "archives.zip",
)  # in order
# Where nothing is sniffed, these may look further: `probe(stream, head) -> str | None`.
_PROBING = ("archives.embedded", "disk")
HEAD_BYTES = 68 * 1024
TAIL_BYTES = 1024
SMALL_BYTES = 16 << 20  # files up to this size are read whole; larger ones are streamed
LINK = "a symbolic link, not followed"


@dataclass(slots=True)
class Member:
    """One file in a container."""

    key: str  # unique in the container and the same on every run: an index, offset or inode
    name: str  # with "/" between folders, undecodable bytes as surrogates; never used as a path
    size: int | None = None
    modified: datetime | None = None
    created: datetime | None = None
    deleted: bool = False
    # Where one of these is set the member is never opened: it only gets its record.
    problem: EvidenceError | None = None  # `refused` or `failed`
    skipped: str | None = None  # why there is nothing to scan: a link
    carved: bool = False  # found by its content alone
    # It is no file, but this part of what `open` gives, and is carved even if it has a `problem`.
    area: Area | None = None


class Container(ABC):
    """An open container, used by one thread. Each worker opens its own."""

    # True if members can only be read in order. `open` is then called only for the member that
    # `members` has just yielded. Otherwise it is called at any time, even with no listing.
    sequential = False
    # False where the limit on expansion makes no sense, as in a sparse or split disk image.
    limited = True
    # The record's format, where opening tells more than sniffing did.
    format: str | None = None
    # About how many members there are, where that is known at once. For the progress bar.
    count: int | None = None
    # The size of the other files that it is read from, which counts for the limit on expansion.
    other_bytes = 0
    # Its parts end to end, if it is sequential and reads them so. That tells how far it has come.
    joined: BinaryIO | None = None

    @abstractmethod
    def members(self) -> Iterator[Member]:
        """Every file, in the same order each time. An error part-way makes the record `partial`."""

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """A member's bytes. A seekable stream is read in place; any other may be spilled."""

    def unread(self) -> Area:
        """The parts of its own stream that no member covers, once `members` has ended."""
        return Area([])

    def has_given(self, start: int, content: BinaryIO) -> bool:
        """Whether a file that was carved at `start`, in `unread`, is to get no record."""
        return False

    def verify(self, progress: Callable[[], None]) -> None:  # noqa: B027
        """Check the parts that no member covers. An EvidenceError makes the record `partial`.

        It may read everything, so it is called once, by the task that hashes the container.
        """

    def close(self) -> None:  # noqa: B027
        """Release what the container holds, apart from its stream."""


class Kind(NamedTuple):
    """What a file is, by its content."""

    format: str
    module: str | None = None  # of a container; None for a picture or a video


def ends(stream: BinaryIO) -> tuple[bytes, bytes]:
    """The head and the tail of a seekable stream, for sniffing."""
    try:
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - TAIL_BYTES))
        tail = stream.read(TAIL_BYTES)
    except EvidenceError:  # cut short
        tail = b""
    stream.seek(0)
    return stream.read(HEAD_BYTES), tail


def identify(head: bytes, tail: bytes) -> Kind | None:
    """Media is looked for first, then each kind of container, then video with no proper start."""
    if format := medium.sniff(head):
        return Kind(format)
    for name, module in _modules().items():
        if format := module.sniff(head, tail):
            return Kind(format, name)
    return Kind(format) if (format := medium.sniff_fragment(head)) else None


def identify_stream(stream: BinaryIO, known: tuple[bytes, bytes] | None = None) -> Kind | None:
    """As `identify`, with a look inside if the ends tell nothing. `known` are the ends."""
    head, tail = known or ends(stream)
    if kind := identify(head, tail):
        return kind
    for name in _last_names(_PROBING):
        try:
            if format := module_named(name).probe(stream, head):
                return Kind(format, name)
        except EvidenceError:  # hashing will meet the damage too
            reads.check()
    return None


def open_container(
    kind: Kind, stream: BinaryIO, path: str | None, beside: Beside | None = None
) -> Container:
    """A picture's members are the files that follow its end."""
    stream.seek(0)
    module = module_named(kind.module or "appended")
    if hasattr(module, "open_among"):
        return cast(Container, module.open_among(kind.format, stream, beside or Beside()))
    return cast(Container, module.open_container(kind.format, stream, path))


def utc_time(seconds: float | None) -> datetime | None:
    """A Unix time from evidence, which may be absent or absurd."""
    try:
        return datetime.fromtimestamp(seconds, UTC) if seconds else None
    except (OverflowError, OSError, ValueError):
        return None


@cache
def _modules() -> dict[str, ModuleType]:
    return {name: module_named(name) for name in _last_names(MODULES)}


@cache
def module_named(name: str) -> ModuleType:
    """By the last part of its name, as a `Kind` has it."""
    path = _last_names((*MODULES, *_PROBING)).get(name, name)
    return import_module(f"facesieve.engine.containers.{path}")


def _last_names(paths: tuple[str, ...]) -> dict[str, str]:
    return {path.rpartition(".")[2]: path for path in paths}
