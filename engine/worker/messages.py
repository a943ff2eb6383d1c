"""What the coordinator and a worker say to each other.

coordinator: Work      tasks to open
worker:      Opened    their records and hashes; containers' members
coordinator: Verdict   which of the media to decode (not duplicates, not known files)
worker:      Found     the faces
"""

import msgspec

from facesieve.engine.task import Finding, Outcome, Task


class _Message(msgspec.Struct, tag=True, array_like=True):
    pass


class Setup(_Message):
    recipe: bytes  # JSON, decoded only by a worker that meets a picture
    fps: float
    spill_folder: bytes
    saturated: bool = False  # every core has a worker
    carve: bool = True


class Work(_Message):
    tasks: list[tuple[int, Task]]  # each with its ticket


class Verdict(_Message):
    tickets: list[int]


class Idle(_Message):
    """The worker's share of the cores that no other worker is using."""

    cores: int


class Share(_Message):
    """Other workers have nothing to do, so half of the tasks that wait should be returned."""


class Opened(_Message):
    outcomes: list[tuple[int, Outcome]]


class Found(_Message):
    """Empty, it only shows that the worker is making progress."""

    findings: list[tuple[int, Finding]]


class Returned(_Message):
    """Tasks that would wait behind a long one, or that are shared."""

    tickets: list[int]
    is_held_up: bool


class Ready(_Message):
    """False while the detector loads: a crash then is no file's fault."""

    ready: bool


class Broken(_Message):
    reason: str


ToWorker = Setup | Work | Verdict | Idle | Share
ToCoordinator = Opened | Found | Returned | Ready | Broken
