"""Turning whatever went wrong with a file into words, and keeping what survives."""

import errno
from collections.abc import Iterator
from typing import Self

from facesieve.engine.pipeline.messages import Finding
from facesieve.engine.problems import Changed, EvidenceError, Refused, Transient  # noqa: F401
from facesieve.engine.record import Status, readable


class Surviving:
    """The pieces of a stream up to any damage, which is then noted instead of raised."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self.damage: str | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        try:
            return next(self._pieces)
        except Exception as error:
            if isinstance(error, StopIteration | Refused) or may_pass(error):
                raise
            self.damage = describe(error)
            raise StopIteration from None


def may_pass(error: BaseException) -> bool:
    """Whether the machine, rather than the content, may be at fault."""
    if isinstance(error, OSError):
        return error.errno not in (None, errno.EINVAL)
    if isinstance(error, Transient | MemoryError | ImportError):
        return True
    return error.__cause__ is not None and may_pass(error.__cause__)


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    cause = readable(str(error) or type(error).__name__)
    return cause if isinstance(error, EvidenceError) else f"damaged: {cause}"


def problem(error: BaseException) -> Finding:
    status: Status = "refused" if isinstance(error, Refused) else "failed"
    return Finding(status, describe(error), retry=may_pass(error))
