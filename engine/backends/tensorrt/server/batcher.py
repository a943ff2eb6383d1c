"""Gathering jobs into batches of one shape, for a GPU's streams."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuReply, GpuRequest, OutputTensor
from facesieve.engine.backends.tensorrt.runtime import OutOfMemory
from facesieve.engine.backends.tensorrt.shapes import USUAL_SIDES
from facesieve.engine.errors import Refused
from facesieve.export.errors import FacesieveError

log = logging.getLogger("facesieve")

Kind = tuple[str, tuple[int, int]]  # a graph and a canvas: jobs of one kind can share a batch


class BatchRunner(Protocol):
    def largest_batch(self, request: GpuRequest) -> int: ...

    def run(self, jobs: list[GpuJob]) -> list[GpuReply]: ...

    def release(self) -> None:
        """Give memory back. The next run takes what it needs."""


class Batcher:
    """A thread for each runner takes whatever is waiting, oldest kind first.

    No timer is involved: a lone job starts at once, and batches grow while the runners are busy.
    """

    def __init__(self, runners: Sequence[BatchRunner]) -> None:
        self._waiting: dict[Kind, deque[GpuJob]] = {}
        self._limits: dict[Kind, int] = {}  # lowered when memory runs out
        self._changed = threading.Condition()
        self._closed = False
        self._failure: str | None = None
        self._runners = {runner: threading.Lock() for runner in runners}
        self._threads = [
            threading.Thread(target=self._serve, args=(runner,), name="gpu stream", daemon=True)
            for runner in runners
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, jobs: list[GpuJob]) -> None:
        """Each job is answered exactly once, whatever happens."""
        jobs = list(filter(self._admit, jobs))
        with self._changed:
            if not self._closed:
                for job in jobs:
                    self._waiting.setdefault(_kind(job), deque()).append(job)
                self._changed.notify(len(self._waiting))
                return
        for job in jobs:
            job.answer(GpuReply(error="the GPU has been closed"))

    def close(self) -> None:
        """Finish what is waiting, and stop."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _admit(self, job: GpuJob) -> bool:
        try:
            next(iter(self._runners)).largest_batch(job.request)
        except Exception as error:
            job.answer(GpuReply(error=str(error), refused=isinstance(error, Refused)))
            return False
        return True

    def _serve(self, runner: BatchRunner) -> None:
        while jobs := self._take(runner):
            for job, reply in zip(jobs, self._replies(runner, jobs), strict=True):
                job.answer(reply)
            del jobs, job  # their memory may be a giant's, or a lost worker's

    def _take(self, runner: BatchRunner) -> list[GpuJob]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if not self._waiting:
                return []
            kind = next(iter(self._waiting))
            queue = self._waiting.pop(kind)
            jobs = [queue.popleft()]
            room = self._limit(runner, jobs[0]) - len(jobs[0].pixels)
            while queue and len(queue[0].pixels) <= room:
                room -= len(queue[0].pixels)
                jobs.append(queue.popleft())
            if queue:
                self._waiting[kind] = queue
                self._changed.notify()
            return jobs

    def _limit(self, runner: BatchRunner, job: GpuJob) -> int:
        return self._limits.get(_kind(job)) or runner.largest_batch(job.request)

    def _replies(self, runner: BatchRunner, jobs: list[GpuJob]) -> list[GpuReply]:
        if self._failure is None:
            try:
                return self._run(runner, jobs)
            except Refused as error:
                return [GpuReply(error=str(error), refused=True)] * len(jobs)
            except Exception as error:  # a CUDA error spoils the context, so nothing more is run
                self._failure = str(error) if isinstance(error, FacesieveError) else repr(error)
        return [GpuReply(error=self._failure)] * len(jobs)

    def _run(self, runner: BatchRunner, jobs: list[GpuJob]) -> list[GpuReply]:
        count = sum(len(job.pixels) for job in jobs)
        if count <= self._limit(runner, jobs[0]):
            try:
                with self._runners[runner]:
                    return runner.run(jobs)
            except OutOfMemory:
                if count == 1:
                    return self._run_alone(runner, jobs)
                self._limits[_kind(jobs[0])] = count // 2
                log.warning("the GPU is out of memory: halving a batch of %d", count)
        if len(jobs) > 1:
            half = len(jobs) // 2
            return self._run(runner, jobs[:half]) + self._run(runner, jobs[half:])
        parts = [self._run(runner, [part])[0].outputs() for part in _halves(jobs[0])]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return [GpuReply({name: OutputTensor.of(values) for name, values in joined.items()})]

    def _run_alone(self, runner: BatchRunner, jobs: list[GpuJob]) -> list[GpuReply]:
        """With the memory of every runner."""
        with ExitStack() as stack:
            for other, lock in self._runners.items():
                stack.enter_context(lock)
                other.release()
            try:
                return runner.run(jobs)
            except OutOfMemory as error:
                if max(jobs[0].request.canvas) <= USUAL_SIDES[-1]:
                    raise
                return [GpuReply(error=f"the picture is too large: {error}", refused=True)]


def _kind(job: GpuJob) -> Kind:
    return job.request.graph, job.request.canvas


def _halves(job: GpuJob) -> list[GpuJob]:
    return [
        GpuJob(replace(job.request, shape=part.shape), part, pinned=job.pinned)
        for part in np.array_split(job.pixels, 2)
    ]
