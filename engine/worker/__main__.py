"""A worker process. Its main thread opens files and decodes them; two others listen and report."""

from __future__ import annotations

import gc
import os
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from queue import SimpleQueue
from typing import TYPE_CHECKING, NoReturn

from facesieve.engine.containers.opener import Opener
from facesieve.engine.files.hashes import Hashes
from facesieve.engine.task import Action, Outcome
from facesieve.engine.worker import messages
from facesieve.engine.worker.backlog import Backlog
from facesieve.engine.worker.messages import Setup, ToWorker, Verdict, Work
from facesieve.engine.worker.read import Reading
from facesieve.engine.worker.report import Reporter
from facesieve.export.child import Parent, start_guarded

if TYPE_CHECKING:
    from facesieve.engine.worker.detect import Detecting

_BEAT_S = 0.15
_GROUP_BYTES, _GROUP_S = 32 << 20, 0.05  # opened before the coordinator is told
_IDLE_S = 60  # then open containers are closed


class Worker:
    def __init__(self, incoming: Iterator[ToWorker], reporter: Reporter) -> None:
        setup = next(incoming)
        assert isinstance(setup, Setup)
        self._incoming, self._reporter, self._setup = incoming, reporter, setup
        spill_folder = os.fsdecode(setup.spill_folder) or None
        self._opener = Opener(spill_folder, reporter.progress, setup.carve)
        self._backlog = Backlog()
        self._verdicts: SimpleQueue[Verdict] = SimpleQueue()
        self._detecting: Detecting | None = None

    def run(self) -> NoReturn:
        self._reporter.send(messages.Ready(True))
        start_guarded(self._listen, self._reporter.fail)
        start_guarded(self._report, self._reporter.fail)
        while True:
            if not self._backlog.wait_for_tasks(_IDLE_S):
                self._opener.close()
                continue
            has_pictures = self._keep_granted(self._open_group())
            if has_pictures:
                self._decode_group()
            if not (has_pictures and self._backlog.has_unopened):
                self._settle()

    def _open_group(self) -> dict[int, Reading]:
        """Open some files and tell the coordinator. Gives those that may have to be decoded."""
        outcomes: list[tuple[int, Outcome]] = []
        media: dict[int, Reading] = {}
        held, deadline = 0, time.monotonic() + _GROUP_S
        while file := self._backlog.next_to_open():
            self._reporter.progress()
            reading = Reading(file.task, self._opener, before_long_work=self._settle)
            outcomes.append((file.ticket, reading.outcome))
            if reading.content is not None:
                media[file.ticket] = reading
            held += _held_bytes(reading)
            if held >= _GROUP_BYTES or time.monotonic() > deadline:
                break
            if file.task.action == Action.LIST:  # other workers are waiting for its members
                break
        self._backlog.pause()
        self._reporter.send(messages.Opened(outcomes))
        return media

    def _keep_granted(self, media: dict[int, Reading]) -> bool:
        """Whether any is to be decoded. The others are known files, or copies."""
        granted = set(self._verdicts.get().tickets) if media else set()
        for ticket, reading in media.items():
            if ticket in granted:
                self._backlog.add_opened(ticket, reading)
            else:
                reading.close()
        return bool(granted)

    def _decode_group(self) -> None:
        detecting = self._detecting = self._detecting or self._load()
        while file := self._backlog.next_to_decode():
            self._reporter.progress()
            detecting.decode(file.ticket, file.reading, last=not self._backlog.has_undecoded)

    def _settle(self) -> None:
        """Send what has been found, so that it does not wait behind other work."""
        if self._detecting:
            self._detecting.finish()
        self._reporter.flush()

    def _load(self) -> Detecting:
        """A worker that meets no picture never pays for the detector's imports."""
        self._reporter.send(messages.Ready(False))
        with self._reporter.waiting():
            gc.disable()  # the libraries' objects last, so searching them for cycles is wasted
            _import_numba_quickly()
            from facesieve.engine.worker.detect import Detecting

            detecting = Detecting(self._setup, self._reporter)
            gc.freeze()
            gc.enable()
        self._reporter.send(messages.Ready(True))
        return detecting

    def _listen(self) -> None:
        for message in self._incoming:
            if isinstance(message, Work):
                self._backlog.add_tasks(message.tasks)
            elif isinstance(message, Verdict):
                self._verdicts.put(message)
            elif isinstance(message, messages.Idle):
                Hashes.idle_cores = message.cores
            elif isinstance(message, messages.Share):
                self._hand_back(self._backlog.take_back_half(), is_held_up=False)
        os._exit(0)  # the coordinator has gone

    def _report(self) -> None:
        while True:
            time.sleep(_BEAT_S)
            self._reporter.beat()
            self._hand_back(self._backlog.take_back_if_held_up(), is_held_up=True)

    def _hand_back(self, tickets: list[int], is_held_up: bool) -> None:
        if tickets:
            self._reporter.send(messages.Returned(tickets, is_held_up))


def _import_numba_quickly() -> None:
    """Numba looks for SciPy's BLAS once, which takes 0.2 s. No kernel of ours uses it."""
    hidden = "scipy.linalg.cython_blas"
    if hidden not in sys.modules:
        sys.modules[hidden] = None  # type: ignore[assignment]
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[hidden]


def _held_bytes(reading: Reading) -> int:
    """A file that is streamed fills a group by itself."""
    if reading.content is not None and not isinstance(reading.content, bytes):
        return _GROUP_BYTES
    entries = reading.outcome.page.entries if reading.outcome.page else []
    return len(reading.content or b"") + sum(len(e.task.content or b"") for e in entries if e.task)


def main() -> None:
    coordinator = Parent()
    reporter = Reporter(coordinator)
    try:
        Worker(coordinator.messages(ToWorker), reporter).run()
    except BaseException as error:
        reporter.fail(error)


if __name__ == "__main__":
    main()
