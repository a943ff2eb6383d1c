"""Keeps workers fed, and replaces those that crash, hang or outgrow their memory.

The pool pulls jobs from feeds, and reaches workers only through `Link`, so they may be anywhere.
Everything here, and every call to a feed or job, happens under `Pool.lock`.

These hold whenever the lock is free:

1. A job that was taken from a feed is in exactly one place until it ends: waiting, among the
   suspects, or with one worker.
2. A job ends once: when `opened` gives False, or by `finished`.
3. There are at most `size` workers.
4. A worker that is lost while it has jobs makes them suspects. A suspect runs alone, and only a
   job whose worker is lost while it runs alone is failed.
5. A worker that is lost before it is ready blames no job. Enough of those in a row stop the run.
6. No job waits while a worker could take it, so the run ends if the workers answer.
"""

import threading
import time
from collections import deque
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Protocol

from facesieve.engine.coordinator.local_link import Launch, Link, LocalLink
from facesieve.engine.task import Finding, Outcome, Task
from facesieve.engine.worker import messages
from facesieve.engine.worker.messages import Setup, ToCoordinator
from facesieve.export.errors import RunError

_BATCH_JOBS, _BATCH_BYTES = 256, 16 << 20
_WATCH_S = 0.2
_KEPT_JOBS = 4  # so few are not worth sharing
_START_TRIES, _START_S = 3, 30.0


@dataclass(frozen=True)
class Limits:
    stall_s: float = 120.0  # with no progress on one file
    memory_bytes: int = 6 << 30  # for one worker


class Job(Protocol):
    task: Task
    worker: object  # set by the pool; a job that comes with one prefers that worker

    def opened(self, outcome: Outcome) -> bool:
        """True to have the file decoded. It may be opened again, after a crash or a hand-back."""

    def finished(self, finding: Finding) -> None:
        """The result of decoding, or why the worker was lost at any stage."""


class Feed(Protocol):
    def take(self, most: int) -> list[Job]:
        """The next jobs. After giving too few, a feed calls `Pool.offer` when it has more."""


class _Worker:
    link: Link

    def __init__(self) -> None:
        self.jobs: dict[int, Job] = {}
        self.batch = 1  # grows until a batch takes `Pool.batch_s`
        self.job_s = 0.0
        self.since = time.monotonic()  # the last job ended, or the first began
        self.silent_s = 0.0
        self.ready = False
        self.occupied = False  # it gets nothing more until it has finished what it has
        self.alone = False  # its one job is a suspect
        self.condemned: str | None = None
        self.idle_cores = 0  # as it was last told


class Pool:
    """Starts up to `size` workers, each only when there is a job for it."""

    batch_s = 0.35
    lends_idle_cores = True

    def __init__(self, setup: Setup, size: int, limits: Limits, launch: Launch = LocalLink) -> None:
        self.size = size
        self.lock = threading.Condition()  # notified whenever jobs have moved on
        self.error: RunError | None = None
        self._setup, self._limits, self._launch = setup, limits, launch
        self._workers: list[_Worker] = []
        self._feeds: dict[Feed, None] = {}
        self._waiting: deque[Job] = deque()
        self._suspects: deque[Job] = deque()  # were with a worker that was lost; each runs alone
        self._tickets = count()
        self._failed_starts = 0
        self._stopped = threading.Event()
        self._watchdog: threading.Thread | None = None

    def offer(self, feed: Feed) -> None:
        """Say that a feed has jobs. They are taken at the next `dispatch`."""
        self._feeds[feed] = None

    def appetite(self) -> int:
        """How many jobs a feed should have ready."""
        return 2 * (self.size + sum(worker.batch for worker in self._workers))

    def check(self) -> None:
        if self.error:
            raise RunError(str(self.error))

    def close(self) -> None:
        with self.lock:
            self._stop(RunError("the scanner was closed"))
            workers = list(self._workers)
        for worker in workers:
            worker.link.wait()
        if self._watchdog and self._watchdog is not threading.current_thread():
            self._watchdog.join()

    def dispatch(self) -> None:
        if self.error:
            return
        while self._suspects and (worker := self._idle_worker()):
            self._give(worker, [self._suspects.popleft()])
            worker.occupied = worker.alone = True
        free = [w for w in self._workers if not (w.occupied or w.condemned)]
        unstarted = self.size - len(self._workers)
        jobs = self._gather(sum(2 * worker.batch for worker in free) + unstarted)
        # Level the loads, so that all workers finish together. Only then start another.
        load = len(jobs) + sum(len(worker.jobs) for worker in free)
        level = -(-load // max(1, len(free) + unstarted))
        for worker in sorted(free, key=lambda worker: len(worker.jobs)):
            held = len(worker.jobs)
            if jobs and held <= worker.batch and held < level:
                self._give(worker, _first(jobs, min(worker.batch, level - held)))
        while jobs and len(self._workers) < self.size:
            self._give(self._start(), [jobs.popleft()])

    def _gather(self, wanted: int) -> deque[Job]:
        """Top up the waiting jobs, taking turns between feeds."""
        for _ in range(len(self._feeds)):
            if (most := wanted - len(self._waiting)) <= 0:
                break
            del self._feeds[feed := next(iter(self._feeds))]
            jobs = feed.take(most)
            if len(jobs) == most:
                self.offer(feed)
            for job in jobs:
                liked = job.worker and next((w for w in self._workers if w is job.worker), None)
                if isinstance(liked, _Worker) and not (liked.occupied or liked.condemned):
                    self._give(liked, [job])
                else:
                    self._waiting.append(job)
        return self._waiting

    def _idle_worker(self) -> _Worker | None:
        idle = next((w for w in self._workers if not w.jobs and not w.condemned), None)
        return idle or (self._start() if len(self._workers) < self.size else None)

    def _start(self) -> _Worker:
        worker = _Worker()
        worker.link = self._launch(partial(self._on_reply, worker), partial(self._on_end, worker))
        worker.link.send(self._setup)
        self._workers.append(worker)
        if self._watchdog is None:
            self._watchdog = threading.Thread(target=self._watch, name="facesieve", daemon=True)
            self._watchdog.start()
        return worker

    def _give(self, worker: _Worker, jobs: list[Job]) -> None:
        if not worker.jobs:
            worker.since, worker.silent_s = time.monotonic(), 0.0
        tasks = []
        for job, ticket in zip(jobs, self._tickets, strict=False):
            worker.jobs[ticket], job.worker = job, worker
            tasks.append((ticket, job.task))
        worker.link.send(messages.Work(tasks))

    def _on_reply(self, worker: _Worker, reply: ToCoordinator) -> None:
        with self.lock:
            if self.error:
                return
            worker.silent_s, before, has_news = 0.0, len(worker.jobs), True
            match reply:
                case messages.Opened(outcomes):
                    self._on_opened(worker, outcomes)
                    has_news = any(outcome.unhashed for _, outcome in outcomes)
                case messages.Found(findings):
                    for ticket, finding in findings:
                        worker.jobs.pop(ticket).finished(finding)
                case messages.Returned(tickets, is_held_up):
                    queue = self._suspects if worker.alone else self._waiting
                    queue.extendleft(worker.jobs.pop(t) for t in reversed(tickets))
                    worker.occupied |= is_held_up
                    worker.batch, before = 1, len(worker.jobs)
                case messages.Ready(ready):
                    worker.ready, worker.since = ready, time.monotonic()
                case messages.Broken(reason):
                    self._stop(RunError(reason))
            if done := before - len(worker.jobs):
                self._failed_starts = 0
                _pace(worker, done, self.batch_s)
            if not worker.jobs:
                worker.occupied = worker.alone = False
            if done or has_news:
                self._moved_on()

    def _on_opened(self, worker: _Worker, outcomes: list[tuple[int, Outcome]]) -> None:
        granted, asked = [], False
        for ticket, outcome in outcomes:
            asked |= outcome.wants_verdict
            if worker.jobs[ticket].opened(outcome):
                granted.append(ticket)
            else:
                del worker.jobs[ticket]
        if asked:
            worker.link.send(messages.Verdict(granted))

    def _on_end(self, worker: _Worker, how: str) -> None:
        with self.lock:
            self._workers.remove(worker)
            jobs = list(worker.jobs.values())
            if self.error:
                return
            if not worker.ready:
                (self._suspects if worker.alone else self._waiting).extendleft(reversed(jobs))
                self._failed_starts += 1
                if self._failed_starts >= _START_TRIES + self.size - 1:
                    self._stop(RunError(f"a worker could not start: {worker.condemned or how}"))
            elif worker.alone and jobs:
                cause = worker.condemned or f"the decoder crashed ({how})"
                jobs[0].finished(Finding("failed", cause, retry=True))
            else:
                self._suspects.extend(jobs)
            self._moved_on()

    def _watch(self) -> None:
        """Time is counted in ticks, so a suspended machine or process blames no file."""
        limits = self._limits
        while not self._stopped.wait(_WATCH_S):
            memory = {w: w.link.memory() for w in list(self._workers) if w.jobs}
            with self.lock:
                for worker in (w for w in self._workers if w.jobs and not w.condemned):
                    worker.silent_s += _WATCH_S
                    # A file gets the whole limit when it is tried again, alone.
                    patience = limits.stall_s if worker.alone else max(1.0, limits.stall_s / 4)
                    if worker.silent_s > (patience if worker.ready else limits.stall_s + _START_S):
                        worker.condemned = f"timed out: no progress for {limits.stall_s:g} s"
                    elif memory.get(worker, 0) > limits.memory_bytes:
                        gib = limits.memory_bytes / 2**30
                        worker.condemned = f"out of memory: past the limit of {gib:.3g} GiB"
                    if worker.condemned:
                        worker.link.kill()
                self._ask_to_share()
                if self.lends_idle_cores:
                    self._lend_idle_cores()

    def _ask_to_share(self) -> None:
        """A batch that was sized by quick files may hold slow ones, while others stand idle."""
        now = time.monotonic()
        if any(not w.jobs and now - w.since > _WATCH_S / 2 for w in self._workers):
            for worker in self._workers:
                if len(worker.jobs) > _KEPT_JOBS and worker.ready:
                    worker.link.send(messages.Share())

    def _lend_idle_cores(self) -> None:
        """So that one large file does not leave the rest of the machine idle."""
        busy = [worker for worker in self._workers if worker.jobs]
        for worker in busy:
            if (share := (self.size - len(busy)) // len(busy)) != worker.idle_cores:
                worker.idle_cores = share
                worker.link.send(messages.Idle(share))

    def _moved_on(self) -> None:
        self.dispatch()
        self.lock.notify_all()

    def _stop(self, error: RunError) -> None:
        self.error = self.error or error
        self._stopped.set()
        for worker in self._workers:
            worker.link.kill()
        self._waiting.clear()
        self._suspects.clear()
        self._feeds.clear()
        self.lock.notify_all()


def _first(jobs: deque[Job], most: int) -> list[Job]:
    batch: list[Job] = []
    size = 0
    while jobs and len(batch) < most and size < _BATCH_BYTES:
        batch.append(jobs.popleft())
        size += len(batch[-1].task.content or b"")
    return batch


def _pace(worker: _Worker, done: int, batch_s: float) -> None:
    now = time.monotonic()
    weight = min(1.0, done / (2 * worker.batch))
    worker.job_s += weight * ((now - worker.since) / done - worker.job_s)
    worker.since = now
    fitting = int(batch_s / max(worker.job_s, 1e-6))
    worker.batch = max(1, min(fitting, 2 * worker.batch, _BATCH_JOBS))
