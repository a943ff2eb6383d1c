"""One file in a traversal, from its first task to its record."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from facesieve.engine.coordinator.spread import Spread
from facesieve.engine.damage import problem
from facesieve.engine.errors import Changed
from facesieve.engine.record import Record
from facesieve.engine.task import Action, Area, Finding, Outcome, Page, Stretch, Task

if TYPE_CHECKING:
    from facesieve.engine.coordinator.traversal import Traversal

BYTES_A_PLACE = 8192  # content that waits for a worker takes places in the window too

Position = tuple[int, ...]  # a file's number in each container around it


class Node:
    """A file, and the job of scanning it."""

    task: Task
    worker: object = None
    record: Record | None = None
    stamp: str | None = None
    holds_retry = False  # a file inside it is to be tried again
    interrupted = False  # a transient error of its own: it may have members that were not listed
    children: deque[Node] | None = None
    born = 0  # members so far, with those that the case has already
    held = 0  # places in the window, with those of its children
    unfinished = 1  # its own job, and for a container those that list and hash it
    _decoding = False  # a worker was told to decode it
    _unhashed = False  # a large video, whose hashing has yet to end
    _early: Finding | None = None  # its finding meanwhile
    _unread: Finding | None = None  # why its hashing failed, which overrules any finding
    _damage: Finding | None = None
    _hashing_problem: Finding | None = None
    _expected = 0
    _deferred: Page | None = None  # members that wait until the container is hashed
    _appended_at: int | None = None
    _leftovers: Area | None = None  # of decoding: carved once its other jobs have ended

    def __init__(self, tree: Traversal, parent: Node | None, order: Position, id: object) -> None:
        self.tree, self.parent, self.order, self.id = tree, parent, order, id

    def hold(self, places: int) -> None:
        node: Node | None = self
        while node:
            node.held += places
            node = node.parent

    def opened(self, outcome: Outcome) -> bool:
        tree, record = self.tree, outcome.record
        if tree.cancelled:
            return False
        assert record is not None
        if self._decoding:
            return self._opened_again(record, outcome)
        self.record, self.stamp, self._damage = record, outcome.stamp, outcome.problem
        if tree.known and tree.known.holds(record):
            self._skip()
        elif outcome.wants_verdict:
            self.task.stamp, self._appended_at = outcome.stamp, outcome.appended_at
            if outcome.page:  # files after the picture's end
                self._add_page(outcome.page)
            self._decoding = self._hash_apart() if outcome.unhashed else self._claim()
            return self._decoding
        else:
            self._note(outcome.problem)
            self.task.stamp = outcome.stamp
            if record.format or outcome.page:
                self._begin_container(record, outcome.page)
        self.end_job()
        return False

    def finished(self, finding: Finding) -> None:
        if self.tree.cancelled:
            return
        if finding.parts:
            Spread(self.tree, self.task, finding.parts, self.finished)
        elif self._unhashed:
            self._early = finding
        else:
            self._conclude(self._unread or finding)

    def granted(self) -> None:
        """The worker that opened it has let it go, so it is opened again."""
        self._decoding, self.worker = True, None
        self.tree.hurry(self)
        self.tree.job_ended()

    def _conclude(self, finding: Finding) -> None:
        record = self.record = self.record or self.task.record("failed")
        record.status, record.error = finding.status, finding.error
        self.interrupted |= finding.retry
        record.width, record.height, record.faces = finding.width, finding.height, finding.faces
        record.frames, record.smallest_face = finding.frames, finding.smallest_face
        if damage := self._damage:  # the bytes were not all there, which explains the rest
            self.interrupted |= damage.retry
            record.status = "partial" if finding.frames else "failed"
            record.error = damage.error
        if self._decoding and record.sha256:
            self.tree.duplicates.settle(record.sha256, self, finding)
        self._leftovers = self._to_carve(finding, record.size or 0)
        self.end_job()

    def found_something(self) -> None:
        """A file of no known kind is a container if carving gave anything."""
        if (record := self.record) and record.status == "not_media":
            record.status = "container"

    def end_job(self) -> None:
        if self.unfinished == 1 and self._leftovers:
            self.task.area, self._leftovers, self._expected = self._leftovers, None, 0
            self._list(replace(self.task, action=Action.LIST))
        self.unfinished -= 1
        if not self.unfinished:
            self._note(self._hashing_problem)  # last, so that no timing decides a record's error
            self.tree.passed += 1
            if self.task.content:
                self.hold(-(len(self.task.content) // BYTES_A_PLACE))
                self.task.content = None
        self.tree.job_ended()

    def listed(self, outcome: Outcome, worker: object) -> None:
        self._note(outcome.problem)
        if outcome.page:
            self.worker = worker
            self._add_page(outcome.page)

    def hashed(self, outcome: Outcome, worker: object) -> None:
        assert self.record is not None
        if hashed := outcome.record:
            self.record.md5, self.record.sha1 = hashed.md5, hashed.sha1
            self.record.sha256 = hashed.sha256
        changed = hashed and outcome.stamp != self.stamp
        self._hashing_problem = outcome.problem or (problem(Changed()) if changed else None)
        if self.tree.known and self.tree.known.holds(self.record):
            self._skip()
        elif self._deferred:
            self._add_page(self._deferred)
        self._deferred = None

    def _claim(self) -> bool:
        assert self.record is not None
        sha256, size = self.record.sha256, self.record.size or 0
        return not sha256 or self.tree.duplicates.claim(sha256, size, self)

    def _hash_apart(self) -> bool:
        """Whether to decode meanwhile: only what can be neither a known file nor a copy."""
        assert self.record is not None
        tree, self._unhashed = self.tree, True
        self.unfinished += 1
        tree.hurry(_Errand(self, replace(self.task, action=Action.HASH), self._hashed_apart))
        return not tree.known and tree.duplicates.claim_unhashed(self.record.size or 0)

    def _hashed_apart(self, outcome: Outcome, worker: object) -> None:
        tree, record, hashed = self.tree, self.record, outcome.record
        assert record is not None
        size, self._unhashed = record.size or 0, False
        if outcome.problem and outcome.problem.status != "partial":
            self._unread = outcome.problem
        elif not hashed or outcome.stamp != self.stamp:
            self._unread = problem(Changed())
        else:
            record.md5, record.sha1, record.sha256 = hashed.md5, hashed.sha1, hashed.sha256
            record.size, self._damage = hashed.size, outcome.problem
        if self._decoding:
            tree.duplicates.hashed(size, record.sha256, self)
            if self._early:
                self.finished(self._early)
        elif self._unread:
            self.finished(self._unread)
        elif tree.known and tree.known.holds(record):
            self._skip()
            self.end_job()
        elif self._claim():
            self.granted()

    def _opened_again(self, record: Record, outcome: Outcome) -> bool:
        """After a hand-back, or the loss of a worker."""
        assert self.record is not None
        is_same = (
            outcome.stamp == self.stamp if outcome.unhashed else record.sha256 == self.record.sha256
        )
        if outcome.wants_verdict and is_same:
            return True
        unread = None if outcome.wants_verdict else outcome.problem
        self.finished(replace(unread or problem(Changed()), retry=True))
        return False

    def _begin_container(self, record: Record, page: Page | None) -> None:
        if record.sha256 is None and not self.task.area:
            self._errand(replace(self.task, action=Action.HASH), self.order, self.hashed)
            if self.tree.known:
                self._deferred = page
                return
        if page:
            self._add_page(page)

    def _add_page(self, page: Page) -> None:
        self.children = self.children or deque()
        self.tree.members += page.expected - self._expected
        self._expected = page.expected
        if page.more:  # asked for as soon as this page's first member is handed out
            task = replace(self.task, action=Action.LIST)
            task.listed, task.expanded = page.listed, page.expanded
            self._list(task)
        for entry in page.entries:
            self.tree.add(entry, self.id, self)

    def _list(self, task: Task) -> None:
        self._errand(task, (*self.order, self.born + 1, 0), self.listed).worker = self.worker

    def _to_carve(self, finding: Finding, size: int) -> Area | None:
        if not (finding.thumbnails or finding.undecoded_from):
            return None
        area = Area.of(finding.thumbnails, size)
        begin, end = finding.undecoded_from, self._appended_at or size
        if begin and begin < end and not self.task.searched:
            area.stretches.append(Stretch([(0, size)], begin, end))
        return area if area.stretches else None

    def _errand(
        self, task: Task, order: Position, deliver: Callable[[Outcome, object], None]
    ) -> _Errand:
        self.unfinished += 1
        errand = _Errand(self, task, deliver)
        self.tree.enqueue(order, errand)
        return errand

    def _skip(self) -> None:
        assert self.record is not None
        self.record.status, self.record.error = "skipped", "on the list of known files"
        self.interrupted = False

    def _note(self, problem: Finding | None) -> None:
        if problem:
            assert self.record is not None
            self.interrupted |= problem.retry
            if self.record.error is None:
                some = self.born and problem.status == "failed"
                self.record.status = "partial" if some else problem.status
                self.record.error = problem.error


class _Errand:
    """A file's further job: listing or hashing."""

    worker: object = None

    def __init__(self, node: Node, task: Task, deliver: Callable[[Outcome, object], None]) -> None:
        self._node, self.task, self._deliver = node, task, deliver

    def opened(self, outcome: Outcome) -> bool:
        if not self._node.tree.cancelled:
            self._deliver(outcome, self.worker)
            self._node.end_job()
        return False

    def finished(self, finding: Finding) -> None:
        self.opened(Outcome(problem=finding))
