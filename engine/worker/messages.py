"""What the coordinator and a worker say to each other.

    coordinator: Work      tasks to open
    worker:      Opened    their records and hashes; containers' members
    coordinator: Verdict   which of the media to decode (not duplicates, not known files)
    worker:      Found     the faces

On the wire each message is a length, then MessagePack.
"""

from datetime import datetime
from enum import IntEnum
from typing import IO

import msgspec

from facesieve.engine.record import Face
from facesieve.engine.record import Record, Status, new_record

GREETING = b"facesieve worker\n"  # a worker's first words: whatever came before is not ours


class Action(IntEnum):
    SCAN = 0
    LIST = 1  # a container's next members
    HASH = 2  # a large container, while other workers scan its members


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

    def record(self, status: Status, error: str | None = None) -> Record:
        record = new_record(self.path, self.locator, status, error)
        record.size, record.deleted = self.size, self.deleted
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


class _Message(msgspec.Struct, tag=True, array_like=True):
    pass


class Setup(_Message):
    recipe: bytes  # JSON, decoded only by a worker that meets a picture
    fps: float
    spill_folder: bytes
    saturated: bool = False  # every core has a worker


class Work(_Message):
    tasks: list[tuple[int, Task]]  # each with its ticket


class Verdict(_Message):
    tickets: list[int]


class Opened(_Message):
    outcomes: list[tuple[int, Outcome]]


class Found(_Message):
    """Empty, it only shows that the worker is making progress."""

    findings: list[tuple[int, Finding]]


class Returned(_Message):
    """Tasks that would wait behind a long one."""

    tickets: list[int]


class Ready(_Message):
    """False while the detector loads: a crash then is no file's fault."""

    ready: bool


class Broken(_Message):
    reason: str


Order = Setup | Work | Verdict
Reply = Opened | Found | Returned | Ready | Broken


def send(pipe: IO[bytes], message: msgspec.Struct) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(8))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """The next message's body, or None once the other side has gone."""
    prefix = pipe.read(8)
    body = pipe.read(size := int.from_bytes(prefix)) if len(prefix) == 8 else b""
    return body if body and len(body) == size else None
