"""A worker's first stage: open a file, hash it, and tell what it is."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO, cast

from msgspec.structs import replace

from facesieve.engine.container import (
    HEAD_BYTES,
    SMALL_BYTES,
    TAIL_BYTES,
    Kind,
    ends,
    identify_stream,
    utc_time,
)
from facesieve.engine.containers import appended, carving, refused, split
from facesieve.engine.containers.carving import around
from facesieve.engine.containers.carving.search import MARGIN, starts_in
from facesieve.engine.containers.cursor import Cursor
from facesieve.engine.containers.opener import Opener, disk_path
from facesieve.engine.damage import Surviving, problem
from facesieve.engine.errors import Changed, EvidenceError, Refused
from facesieve.engine.files import parts, reads, segments
from facesieve.engine.files.hashes import Hashes
from facesieve.engine.files.paths import system_path
from facesieve.engine.files.randomness import looks_encrypted
from facesieve.engine.files.stamps import stamp_of
from facesieve.engine.files.streams import take, window
from facesieve.engine.media.limits import MAX_STILL_BYTES, read_whole
from facesieve.engine.medium import VIDEO_FORMATS
from facesieve.engine.record import Status, readable
from facesieve.engine.task import Action, Finding, Outcome, Page, Task
from facesieve.engine.worker.list_members import MAX_DEPTH, next_page

_SEARCHED_AT_ONCE = 1 << 16
# How a wiped disk and an Apple disk image's first chunk begin. Only their ends say what they are.
_TOLD_BY_ITS_END = (bytes(440), b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda", b"bvx")


class Reading:
    """One task's outcome. Media keep their `content` for decoding, until `close`."""

    def __init__(
        self, task: Task, opener: Opener, before_long_work: Callable[[], None] = lambda: None
    ) -> None:
        self.task, self._opener, self._before_long_work = task, opener, before_long_work
        self.record = task.record("not_media")
        self.outcome = Outcome(self.record, task.stamp)
        self.content: bytes | BinaryIO | None = None
        self.is_shared = False  # other workers can reach its bytes without unpacking anything
        self._kind: Kind | None = None  # of a container
        self._leader: str | None = None  # the file that this one is read as a part of
        self._parent: Cursor | None = None  # keeps `content` readable
        self._lookout: carving.Lookout | None = None  # of a large file of no kind
        try:
            with opener.checked():
                self._run()
        except Exception as error:
            self.outcome.problem, self.outcome.wants_verdict = problem(error), False
        page, stop = self.outcome.page, self.outcome.problem
        if page and page.listed and stop and stop.status == "failed" and self._is_container():
            stop.status = "partial"
        if not self.outcome.wants_verdict:
            self.close()

    def close(self) -> None:
        if self.content is not None and not isinstance(self.content, bytes):
            self.content.close()
        self.content = self._parent = None

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Around any use of `content`: ends with an error if it was not what was hashed."""
        with self._opener.checked():
            yield
        self._check_unchanged()

    def _is_container(self) -> bool:
        return bool(self._kind) or not self.record.format or self.task.action == Action.LIST

    def _is_to_carve(self) -> bool:
        is_unknown = not (self.record.format or self._leader)
        return self._opener.carves and is_unknown and self.task.action == Action.SCAN

    def _is_in_place(self) -> bool:
        return self._parent is None or self._parent.in_place

    def _check_unchanged(self) -> None:
        """A large file is read twice, and the hashes must be those of what was decoded."""
        streamed = self.task.origin and not isinstance(self.content, bytes)
        if streamed and stamp_of(self.task.origin) != self.task.stamp:
            raise Changed

    def _run(self) -> None:
        task = self.task
        if task.action == Action.LIST:
            self.outcome.record = None
            self._before_long_work()
            self._list(self._opener.listing(task))
        elif task.part:
            self.content, self._parent = self._opener.seekable(task)
            self.record.format, self.outcome.wants_verdict = task.part.format, True
        elif task.area:
            self._before_long_work()
            self.outcome.problem = task.damage
            self._list(self._opener.cursor(task, listing=True))
        elif task.shape:
            self.record.format, self.record.size = "array", None
            self.content, self.outcome.wants_verdict = task.content, True
        else:
            if task.keys:
                self._read_member()
            elif task.content is not None:
                self._read_whole(task.content, task.damage)
            else:
                self._read_file()
            self._conclude()

    def _read_file(self) -> None:
        task, record = self.task, self.record
        handle, facts = reads.open_file(task.origin, task.follow)
        task.stamp = self.outcome.stamp = stamp_of(task.origin, facts)
        task.size = record.size = facts.st_size
        self.is_shared = True
        record.modified = utc_time(facts.st_mtime)
        record.created = utc_time(getattr(facts, "st_birthtime", None))
        if facts.st_size > SMALL_BYTES:
            self._read_in_place(self._opener.watched(handle))
            return
        try:
            content = reads.read(handle, facts.st_size + 1)
            if len(content) != facts.st_size:  # a short read, or a file that misstates its size
                content += take(iter(lambda: reads.read(handle, 1 << 20), b""), SMALL_BYTES)
        finally:
            os.close(handle)
        if len(content) > SMALL_BYTES:
            raise Changed
        self._read_whole(content, None)

    def _read_member(self) -> None:
        stream, in_place, self._parent = self._opener.member(self.task)
        self.is_shared = in_place and self._is_in_place()
        if in_place and (self.task.size or 0) > SMALL_BYTES:
            self._read_in_place(stream)
            return
        with stream:
            pieces = Surviving(self._opener.pieces(stream, self.task.allowance))
            first = take(pieces, SMALL_BYTES)
            if len(first) <= SMALL_BYTES:
                self._read_whole(first, pieces.damage)
            else:
                self._sniff(io.BytesIO(first), (first[:HEAD_BYTES], b""))
                hashed = self._hashing(chain([first], pieces), pieces)
                if self.record.format or (not self._leader and first.startswith(_TOLD_BY_ITS_END)):
                    self.content = self._opener.spill(hashed)
                    self._sniff(self.content)
                elif self._is_to_carve():
                    self.content = self._spill_from_first_find(hashed)
                else:
                    _exhaust(hashed)

    def _spill_from_first_find(self, pieces: Iterator[bytes]) -> BinaryIO | None:
        lookout = self._lookout = carving.Lookout()
        start, held = 0, b""
        for piece in pieces:
            start, held = start + len(held[:-MARGIN]), held[-MARGIN:] + piece
            if lookout.first is not None:
                break
        if lookout.first is None:
            return None
        return self._opener.spill(chain([held], pieces), start)

    def _read_whole(self, content: bytes, damage: Finding | None) -> None:
        self.content = content
        self._note_hashes(Hashes(content), damage)
        self._sniff(io.BytesIO(content), (content[:HEAD_BYTES], content[-TAIL_BYTES:]))

    def _read_in_place(self, stream: BinaryIO) -> None:
        self.content = stream
        self._sniff(stream)
        if self._kind and self.task.action == Action.SCAN:
            return  # hashed by a task of its own, while the members are scanned
        is_video = self.record.format in VIDEO_FORMATS
        if is_video and self.is_shared and self.task.action == Action.SCAN:
            self.outcome.unhashed = True
            return
        if self._is_to_carve():
            if (self.task.size or 0) > carving.CUT_ABOVE and self._is_in_place():
                return  # likewise
            self._lookout = carving.Lookout()
        stream.seek(0)
        pieces = Surviving(self._opener.pieces(stream))
        _exhaust(self._hashing(pieces, pieces))
        self._check_unchanged()

    def _hashing(self, pieces: Iterable[bytes], origin: Surviving) -> Iterator[bytes]:
        self._before_long_work()
        hashes = Hashes()
        for piece in pieces:
            hashes.update(piece)
            if self._lookout:
                self._lookout.see(piece)
            yield piece
        if self._lookout:
            self._lookout.see(b"", is_last=True)
        self._note_hashes(hashes, origin.damage)

    def _note_hashes(self, hashes: Hashes, damage: Finding | None) -> None:
        """Part of a file gets none: they could be those of another file, such as the empty one."""
        reads.check()
        record, self.task.damage = self.record, damage
        if not damage or hashes.size == self.task.size:
            record.size = hashes.size
            record.md5, record.sha1, record.sha256 = hashes.digests()

    def _sniff(self, stream: BinaryIO, known: tuple[bytes, bytes] | None = None) -> None:
        size = SMALL_BYTES if self.record.size is None else self.record.size  # unknown if large
        head, _ = known = known or ends(stream)
        name = os.path.basename(disk_path(self.task) or os.fsdecode(self.task.path))
        if parts.leaders(name) and (self.task.origin or self.task.keys):
            self._leader = split.leader_of(name, self._opener.beside(self.task))
        if not self._leader and (kind := identify_stream(stream, known)):
            self.record.looks_encrypted = False
            self.record.format, self._kind = kind.format, kind if kind.module else None
        elif not self._leader:
            self.record.looks_encrypted = looks_encrypted(head, size)

    def _conclude(self) -> None:
        task, record = self.task, self.record
        if task.damage:
            status = "partial" if record.format else "failed"
            self.outcome.problem = replace(task.damage, status=status)
        if self._leader:
            record.status, record.format = "skipped", "part"
            record.error = readable(f"a part of {self._leader}, where its files are listed")
            return
        if self._kind:
            record.status = "container"
            self._open_container(self._kind)
        elif record.format:
            self.outcome.wants_verdict = task.action == Action.SCAN
            if record.format in appended.FORMATS and (record.size or 0) <= MAX_STILL_BYTES:
                self._list_appended(record.format)
            elif record.format in around.FORMATS and self._opener.carves:
                self._list_around_video(record.format)
        else:
            if record.size and not task.damage and refused.is_archive_part(task.path):
                self.outcome.problem = problem(segments.StraySegment(split.STRAY))
            if self._is_to_carve() and (first := self._first_to_carve()) is not None:
                self._carve(first)
        self._check_is_no_stray_segment()

    def _check_is_no_stray_segment(self) -> None:
        on_disk, size = disk_path(self.task), self.record.size or 0
        if stray := segments.stray(on_disk or os.fsdecode(self.task.path), size, bool(on_disk)):
            status: Status = "partial" if self.record.format else "failed"
            self.outcome.problem = self.outcome.problem or replace(problem(stray), status=status)

    def _list_appended(self, format: str) -> None:
        assert self.content is not None
        if self.task.searched:
            return
        data = self.content if isinstance(self.content, bytes) else read_whole(self.content)
        if span := next(appended.spans(format, data), None):
            self.outcome.appended_at = span[0]
            self._list(Cursor(Kind(format), io.BytesIO(data), None, None))

    def _list_around_video(self, format: str) -> None:
        """The cursor is not kept, since it borrows the stream that is to be decoded."""
        assert self.content is not None
        if self.task.action != Action.SCAN or self.task.depth >= MAX_DEPTH:
            return
        if self.task.searched:  # whatever carved it finds these too
            return
        whole = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content
        cursor = Cursor(Kind(format), window(whole, 0, whole.seek(0, io.SEEK_END)), None, None)
        cursor.in_place = self.is_shared and whole is self.content
        page, stop = next_page(self.task, cursor, self._opener)
        whole.seek(0)
        if page.entries or stop:
            self.outcome.page, self.outcome.problem = page, self.outcome.problem or stop
            self.outcome.appended_at = cast(appended.AroundVideo, cursor.container).end

    def _first_to_carve(self) -> int | None:
        """Most files hold nothing, and must cost no more than this."""
        content, lookout = self.content, self._lookout
        if isinstance(content, bytes):
            if len(content) <= _SEARCHED_AT_ONCE and not starts_in(content):
                return None
            lookout = carving.Lookout()
            lookout.see(content, is_last=True)
        return lookout.first if lookout else 0

    def _carve(self, first: int) -> None:
        on_disk = disk_path(self.task)
        if not (on_disk and _continues_a_container(on_disk)):
            self._list(self._cursor(None, first))
        elif not self.record.sha256:
            self.outcome.page = Page([], 0, 0, 0)  # it is yet to be hashed

    def _cursor(self, kind: Kind | None, first: int = 0) -> Cursor:
        if self.task.depth >= MAX_DEPTH:
            raise Refused(f"past the limit of {MAX_DEPTH} containers, one inside another")
        assert self.content is not None
        stream = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content
        self.content = None  # the cursor closes it
        carve = self._opener.carving(first=first)
        return Cursor(
            kind, stream, disk_path(self.task), self._parent, carve, self._opener.beside(self.task)
        )

    def _open_container(self, kind: Kind) -> None:
        cursor = self._cursor(kind)
        self.record.format = cursor.format
        if self.task.action == Action.SCAN:
            self._list(cursor)
        if self.record.sha256 and not self.outcome.problem:
            try:
                cursor.container.verify(self._opener.progress)
            except EvidenceError as error:
                self.outcome.problem = replace(problem(error), status="partial")

    def _list(self, cursor: Cursor) -> None:
        page, stop = next_page(self.task, cursor, self._opener)
        self.outcome.page, self.outcome.problem = page, stop or self.outcome.problem
        if page.more or cursor.in_place:
            self._opener.keep(self.task, cursor, listing=True)


def _continues_a_container(path: str) -> bool:
    """A later segment of a split image is read through the first, and must not count twice."""
    if not (first := segments.first_raw_segment(path)):
        return False
    with reads.open_sibling(system_path(first)) as stream:
        kind = identify_stream(stream)
    return bool(kind and kind.format in ("disk", "iso"))


def _exhaust(pieces: Iterator[bytes]) -> None:
    for _ in pieces:
        pass
