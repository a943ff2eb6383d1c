"""A file on its way to its record: what is to be done with it, and what came of that.

Builds of different releases exchange `Task` and `Page` in `facesieve regress --against`. They are
encoded by position, so add fields only at the end.
"""

from collections.abc import Iterable
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

import msgspec

from facesieve.engine.record import Face, Record, Status, new_record


class Action(IntEnum):
    SCAN = 0
    LIST = 1  # a container's next members
    HASH = 2  # a large container or video, while other workers scan what it holds
    PART = 3  # of a long video


Extent = tuple[int, int]  # where some bytes start, and where they end


class Stretch(msgspec.Struct, array_like=True, gc=False):
    """Extents that are read end to end. Files that start from `begin` to `end` are carved."""

    extents: list[Extent]
    begin: int
    end: int


class Recovered(msgspec.Struct, array_like=True, gc=False):
    """A part of a deleted file, which has a record of its own."""

    start: int
    end: int
    key: str
    size: int  # of the whole file
    is_first: bool


class Area(msgspec.Struct, array_like=True, gc=False):
    """What is to be carved in a stream."""

    stretches: list[Stretch]
    recovered: list[Recovered] = []

    @property
    def size(self) -> int:
        return sum(stretch.end - stretch.begin for stretch in self.stretches)

    @classmethod
    def of(cls, extents: Iterable[Extent], size: int | None = None) -> "Area":
        """Each extent by itself. A file may run on to `size`."""
        return cls([Stretch([(a, size or b)], 0, b - a) for a, b in extents if a < b])


class Part(msgspec.Struct, array_like=True, gc=False):
    """A share of a video that is decoded alone. Only the file and the sampling rate decide it."""

    format: str
    track: int
    start_s: float
    end_s: float | None  # None at the track's end
    plan: bytes  # what to decode, which only media/video.py reads
    samples: int | None = None  # unknown where the whole track must be decoded


class Finding(msgspec.Struct, array_like=True, gc=False):
    """What decoding found, or why a task came to nothing."""

    status: Status
    error: str | None = None
    retry: bool = False  # the cause may pass
    width: int | None = None
    height: int | None = None
    faces: list[Face] = []
    frames: int = 0
    smallest_face: float | None = None
    thumbnails: list[Extent] = []  # where a JPEG's header holds other pictures than itself
    undecoded_from: int | None = None  # the bytes from here on may hold other files
    parts: list[Part] = []  # of a long video: nothing was decoded, and each needs a task


class Task(msgspec.Struct, array_like=True, gc=False):
    """One file, and how to reach it: from `origin` or `content`, then through `keys`."""

    path: bytes  # as the record shows it
    locator: str
    origin: bytes = b""  # a file on disk
    content: bytes | None = None
    keys: tuple[str, ...] = ()
    follow: bool = False  # the user named `origin`, so it may be a link
    stamp: str | None = None  # changes when the file on disk does
    size: int | None = None
    modified: datetime | None = None
    created: datetime | None = None
    deleted: bool = False
    damage: Finding | None = None  # why `content` is incomplete
    shape: tuple[int, int] | None = None  # `content` is RGB pixels of this height and width
    depth: int = 0  # containers around the file
    inflation: float = 1.0  # how many times those containers expanded
    allowance: int | None = None  # the most bytes that the file may turn out to hold
    action: Action = Action.SCAN
    listed: int = 0  # for LIST: members given so far, and their bytes
    expanded: int = 0
    carved: bool = False  # it, or a container around it
    searched: bool = False  # its bytes were searched along with those around it
    area: Area | None = None  # only this is carved: the task is of no whole file
    part: Part | None = None

    def record(self, status: Status, error: str | None = None) -> Record:
        record = new_record(self.path, self.locator, status, error)
        record.size, record.deleted, record.carved = self.size, self.deleted, self.carved
        record.modified, record.created = self.modified, self.created
        return record


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A file that was met: a task to run or, if there is nothing to open, its record."""

    task: Task | None = None
    record: Record | None = None
    retry: bool = False


class Page(msgspec.Struct, array_like=True):
    """Some of a container's members."""

    entries: list[Entry]
    listed: int
    expanded: int
    expected: int  # a guess at the number of members in all
    more: bool = False


class Outcome(msgspec.Struct, array_like=True, gc=False):
    record: Record | None = None
    stamp: str | None = None
    wants_verdict: bool = False
    page: Page | None = None
    problem: Finding | None = None
    appended_at: int | None = None  # where the first file after a picture starts
    unhashed: bool = False  # a large video, which needs a task to hash it


class CaseRow(NamedTuple):
    """A finished record, with what a case needs in order to resume."""

    record: Record
    stamp: str | None
    retry: bool  # it, or something inside it, failed for a transient cause
    position: tuple[int, ...] = ()  # within its file on disk: its number in each container, from 1
    members: int | None = 0  # None if a transient error may have hidden some
