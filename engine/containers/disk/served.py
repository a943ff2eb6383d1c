"""Hands an image to one of libyal's libraries, which turn a failed read into an error of theirs."""

from collections.abc import Iterator
from contextlib import contextmanager

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import reads
from facesieve.engine.files.streams import random_access


class Served:
    """Use the library that was given `file` only inside `reading`."""

    def __init__(self, image: Image, start: int) -> None:
        self._image, self._start = image, start
        self._failure: Exception | None = None
        # Unbuffered, or reading ahead could fail on bytes that nothing needs.
        self.file = random_access(self._read_at, image.size - start).detach()  # type: ignore[attr-defined]

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Ends with the image's own error if there was one. `what` describes any other."""
        self._failure = None
        try:
            yield
        except (OSError, UnicodeError, OverflowError):
            reads.check()
            raise self._failure or EvidenceError(what) from None
        if self._failure:
            raise self._failure

    def _read_at(self, offset: int, count: int) -> bytes:
        try:
            return self._image.read_at(self._start + offset, count)
        except Exception as error:
            self._failure = error
            raise
