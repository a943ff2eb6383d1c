"""A worker on this machine, as the pool sees it."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Protocol

import msgspec

from facesieve.engine.worker.messages import Broken, ToCoordinator, ToWorker
from facesieve.export.child import Child


class Link(Protocol):
    """The way to one worker. No method blocks, except `wait`."""

    def send(self, message: ToWorker) -> None: ...

    def memory(self) -> int:
        """Resident bytes, or 0 if unknown."""

    def kill(self) -> None: ...

    def wait(self) -> None:
        """Until the worker has gone."""


# Starts a worker, given what to call (from one other thread) with each reply, then once with how
# the worker ended.
Launch = Callable[[Callable[[ToCoordinator], None], Callable[[str], None]], Link]


class LocalLink:
    """One thread writes to the worker and another reads, so that the pool never waits for it."""

    def __init__(
        self, on_reply: Callable[[ToCoordinator], None], on_end: Callable[[str], None]
    ) -> None:
        self._on_reply, self._on_end = on_reply, on_end
        self._unsent: SimpleQueue[ToWorker | None] = SimpleQueue()
        self._child: Child | None = None
        self._killed = False
        self._reader = threading.Thread(target=self._run, name="facesieve", daemon=True)
        self._reader.start()

    def send(self, message: ToWorker) -> None:
        self._unsent.put(message)

    def memory(self) -> int:
        import psutil

        with suppress(psutil.Error):
            if self._child:
                family = [psutil.Process(self._child.pid)]
                if sys.platform == "win32":  # a virtual environment's python.exe is a launcher
                    family += family[0].children()
                return sum(process.memory_info().rss for process in family)
        return 0

    def kill(self) -> None:
        self._killed = True
        if self._child:
            self._child.kill()

    def wait(self) -> None:
        if self._reader is not threading.current_thread():
            self._reader.join(10)  # longer only if it is stuck in a dead disk's driver

    def _run(self) -> None:
        try:
            self._child = child = Child("facesieve.engine.worker")
        except OSError as error:
            self._on_end(str(error))
            return
        if self._killed:
            child.kill()
        writer = threading.Thread(target=self._write, args=[child], name="facesieve", daemon=True)
        writer.start()
        decode = msgspec.msgpack.Decoder(ToCoordinator).decode
        try:
            while body := child.receive():
                self._on_reply(decode(body))
        except Exception as error:
            self._on_reply(Broken(f"the coordinator failed: {error}"))
        self._unsent.put(None)
        how = child.close()
        writer.join(1)
        self._on_end(how)

    def _write(self, child: Child) -> None:
        while message := self._unsent.get():
            child.send(message)
