"""What a worker tells the coordinator, and when."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from facesieve.engine.record import readable
from facesieve.engine.task import Finding
from facesieve.engine.worker import messages
from facesieve.export.child import Parent
from facesieve.export.errors import FacesieveError

_QUIET_S = 0.45  # the coordinator hears of progress at least about this often
_LONGEST_WAIT_S = 3600  # for an engine to be built, or for a large detector on a large picture


class Reporter:
    """Safe from many threads. Progress is shown only where there was some: silence means a hang."""

    def __init__(self, coordinator: Parent) -> None:
        self._coordinator = coordinator
        self._findings: deque[tuple[int, Finding]] = deque()
        self._waits: dict[object, float] = {}  # when each `waiting` block began
        self._moved, self._last_sent = False, 0.0

    def send(self, message: messages.ToCoordinator) -> None:
        self._coordinator.send(message)
        self._last_sent = time.monotonic()

    def progress(self) -> None:
        self._moved = True

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Around work that cannot show its progress, and is given long before it counts as hung."""
        self._waits[wait := object()] = time.monotonic()
        try:
            yield
        finally:
            del self._waits[wait]

    def found(self, ticket: int, finding: Finding) -> None:
        """It goes with the next `flush` or `beat`."""
        self._findings.append((ticket, finding))

    def flush(self) -> None:
        if self._findings:
            self._send_findings()

    def beat(self) -> None:
        """Call this several times a second."""
        now = time.monotonic()
        if now - self._last_sent > _QUIET_S:
            moved, self._moved = self._moved, False
            waits = list(self._waits.values())
            if moved or self._findings or (waits and now - min(waits) < _LONGEST_WAIT_S):
                self._send_findings()

    def fail(self, error: BaseException) -> NoReturn:
        """Stop the run: this is no file's fault."""
        cause = str(error) if isinstance(error, FacesieveError) else repr(error)
        with suppress(OSError):
            self.send(messages.Broken(readable(cause)))
        os._exit(1)

    def _send_findings(self) -> None:
        findings = []
        with suppress(IndexError):  # another thread may be taking them too
            while True:
                findings.append(self._findings.popleft())
        self.send(messages.Found(findings))
