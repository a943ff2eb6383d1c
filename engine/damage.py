"""Turning whatever went wrong with a file into words, and keeping what survives."""

import errno
from collections.abc import Iterator
from typing import Self

from facesieve.engine.errors import EvidenceError, MissingPart, Refused, Transient
from facesieve.engine.record import Status, readable
from facesieve.engine.task import Finding
from facesieve.export.errors import RunError

# Damage can provoke these too, but they usually mean that a program is wrong.
_MISTAKES = (TypeError, AttributeError, NameError, AssertionError, ImportError, SystemError)


class Surviving:
    """The pieces of a stream up to any damage, which is then kept instead of raised."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self.damage: Finding | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        try:
            return next(self._pieces)
        except (StopIteration, Refused):
            raise
        except Exception as error:
            if is_transient(error) and not isinstance(error, MissingPart):
                raise
            self.damage = problem(error)
            raise StopIteration from None


def is_transient(error: BaseException) -> bool:
    """Whether the machine or the software, rather than the content, may be at fault."""
    return any(
        isinstance(cause, (Transient, MemoryError, *_MISTAKES))
        or (isinstance(cause, OSError) and cause.errno not in (None, errno.EINVAL))
        for cause in _causes(error)
    )


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if mistake := next((cause for cause in _causes(error) if isinstance(cause, _MISTAKES)), None):
        return readable(f"facesieve or a library failed, and the file may be sound: {mistake!r}")
    cause = readable(str(error) or type(error).__name__)
    return cause if isinstance(error, EvidenceError) else f"damaged: {cause}"


def problem(error: BaseException) -> Finding:
    """What a file's record says of an error. A RunError belongs in no record, and is raised."""
    for cause in _causes(error):
        if isinstance(cause, RunError):
            raise cause
    status: Status = "refused" if isinstance(error, Refused) else "failed"
    return Finding(status, describe(error), retry=is_transient(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
