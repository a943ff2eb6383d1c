"""Whether what was carved from a disk's free space already has a record, as a deleted file's."""

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import BinaryIO

from facesieve.engine.container import SMALL_BYTES, Container, ends, identify, open_container
from facesieve.engine.containers import appended
from facesieve.engine.containers.carving import Find, open_carved
from facesieve.engine.damage import is_transient, problem
from facesieve.engine.errors import MissingExtra, MissingPart
from facesieve.engine.files import reads
from facesieve.engine.task import Recovered

# Past these a picture gets a second record, which does less harm than none.
_MOST_MEMBERS, _MOST_BYTES, _MOST_DEPTH = 20_000, 512 << 20, 3


class Deleted:
    """Its space may have been overwritten since, so lying there does not make a picture its own."""

    def __init__(
        self, disk: BinaryIO, parts: list[Recovered], open: Callable[[str], BinaryIO]
    ) -> None:
        self._disk, self._open = disk, open
        self._ahead = sorted(parts, key=lambda part: part.start, reverse=True)
        self._around: list[Recovered] = []
        self._digests = lru_cache(4)(self._read_digests)
        self._members = self._bytes = 0

    def hold(self, find: Find) -> bool:
        """Ask in the disk's order."""
        while self._ahead and self._ahead[-1].start <= find.start:
            self._around.append(self._ahead.pop())
        self._around = [part for part in self._around if part.end > find.start]
        return any(self._holds(part, find) for part in self._around)

    def _holds(self, part: Recovered, find: Find) -> bool:
        is_whole = find.extents[-1][1] <= part.end
        if part.is_first and part.start == find.start and not find.encoding:
            return find.size <= part.size and self._digests(part.key) != set()
        if (digests := self._digests(part.key)) is None:
            return is_whole
        if not digests or find.size > SMALL_BYTES:
            return False
        with open_carved(self._disk, find.key) as stream:
            return hashlib.sha256(stream.read()).digest() in digests

    def _read_digests(self, key: str) -> set[bytes] | None:
        """Of its members. None if it is carved itself, and empty if it cannot be read."""
        self._members = self._bytes = 0
        digests = set()
        with _up_to_damage(), self._open(key) as stream:
            if identify(*ends(stream)) is None:
                return None
            digests.add(b"")
            digests.update(self._inside(stream, 1))
        return digests

    def _inside(self, stream: BinaryIO, depth: int) -> Iterator[bytes]:
        kind = identify(*ends(stream))
        if not kind or not (kind.module or kind.format in appended.FORMATS):
            return
        with _up_to_damage(), closing(open_container(kind, stream, None)) as container:
            for content in self._contents(container):
                yield hashlib.sha256(content).digest()
                if depth < _MOST_DEPTH:
                    yield from self._inside(io.BytesIO(content), depth + 1)

    def _contents(self, container: Container) -> Iterator[bytes]:
        for member in container.members():
            self._members += 1
            if self._members > _MOST_MEMBERS or self._bytes > _MOST_BYTES:
                return
            if not (member.problem or member.skipped or member.area):
                content = b""
                with _up_to_damage(), container.open(member.key) as stream:
                    content = stream.read(SMALL_BYTES)
                self._bytes += max(len(content), member.size or 0)
                yield content


@contextmanager
def _up_to_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_transient(error) and not isinstance(error, MissingPart | MissingExtra):
            raise
        problem(error)  # raises what should stop the run
    reads.check()
