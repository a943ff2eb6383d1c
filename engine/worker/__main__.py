"""A worker process. Its main thread reads and decodes; others infer, listen and report."""

from __future__ import annotations

import gc
import math
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, NoReturn, TypeVar

import msgspec

from facesieve.engine.containers.opener import Opener
from facesieve.engine.worker import messages
from facesieve.engine.task import Action, Finding, Task
from facesieve.engine.worker.messages import Reply, Setup, Verdict, Work
from facesieve.engine.worker.read import Reading
from facesieve.engine.record import readable
from facesieve.export.errors import FacesieveError

if TYPE_CHECKING:
    from facesieve.engine.worker.detect import Detecting

T = TypeVar("T")

_BEAT_S = 0.15
_QUIET_S = 0.45  # the coordinator hears of progress at least about this often
_HAND_BACK_S = 0.5  # waiting tasks go back once the main thread has been this long on one file
_GROUP_BYTES, _GROUP_S = 32 << 20, 0.05  # opened before the coordinator is told
_SETTLE_S = 0.1  # opening that runs this far over pauses for the pictures that are with a GPU
_IDLE_S = 60  # then open containers are closed
_LOAD_S = 3600  # building a GPU engine can take many minutes


class Worker:
    def __init__(self, orders: IO[bytes], replies: IO[bytes]) -> None:
        self._orders, self._replies = orders, replies
        self._setup = msgspec.msgpack.decode(messages.receive(orders) or b"", type=Setup)
        self._opener = Opener(os.fsdecode(self._setup.spill_folder) or None, self._read_on)
        self._main_thread = threading.get_ident()
        self._sending = threading.Lock()
        self._unopened: deque[tuple[int, Task]] = deque()
        self._undecoded: deque[tuple[int, Reading]] = deque()
        self._findings: deque[tuple[int, Finding]] = deque()
        self._arrivals: SimpleQueue[None] = SimpleQueue()
        self._verdicts: SimpleQueue[Verdict] = SimpleQueue()
        self._detecting: Detecting | None = None
        self._moved, self._last_sent = False, 0.0
        self._file_began, self._loading_until, self._settle_at = math.inf, 0.0, math.inf

    def run(self) -> NoReturn:
        self._send(messages.Ready(True))
        self._start(self._listen)
        self._start(self._report)
        while True:
            self._file_began = math.inf
            try:
                self._arrivals.get(timeout=_IDLE_S)
            except Empty:
                self._opener.close()
            while self._unopened:
                self._open_group()
                self._decode_group()
            self._settle()

    def fail(self, error: BaseException) -> NoReturn:
        """Stop the run: this is no file's fault."""
        cause = str(error) if isinstance(error, FacesieveError) else repr(error)
        with suppress(OSError):
            self._send(messages.Broken(readable(cause)))
        os._exit(1)

    def _open_group(self) -> None:
        outcomes, media = [], {}
        held, deadline = 0, time.monotonic() + _GROUP_S
        self._settle_at = deadline + _SETTLE_S
        while held < _GROUP_BYTES and (item := _pop(self._unopened)):
            self._file_began, self._moved = time.monotonic(), True
            reading = Reading(item[1], self._opener)
            outcomes.append((item[0], reading.outcome))
            if reading.content is not None:
                media[item[0]] = reading
                held += len(reading.content) if isinstance(reading.content, bytes) else _GROUP_BYTES
            if page := reading.outcome.page:
                held += sum(len(e.task.content or b"") for e in page.entries if e.task)
            if self._file_began > deadline or item[1].action == Action.LIST:
                break
        self._settle_at = math.inf
        self._send(messages.Opened(outcomes))
        if not media:
            return
        granted = self._verdicts.get().tickets
        self._file_began = math.inf
        for ticket in granted:
            reading = media.pop(ticket)
            if isinstance(reading.content, bytes):
                self._undecoded.append((ticket, reading))
            else:  # first, so that what waits behind it can go to other workers
                self._undecoded.appendleft((ticket, reading))
        for reading in media.values():
            reading.close()

    def _decode_group(self) -> None:
        if self._undecoded:
            self._detecting = self._detecting or self._load()
        else:
            self._settle()
        while self._detecting and (item := _pop(self._undecoded)):
            self._file_began, self._moved = time.monotonic(), True
            self._detecting.decode(*item, last=not self._undecoded)

    def _settle(self) -> None:
        """Wait for the pictures that are with a GPU, and send what has been found."""
        if self._detecting:
            self._detecting.finish()
        if self._findings:
            self._flush()

    def _load(self) -> Detecting:
        self._send(messages.Ready(False))
        self._loading_until = time.monotonic() + _LOAD_S
        gc.disable()  # the libraries' objects last, so searching them for cycles is wasted
        from facesieve.engine.worker.detect import Detecting

        detecting = Detecting(self._setup, self._found, self._progress, self.fail)
        gc.freeze()
        gc.enable()
        self._start(detecting.consume)
        self._file_began, self._loading_until = time.monotonic(), 0.0
        self._send(messages.Ready(True))
        return detecting

    def _listen(self) -> None:
        decode = msgspec.msgpack.Decoder(Work | Verdict).decode
        while body := messages.receive(self._orders):
            order = decode(body)
            if isinstance(order, Verdict):
                self._verdicts.put(order)
                continue
            for item in order.tasks:
                if item[1].action == Action.LIST:  # other workers are waiting for it
                    self._unopened.appendleft(item)
                else:
                    self._unopened.append(item)
            self._arrivals.put(None)
        os._exit(0)  # the coordinator has gone

    def _report(self) -> None:
        """Show progress only where there was some: silence is how a hang is noticed."""
        while True:
            time.sleep(_BEAT_S)
            now = time.monotonic()
            loading = now < self._loading_until
            if now - self._last_sent > _QUIET_S:
                moved, self._moved = self._moved, False
                if moved or loading or self._findings or (self._detecting and self._detecting.busy):
                    self._flush()
            if not loading and now - self._file_began > _HAND_BACK_S:
                self._hand_back()

    def _hand_back(self) -> None:
        tickets = []
        while opened := _pop(self._undecoded):
            opened[1].close()
            tickets.append(opened[0])
        while unopened := _pop(self._unopened):
            tickets.append(unopened[0])
        if tickets:
            self._send(messages.Returned(tickets))

    def _found(self, ticket: int, finding: Finding, last: bool) -> None:
        self._findings.append((ticket, finding))
        if last:
            self._flush()

    def _flush(self) -> None:
        self._send(messages.Found(list(iter(lambda: _pop(self._findings), None))))

    def _read_on(self) -> None:
        self._progress()
        if time.monotonic() > self._settle_at and threading.get_ident() == self._main_thread:
            self._settle_at = math.inf
            self._settle()

    def _progress(self) -> None:
        self._moved = True

    def _send(self, reply: Reply) -> None:
        with self._sending:
            messages.send(self._replies, reply)
            self._last_sent = time.monotonic()

    def _start(self, loop: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                loop()
            except BaseException as error:
                self.fail(error)

        threading.Thread(target=guarded, daemon=True).start()


def _pop(queue: deque[T]) -> T | None:
    """Safe while another thread pops too."""
    try:
        return queue.popleft()
    except IndexError:
        return None


def _confine() -> None:
    """Leave no core dump, which would hold evidence, and do not outlive the coordinator."""
    import ctypes

    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(0x0003)  # no error dialog, and so no crash report
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(1, ctypes.c_ulong(signal.SIGKILL))  # PR_SET_PDEATHSIG: works even in a hang
        # A system's dump collector may ignore the size limit, so also empty the dump.
        with suppress(OSError), open("/proc/self/coredump_filter", "w") as file:
            file.write("0")


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """The pipes from and to the parent, out of the way of whatever a library prints or reads."""
    _confine()
    orders, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    replies.write(messages.GREETING)
    return orders, replies


def main() -> None:
    # Numba looks for SciPy's BLAS as it starts, which takes 0.2 s. No kernel of ours uses it.
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    worker = Worker(*take_pipes())
    try:
        worker.run()
    except BaseException as error:
        worker.fail(error)


if __name__ == "__main__":
    main()
