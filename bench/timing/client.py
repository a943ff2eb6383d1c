"""Asking a timing process for measurements."""

from typing import Self

import msgspec

from facesieve.bench.timing import messages as wire
from facesieve.export.child import Child
from facesieve.export.errors import ConfigError, RunError

_LONGEST_S = 3600.0  # building a GPU engine can take many minutes


class Lost(RunError):
    """The timing process crashed, or took too long."""


class Timer:
    """A fresh process of this build, or of the one that `python` has installed."""

    def __init__(self, python: str | None = None) -> None:
        self._child = Child("facesieve.bench.timing_process", python)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.close(grace_s=2)

    def ask(
        self, request: wire.Request, kind: type[wire.A], within_s: float = _LONGEST_S
    ) -> wire.A:
        self.send(request)
        return self.receive(kind, within_s)

    def send(self, request: wire.Request) -> None:
        self._child.send(request)

    def receive(self, kind: type[wire.A], within_s: float = _LONGEST_S) -> wire.A:
        if (body := self._child.receive(within_s)) is None:
            raise Lost(f"the timing process crashed or hung: {self._child.close()}")
        answer = msgspec.msgpack.decode(body, type=wire.Answer)
        if isinstance(answer, wire.Failed):
            raise (ConfigError if answer.is_wrong_use else RunError)(answer.reason)
        assert isinstance(answer, kind)
        return answer
