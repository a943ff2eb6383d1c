"""An open container, and a place in its list of members. What it leaves unread is carved."""

import io
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO, NamedTuple

from facesieve.engine.container import Container, Kind, Member
from facesieve.engine.containers import carving, split
from facesieve.engine.containers.carving.ranges import RANGE_BYTES
from facesieve.engine.containers.recovered import Deleted
from facesieve.engine.damage import is_transient, problem
from facesieve.engine.errors import PastExpansion
from facesieve.engine.files import reads
from facesieve.engine.files.beside import Beside
from facesieve.engine.task import Area


class Spill(io.BufferedReader):
    """An unlinked temporary file, so that no copy of evidence outlives even a crash."""


class Carving(NamedTuple):
    """How a cursor carves."""

    progress: Callable[[], None]
    area: Area | None = None  # for a stream of no kind; all of it by default
    first: int = 0  # nothing starts before this


class Cursor:
    """It closes when the last user goes. With no `kind`, its members are only what is carved."""

    def __init__(
        self,
        kind: Kind | None,
        stream: BinaryIO,
        path: str | None,
        parent: "Cursor | None",
        carve: Carving | None = None,
        beside: Beside | None = None,
    ) -> None:
        resources = ExitStack()
        weakref.finalize(self, resources.close)
        self.stream = resources.enter_context(stream)
        self.size = stream.seek(0, io.SEEK_END)
        self._parent = parent
        # Whether another worker can reach a member without unpacking anything.
        self.in_place: bool = not isinstance(stream, io.BytesIO | Spill) and (
            parent is None or parent.in_place
        )
        carver = _Fallback(stream, carve, self.in_place) if carve else None
        self.container: Container
        if kind:
            beside = beside or Beside()
            resources.callback(beside.close)
            opening = partial(split.open_whole, kind, stream, path, beside)
            self.container = _or_unopened(opening) if carver else opening()
        else:
            assert carver is not None
            self.container = carver.carver(carver.carve.area, parent)
        resources.callback(self.container.close)
        self.size += self.container.other_bytes
        self.format = self.container.format or (kind.format if kind else None)
        self.in_place &= not self.container.sequential
        self.position = 0
        # It must not refer to the cursor, which would then close only when cycles are collected.
        self._members = _members(self.container, carver if kind and kind.module else None)

    def next(self) -> Member | None:
        self.position += 1
        return next(self._members, None)

    def open(self, key: str) -> BinaryIO:
        if key.startswith(carving.KEY):
            return carving.open_carved(self.stream, key)
        return self.container.open(key)


class _Fallback(NamedTuple):
    stream: BinaryIO
    carve: Carving
    in_place: bool

    def carver(self, area: Area | None, parent: Cursor | None = None) -> carving.Carver:
        size = area.size if area else self.stream.seek(0, io.SEEK_END)
        shared = self.in_place and size > (RANGE_BYTES if area else carving.CUT_ABOVE)
        carver = carving.Carver(self.stream, area, self.carve.progress, shared, self.carve.first)
        if area and area.recovered and parent:
            carver.is_known = Deleted(self.stream, area.recovered, parent.open).hold
        return carver


class _Unopened(Container):
    def __init__(self, error: Exception) -> None:
        self._error = error

    def members(self) -> Iterator[Member]:
        raise self._error

    def open(self, key: str) -> BinaryIO:
        raise self._error


def _or_unopened(opening: Callable[[], Container]) -> Container:
    try:
        return opening()
    except Exception as error:
        if not _is_worth_carving(error):
            raise
        return _Unopened(error.with_traceback(None))


def _members(container: Container, fallback: _Fallback | None) -> Iterator[Member]:
    """A container that gives nothing is carved whole. Its error stands all the same."""
    if fallback is None:
        yield from container.members()
        return
    is_empty = True
    try:
        for member in container.members():
            is_empty = False
            yield member
    except Exception as error:
        if _is_worth_carving(error):
            yield from fallback.carver(None).members() if is_empty else _unread(container, fallback)
        raise
    yield from _unread(container, fallback)


def _unread(container: Container, fallback: _Fallback) -> Iterator[Member]:
    def is_known(find: carving.Find) -> bool:
        with carving.open_carved(fallback.stream, find.key) as content:
            return container.has_given(find.start, content)

    if (area := container.unread()).stretches:
        # Other workers could not ask the container what it has given.
        is_asked = type(container).has_given is not Container.has_given
        carver = fallback._replace(in_place=fallback.in_place and not is_asked).carver(area)
        carver.is_known = is_known
        yield from carver.members()


def _is_worth_carving(error: Exception) -> bool:
    reads.check()
    is_refused = problem(error).status == "refused"
    return not isinstance(error, PastExpansion) and (is_refused or not is_transient(error))
