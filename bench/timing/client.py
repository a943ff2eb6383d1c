"""Asking a timing process for measurements."""

import subprocess
import threading
from collections import deque
from contextlib import suppress
from typing import Self

import msgspec

from facesieve.bench.timing import messages as wire
from facesieve.engine.worker import messages
from facesieve.engine.coordinator import local_link as process
from facesieve.export.terminal import printable
from facesieve.export.errors import ConfigError, RunError

_LONGEST_S = 3600.0  # building a GPU engine can take many minutes


class Lost(RunError):
    """The timing process crashed, or took too long."""


class Timer:
    """A fresh process of this build, or of the one that `python` has installed."""

    def __init__(self, python: str | None = None) -> None:
        self._process = process.start("facesieve.bench.timing_process", python)
        assert self._process.stdin
        assert self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._greeted = False
        self._last_words: deque[bytes] = deque(maxlen=1)
        self._listener = threading.Thread(
            target=self._last_words.extend, args=[self._process.stderr], daemon=True
        )
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.wait()
        self._listener.join(1)
        self._answers.close()
        if self._process.stderr and not self._listener.is_alive():
            self._process.stderr.close()

    def ask(
        self, request: wire.Request, kind: type[wire.A], within_s: float = _LONGEST_S
    ) -> wire.A:
        self.send(request)
        return self.receive(kind, within_s)

    def send(self, request: wire.Request) -> None:
        with suppress(OSError):  # `receive` tells why
            messages.send(self._requests, request)

    def receive(self, kind: type[wire.A], within_s: float = _LONGEST_S) -> wire.A:
        alarm = threading.Timer(within_s, self._process.kill)
        alarm.start()
        try:
            if not self._greeted:
                self._greeted = any(line.endswith(messages.GREETING) for line in self._answers)
            body = messages.receive(self._answers)
        finally:
            alarm.cancel()
        if body is None:
            self._listener.join(1)
            cause = printable(b"".join(self._last_words).decode(errors="replace").strip())
            raise Lost(f"the timing process ended: {cause or 'it crashed or hung'}")
        answer = msgspec.msgpack.decode(body, type=wire.Answer)
        if isinstance(answer, wire.Failed):
            raise (ConfigError if answer.is_wrong_use else RunError)(answer.reason)
        assert isinstance(answer, kind)
        return answer
