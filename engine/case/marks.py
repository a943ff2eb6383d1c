"""An examiner's marks, and what they are attached to.

Row numbers, members' keys and faces' numbers all change when a scan is resumed. So a mark names
its file by place, name and content, and its face by frame and box.
"""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from facesieve.engine.record import Face, Record

State = Literal["relevant", "dismissed", "unmarked"]
STATES: tuple[State, ...] = ("relevant", "dismissed", "unmarked")


class Spot(msgspec.Struct, frozen=True, gc=False):
    """Where a face is in its file."""

    track: int
    frame: int
    box: tuple[float, float, float, float]


class Mark(msgspec.Struct, gc=False):
    """The latest decision about one file, or one face. "unmarked" takes an earlier one back."""

    file: str  # see `file_id`
    face: Spot | None  # None for the whole file
    mark: State
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    path: str | None = None  # these two are for people to read
    sha256: str | None = None


def case_id(manifest: dict[str, Any]) -> str:
    """Resuming, upgrading, moving or copying a case does not change it."""
    first = manifest["runs"][0]
    return _digest(first["started"], first["evidence"])


def spot_of(face: Face) -> Spot:
    return Spot(max(face.track, 0), face.frame, face.box)


class Marks:
    """A case's marks, to look records up in."""

    def __init__(self, case_id: str, marks: Iterable[Mark]) -> None:
        self.case_id = case_id
        self._files: dict[str, dict[Spot | None, Mark]] = {}
        for mark in marks:
            self._files.setdefault(mark.file, {})[mark.face] = mark

    def __iter__(self) -> Iterator[Mark]:
        return (mark for marks in self._files.values() for mark in marks.values())

    def file_id(self, record: Record) -> str:
        """Members go by name, since one that is inserted moves the keys of those after it."""
        on_disk, *keys = record.locator.split("#")
        name = record.path.partition("!/")[2] if keys else ""
        content = record.sha256 or (record.locator, record.size, record.modified)
        return _digest(self.case_id, on_disk, name, content)

    def on(self, record: Record) -> dict[Spot | None, Mark]:
        return self._files.get(self.file_id(record), {}) if self._files else {}

    def state(self, record: Record) -> State:
        """One relevant face makes a file relevant. It takes all of its faces to dismiss it."""
        states = {spot: mark.mark for spot, mark in self.on(record).items()}
        if "relevant" in states.values():
            return "relevant"
        faces = {states.get(spot_of(face)) for face in record.faces} if states else None
        is_dismissed = states.get(None) == "dismissed" or faces == {"dismissed"}
        return "dismissed" if is_dismissed else "unmarked"


def _digest(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:20]
