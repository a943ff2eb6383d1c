"""A worker on this machine, as the pool sees it."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Protocol

import msgspec

from facesieve import kernels
from facesieve.engine.worker import messages
from facesieve.engine.worker.messages import Broken, Order, Reply
from facesieve.export.terminal import printable
from facesieve.export.folders import cache_folder

if TYPE_CHECKING:
    import psutil

log = logging.getLogger("facesieve.worker")

_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# glibc would return each picture's buffers to the system, and fault them in again for the next.
_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # huge pages, where the system offers them
}


class Link(Protocol):
    """The way to one worker. No method blocks, except `wait`."""

    def send(self, order: Order) -> None: ...

    def memory(self) -> int:
        """Resident bytes, or 0 if unknown."""

    def kill(self) -> None: ...

    def wait(self) -> None:
        """Until the worker has gone."""


# Starts a worker, given what to call (from one other thread) with each reply, then once with how
# the worker ended.
Launch = Callable[[Callable[[Reply], None], Callable[[str], None]], Link]


class Process:
    """A `Link` to a fresh interpreter: no fork, and no second import of the host's `__main__`."""

    def __init__(self, on_reply: Callable[[Reply], None], on_end: Callable[[str], None]) -> None:
        self._on_reply, self._on_end = on_reply, on_end
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._watched: psutil.Process | None = None
        self._killed = False
        self._last_words = ""
        self._thread = _thread(self._run)

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def memory(self) -> int:
        import psutil

        with suppress(psutil.Error):
            if self._process:
                self._watched = self._watched or psutil.Process(self._process.pid)
                family = [self._watched]
                if sys.platform == "win32":  # a virtual environment's python.exe is a launcher
                    family += family[0].children()
                return sum(process.memory_info().rss for process in family)
        return 0

    def kill(self) -> None:
        self._killed = True
        if self._process:
            self._process.kill()

    def wait(self) -> None:
        if self._thread is not threading.current_thread():
            self._thread.join(10)  # longer only if it is stuck in a dead disk's driver

    def _run(self) -> None:
        """On Linux the worker dies with the thread that started it, so this one outlives it."""
        try:
            self._process = process = start()
        except OSError as error:
            self._on_end(str(error))
            return
        assert process.stdin
        assert process.stdout
        assert process.stderr
        if self._killed:
            process.kill()
        writer = _thread(self._write, process.stdin)
        listener = _thread(self._note_errors, process.stderr)
        try:
            self._read(process.stdout)
        except Exception as error:
            self._on_reply(Broken(f"the coordinator failed: {error!r}"))
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        process.kill()
        status = process.wait()
        self._orders.put(None)
        process.stdout.close()
        writer.join(1)
        listener.join(1)
        if status >= 0:
            self._on_end(f"exit status {status}; {self._last_words}".rstrip("; "))
        else:
            self._on_end(signal.strsignal(-status) or f"signal {-status}")

    def _read(self, pipe: IO[bytes]) -> None:
        if not any(line.endswith(messages.GREETING) for line in pipe):
            return
        decode = msgspec.msgpack.Decoder(Reply).decode
        while body := messages.receive(pipe):
            self._on_reply(decode(body))

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            while order := self._orders.get():
                messages.send(pipe, order)

    def _note_errors(self, pipe: IO[bytes]) -> None:
        """Decoders chatter about damaged files; only the last line of a failed start matters."""
        with pipe:
            while line := pipe.readline(1000):
                self._last_words = printable(line.decode(errors="replace").strip())
                log.debug("%s", self._last_words)


def start(
    module: str = "facesieve.engine.worker",
    python: str | None = None,
    stderr: int | None = subprocess.PIPE,
) -> "subprocess.Popen[bytes]":
    """Run one of our modules, single-threaded, with pipes to it. It calls `take_pipes`."""
    environment = _MALLOC | dict(os.environ) | dict.fromkeys(_ONE_THREAD, "1")
    environment["PYTHONPATH"] = os.pathsep.join(os.path.abspath(p) for p in sys.path if p)
    if not os.access(kernels.__path__[0], os.W_OK):  # Numba would need a writable home folder
        environment.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))
    if python:  # another installation, which must import its own packages
        del environment["PYTHONPATH"]
    # Out of the terminal's reach: on Ctrl-C the coordinator stops its workers itself.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    process = subprocess.Popen(
        # -P: import nothing from the working folder, which may be evidence.
        [python or sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environment,
        start_new_session=sys.platform != "win32",
        creationflags=flags,
    )
    if sys.platform == "linux":  # a large message then crosses in a few writes
        import fcntl

        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 256 << 10)
    return process


def _thread(target: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=args, name="facesieve", daemon=True)
    thread.start()
    return thread
