"""Reaching a file's bytes through the containers around it."""

import io
import math
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import BinaryIO, Self, cast

from msgspec.structs import replace

from facesieve.engine import locator
from facesieve.engine.container import SMALL_BYTES, Member, identify_stream
from facesieve.engine.containers import among, carving
from facesieve.engine.containers.cursor import Carving, Cursor, Spill
from facesieve.engine.damage import Surviving
from facesieve.engine.errors import Changed, EvidenceError, PastExpansion, ReadError
from facesieve.engine.files import reads
from facesieve.engine.files.beside import Beside, Folder
from facesieve.engine.files.paths import system_path
from facesieve.engine.files.stamps import stamp_of
from facesieve.engine.files.streams import read_some, take, window
from facesieve.engine.task import Area, Task
from facesieve.export.errors import FacesieveError, RunError

_KEPT_OPEN = 8
_MOST_INFLATION = 1100  # of the members that are read as parts of others
_PIECE = 1 << 20


class Opener:
    """Keeps the last few containers open. For one thread."""

    def __init__(
        self,
        spill_folder: str | None = None,
        progress: Callable[[], None] = lambda: None,
        carves: bool = True,
    ) -> None:
        self.progress, self.carves = progress, carves
        self._spill_folder = spill_folder
        # By locator, stamp, whether it is for listing, and whether it is of an area.
        self._cursors: dict[tuple[str, str | None, bool, bool], Cursor] = {}
        self._siblings: dict[tuple[str, str | None], among.Siblings] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._cursors.clear()
        self._siblings.clear()

    @contextmanager
    def checked(self) -> Iterator[None]:
        """As `reads.checked`. A container that met a failed read may remember it, so it goes."""
        try:
            with reads.checked():
                yield
        except ReadError:
            self.close()
            raise

    def reopen(self, where: str) -> BinaryIO:
        """The bytes at a record's locator, seekable. Close the stream before opening another."""
        path, keys = locator.split(where)
        task = Task(b"", where, os.fsencode(system_path(path)), keys=tuple(keys), follow=True)
        for around in locator.containers(where):  # so that those inside them go first
            self._recall(Task(b"", around), listing=False)
        try:
            if cursor := self._recall(task, listing=False):  # its members came just before it
                return window(cursor.stream, 0, cursor.stream.seek(0, io.SEEK_END))
            return self.seekable(task)[0]
        except FacesieveError:
            raise
        except Exception as error:
            raise EvidenceError(f"cannot read the file again: {error}") from error

    def is_in_place(self, where: str) -> bool:
        """Whether the member just reopened, and so its siblings, needed no unpacking to reach."""
        keys = ((where.rpartition("#")[0], None, False, is_bare) for is_bare in (False, True))
        return any(cursor.in_place for cursor in map(self._cursors.get, keys) if cursor)

    def watched(self, handle: int) -> BinaryIO:
        """Takes over a file descriptor. Each read counts as progress."""
        return io.BufferedReader(reads.Watched(handle, self.progress))

    def member(self, task: Task) -> tuple[BinaryIO, bool, Cursor]:
        """A member's stream, whether it can be read in place, and its container."""
        parent, key = _container_of(task), task.keys[-1]
        if key.startswith(carving.KEY):
            cursor = self._holding(parent)
        else:
            cursor = self._reaching(parent, key)
        stream = cursor.open(key)
        return stream, stream.seekable() and not cursor.container.sequential, cursor

    def listing(self, task: Task) -> Cursor:
        """The container of a LIST task, just past the members that were already given."""
        cursor = self._recall(task, listing=True)
        if cursor is None or cursor.position > task.listed:
            cursor = self.cursor(task, listing=True)
        while cursor.position < task.listed and cursor.next():
            self.progress()
        return cursor

    def cursor(self, task: Task, listing: bool) -> Cursor:
        stream, parent = self.seekable(task)
        kind = None if task.area else identify_stream(stream)
        if kind is None and not self.carves:
            stream.close()
            raise Changed
        cursor = Cursor(
            kind, stream, disk_path(task), parent, self.carving(task.area), self.beside(task)
        )
        self.keep(task, cursor, listing)
        return cursor

    def beside(self, task: Task) -> Beside:
        """The files in the same folder, on disk or in the same container."""
        if path := disk_path(task):
            return Folder(path)
        if not task.keys or task.keys[-1].startswith(carving.KEY):
            return Beside()
        opener, parent = weakref.proxy(self), _container_of(task)  # cursors must not keep it
        held: list[Cursor | None] = []

        def reach(key: str, seekable: bool) -> BinaryIO:
            sibling = replace(parent, locator=locator.inside(parent.locator, key))
            sibling.keys = (*parent.keys, key)
            stream, *_, cursor = (opener.seekable if seekable else opener.member)(sibling)
            held.extend([cursor] * (cursor not in held))
            return cast(BinaryIO, stream)

        return among.Among(task.keys[-1], task.path, lambda: opener._siblings_in(parent), reach)

    def carving(self, area: Area | None = None, first: int = 0) -> Carving | None:
        return Carving(self.progress, area, first) if self.carves else None

    def keep(self, task: Task, cursor: Cursor, listing: bool) -> None:
        """Listing and opening share a container, unless each would move the other's place."""
        for use in {listing} if cursor.container.sequential else {True, False}:
            self._cursors[task.locator, task.stamp, use, bool(task.area)] = cursor
        self._forget_oldest()

    def pieces(self, stream: BinaryIO, allowance: int | None = None) -> Iterator[bytes]:
        total = 0
        while piece := read_some(stream, _PIECE):
            total += len(piece)
            if allowance is not None and total > allowance:
                raise PastExpansion
            self.progress()
            yield piece

    def spill(self, pieces: Iterable[bytes], start: int = 0) -> BinaryIO:
        """The pieces lie from `start` on. What comes before that must never be read."""
        with self._writing():
            file = tempfile.TemporaryFile(buffering=0, dir=self._spill_folder)  # noqa: SIM115
        with file:
            file.seek(start)
            for piece in pieces:
                left = memoryview(piece)
                with self._writing():
                    while left:
                        left = left[file.write(left) :]
            file.seek(0)
            return Spill(reads.Watched(os.dup(file.fileno()), self.progress))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            folder = self._spill_folder or "the temporary folder"
            raise RunError(f"cannot unpack a large file in {folder}: {error.strerror}") from error

    def _siblings_in(self, container: Task) -> among.Siblings:
        if (key := (container.locator, container.stamp)) not in self._siblings:
            stream, parent = self.seekable(container)
            if not (kind := identify_stream(stream)):
                stream.close()
                return {}
            cursor = Cursor(
                kind, stream, disk_path(container), parent, None, self.beside(container)
            )
            most = _MOST_INFLATION * cursor.size if cursor.container.limited else math.inf
            found = among.siblings(self._surviving_members(cursor), most)
            self._siblings = dict([*self._siblings.items()][-_KEPT_OPEN:]) | {key: found}
        return self._siblings[key]

    def _surviving_members(self, cursor: Cursor) -> Iterator[Member]:
        """The container's own record tells of its damage."""
        with suppress(EvidenceError):
            while member := cursor.next():
                self.progress()
                yield member
        reads.check()

    def _recall(self, task: Task, listing: bool) -> Cursor | None:
        key = task.locator, task.stamp, listing, bool(task.area)
        if (cursor := self._cursors.pop(key, None)) is not None:
            self._cursors[key] = cursor
        return cursor

    def _reaching(self, container: Task, key: str) -> Cursor:
        cursor = self._recall(container, listing=False)
        if cursor is None or (cursor.container.sequential and not self._advance(cursor, key)):
            cursor = self.cursor(container, listing=False)
            if cursor.container.sequential and not self._advance(cursor, key):
                raise EvidenceError("the member is no longer in its container")
        return cursor

    def _holding(self, file: Task) -> Cursor:
        """A carved member needs only the bytes around it, whatever they are."""
        bare = replace(file, area=Area([]))
        for task in (file, bare):
            if (cursor := self._recall(task, listing=False)) and not cursor.container.sequential:
                return cursor
        stream, parent = self.seekable(file)
        cursor = Cursor(None, stream, None, parent, Carving(self.progress))
        self._cursors[file.locator, file.stamp, False, True] = cursor
        self._forget_oldest()
        return cursor

    def _forget_oldest(self) -> None:
        while len(self._cursors) > _KEPT_OPEN:
            del self._cursors[next(iter(self._cursors))]

    def _advance(self, cursor: Cursor, key: str) -> bool:
        while member := cursor.next():
            self.progress()
            if member.key == key:
                return True
        return False

    def seekable(self, task: Task) -> tuple[BinaryIO, Cursor | None]:
        """A file's stream, and the container that keeps it readable."""
        if not task.keys:
            if task.content is not None:
                return io.BytesIO(task.content), None
            handle, facts = reads.open_file(task.origin, task.follow)
            if task.stamp not in (None, stamp_of(task.origin, facts)):
                os.close(handle)
                raise Changed
            return self.watched(handle), None
        stream, in_place, parent = self.member(task)
        if in_place:
            return stream, parent
        with stream:
            pieces = Surviving(self.pieces(stream, task.allowance))
            first = take(pieces, SMALL_BYTES)
            whole = len(first) <= SMALL_BYTES
            return io.BytesIO(first) if whole else self.spill(chain([first], pieces)), None


def _container_of(task: Task) -> Task:
    """It keeps the member's path, which holds its own."""
    parent = Task(task.path, task.locator.rpartition("#")[0], task.origin, task.content)
    parent.keys, parent.follow, parent.stamp = task.keys[:-1], task.follow, task.stamp
    return parent


def disk_path(task: Task) -> str | None:
    return os.fsdecode(task.origin) if task.origin and not task.keys else None
