"""One scan's files as a tree: grows as containers are listed, and is emptied in order.

A container's record follows its members', so a case that holds it holds them too. Only files in
progress are in the tree, and there is a bound on how far work may run ahead of a slow one.

Everything here is used under the pool's lock. These hold whenever the lock is free:

1. Every file that was added gives exactly one row, unless the case has it already. The rows come in
   one order, whatever the workers' timing.
2. A node's `unfinished` counts its jobs that have not ended. It leaves the tree when that is 0, it
   has no children left, and all before it have left.
3. A node's `held` is its own places in the window plus its children's `held`.
4. The job for the next row is never held back by the window. If nothing runs and no row is ready,
   `_stuck` lets one more job through.
5. Of the files with one SHA-256, one is decoded at a time, and the others take its finding. A video
   is decoded before it is hashed only if no file so far has had its size.
6. Other files may wait for a video's finding, so the window holds back none of the further jobs
   that lead to it. They add no rows.
"""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Callable

from facesieve.engine.coordinator.duplicates import Duplicates
from facesieve.engine.coordinator.known import KnownFiles
from facesieve.engine.coordinator.node import BYTES_A_PLACE, Node, Position
from facesieve.engine.coordinator.pool import Job, Pool
from facesieve.engine.record import Status
from facesieve.engine.task import CaseRow, Entry, Task

WINDOW = 16384  # files in the tree, for each level of the containers that are being finished


class Traversal:
    def __init__(
        self,
        pool: Pool,
        duplicates: Duplicates,
        known: KnownFiles | None = None,
        is_done: Callable[[Task, Position], Status | None] | None = None,
        on_change: Callable[[], None] | None = None,
    ) -> None:
        self.duplicates, self.known = duplicates, known
        self.passed = 0  # files finished in any order, or left alone because the case has them
        self.members = 0  # files expected inside the containers met so far
        self.cancelled = False
        self._pool, self._is_done, self._on_change = pool, is_done, on_change
        self._root = Node(self, None, (), None)
        self._root.children = deque()
        self._queue: list[tuple[Position, Job]] = []  # a heap, in the records' order
        self._hurried: deque[Job] = deque()
        self._running = 0
        self._stuck = False

    @property
    def empty(self) -> bool:
        return not self._root.children

    def room(self) -> int:
        """How many more top-level files are wanted now."""
        return min(self._pool.appetite() - len(self._queue), WINDOW // 2 - self._root.held)

    def add(self, entry: Entry, id: object = None, parent: Node | None = None) -> None:
        parent = parent or self._root
        parent.born += 1
        order = (*parent.order, parent.born)
        done = entry.task and self._is_done and self._is_done(entry.task, order[1:])
        if not (entry.task and entry.task.area) or done not in (None, "not_media"):
            parent.found_something()
        if done:
            self.passed += 1
            return
        assert parent.children is not None
        node = Node(self, parent, order, id)
        parent.children.append(node)
        if entry.task:
            node.task, node.stamp = entry.task, entry.task.stamp
            node.hold(1 + len(entry.task.content or b"") // BYTES_A_PLACE)
            self.enqueue(node.order, node)
        else:
            node.record, node.interrupted, node.unfinished = entry.record, entry.retry, 0
            node.hold(1)
            self.passed += 1

    def enqueue(self, order: Position, job: Job) -> None:
        heapq.heappush(self._queue, (order, job))
        self._pool.offer(self)

    def hurry(self, job: Job) -> None:
        """It goes before the queue, whatever the window holds."""
        self._hurried.append(job)
        self._pool.offer(self)

    def take(self, most: int) -> list[Job]:
        jobs: list[Job] = []
        while self._hurried and len(jobs) < most and not self.cancelled:
            jobs.append(self._hurried.popleft())
        while self._queue and len(jobs) < most and not self.cancelled:
            if self._root.held >= WINDOW and not self._stuck and self._is_far_ahead():
                break
            self._stuck = False
            jobs.append(heapq.heappop(self._queue)[1])
        self._running += len(jobs)
        return jobs

    def job_ended(self) -> None:
        self._running -= 1
        if self._on_change:
            self._on_change()

    def collect(self) -> list[CaseRow]:
        """The records that are next in order."""
        rows: list[CaseRow] = []
        self._drain(self._root, rows)
        if self._queue:
            self._stuck = not rows and not self._running
            self._pool.offer(self)
        return rows

    def _drain(self, parent: Node, rows: list[CaseRow]) -> None:
        children, freed = parent.children, 0
        while children:
            node = children[0]
            if node.children:
                self._drain(node, rows)
            if node.children or node.unfinished:
                break
            children.popleft()
            assert node.record is not None
            if node.record.status != "not_media":  # a range, of which that is known only now
                parent.found_something()
            node.record.id = node.id
            retry = node.interrupted or node.holds_retry
            members = None if node.interrupted else node.born
            rows.append(CaseRow(node.record, node.stamp, retry, node.order[1:], members))
            parent.holds_retry |= retry
            freed += node.held
        parent.hold(-freed)

    def _is_far_ahead(self) -> bool:
        """Whether the next job's share of the window is full.

        It shares with the innermost container around it that holds the next record.
        """
        order, node = self._queue[0][0], self._root
        while node.children and (head := node.children[0]).order == order[: len(head.order)]:
            if head.order == order:
                return False
            node = head
        return node.held >= WINDOW
