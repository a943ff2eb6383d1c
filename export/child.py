"""Running one of our modules in a process of its own, and exchanging messages with it.

Each message is a length, then MessagePack. Builds of different releases speak this to each other in
`facesieve regress --against`, so neither the greeting nor the framing may change.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Self

import msgspec

from facesieve import kernels
from facesieve.export.folders import cache_folder
from facesieve.export.terminal import printable

log = logging.getLogger("facesieve.worker")

_GREETING = b"facesieve worker\n"  # a child's first words: whatever came before is not ours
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


class Child:
    """The parent's side. The child is a fresh, single-threaded interpreter that makes a `Parent`.

    There is no fork, and no second import of the host's `__main__`. `python` names another
    installation. What the child prints is logged at `level`. One thread may send while another
    receives, and any may kill.
    """

    def __init__(self, module: str, python: str | None = None, level: int = logging.DEBUG) -> None:
        self._last_words, self._greeted = "", False
        started: SimpleQueue[subprocess.Popen[bytes] | OSError] = SimpleQueue()
        self._keeper = threading.Thread(
            target=self._keep, args=(module, python, level, started), name="facesieve", daemon=True
        )
        self._keeper.start()
        if isinstance(process := started.get(), OSError):
            raise process
        assert process.stdin
        assert process.stdout
        self._process, self._requests, self._replies = process, process.stdin, process.stdout
        self.pid = process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def send(self, message: object) -> None:
        with suppress(OSError, ValueError):  # it has ended, and `receive` is about to say so
            _write(self._requests, message)

    def receive(self, within_s: float | None = None) -> bytes | None:
        """The next message's body, or None if the child has ended. A late child is killed."""
        alarm = None if within_s is None else threading.Timer(within_s, self.kill)
        try:
            if alarm:
                alarm.start()
            self._greeted = self._greeted or any(line.endswith(_GREETING) for line in self._replies)
            return _read(self._replies)
        finally:
            if alarm:
                alarm.cancel()

    def kill(self) -> None:
        self._process.kill()

    def close(self, grace_s: float = 1.0) -> str:
        """Tell it to end, kill it if it does not, and say how it ended."""
        closer = threading.Thread(target=self._close_requests, daemon=True)  # a sender may block it
        closer.start()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        self.kill()
        status = self._process.wait()
        closer.join(1)
        self._keeper.join(1)
        self._replies.close()
        if status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        return f"exit status {status}; {self._last_words}".rstrip("; ")

    def _close_requests(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def _keep(self, module: str, python: str | None, level: int, started: SimpleQueue[Any]) -> None:
        """On Linux the child dies with the thread that started it, so this one outlives it."""
        try:
            process = _start(module, python)
        except OSError as error:
            started.put(error)
            return
        started.put(process)
        assert process.stderr
        with process.stderr:
            while line := process.stderr.readline(1000):
                self._last_words = printable(line.decode(errors="replace").strip())
                log.log(level, "%s", self._last_words)


class Parent:
    """The child's side. Its pipes are out of the way of whatever a library prints or reads."""

    def __init__(self) -> None:
        _confine()
        self._requests, self._replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._replies.write(_GREETING)
        self._sending = threading.Lock()

    def messages(self, kind: Any) -> Iterator[Any]:
        """Until the parent has gone."""
        return map(msgspec.msgpack.Decoder(kind).decode, iter(lambda: _read(self._requests), None))

    def send(self, message: object) -> None:
        with self._sending:
            _write(self._replies, message)


def serve(kind: Any, answer: Callable[[Any], object]) -> None:
    """Be a child that answers each request of this type, until its parent has no more."""
    parent = Parent()
    for request in parent.messages(kind):
        parent.send(answer(request))


def start_guarded(
    work: Callable[[], object], on_error: Callable[[BaseException], object]
) -> threading.Thread:
    """Start a thread whose failure is handled, rather than printed while others wait for it."""

    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            on_error(error)

    thread = threading.Thread(target=guarded, name="facesieve", daemon=True)
    thread.start()
    return thread


def _write(pipe: IO[bytes], message: object) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(8))
    pipe.write(body)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes | None:
    prefix = pipe.read(8)
    body = pipe.read(size := int.from_bytes(prefix)) if len(prefix) == 8 else b""
    return body if body and len(body) == size else None


def _start(module: str, python: str | None) -> "subprocess.Popen[bytes]":
    environment = _MALLOC | dict(os.environ) | dict.fromkeys(_ONE_THREAD, "1")
    environment["PYTHONPATH"] = os.pathsep.join(os.path.abspath(p) for p in sys.path if p)
    if not os.access(kernels.__path__[0], os.W_OK):  # Numba would need a writable home folder
        environment.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))
    if python:  # another installation, which must import its own packages
        del environment["PYTHONPATH"]
    # Out of the terminal's reach: on Ctrl-C the parent stops its children itself.
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    process = subprocess.Popen(
        # -P: import nothing from the working folder, which may be evidence.
        [python or sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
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


def _confine() -> None:
    """Leave no core dump, which would hold evidence, and do not outlive the parent."""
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
