"""The three hashes that every record carries."""

from __future__ import annotations

from functools import cache
from hashlib import md5, sha1, sha256
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_SHARED_FROM_BYTES = 256 << 10  # a smaller piece is hashed before a thread has woken


class Hashes:
    """Where cores are idle, MD5 and SHA-1 are computed on them while the caller reads on."""

    idle_cores = 0  # that this process may borrow

    __slots__ = ("_elsewhere", "_hashes", "size")

    def __init__(self, start: bytes = b"") -> None:
        self.size = len(start)
        self._hashes = (
            md5(start, usedforsecurity=False),
            sha1(start, usedforsecurity=False),
            sha256(start),
        )
        self._elsewhere: list[Future[None]] = []

    def update(self, piece: bytes) -> None:
        self._wait()
        self.size += len(piece)
        lent = min(self.idle_cores, 2) if len(piece) >= _SHARED_FROM_BYTES else 0
        self._elsewhere = [_threads().submit(each.update, piece) for each in self._hashes[:lent]]
        for each in self._hashes[lent:]:
            each.update(piece)

    def digests(self) -> tuple[str, str, str]:
        """MD5, SHA-1 and SHA-256, in hexadecimal."""
        self._wait()
        first, second, third = self._hashes
        return first.hexdigest(), second.hexdigest(), third.hexdigest()

    def _wait(self) -> None:
        while self._elsewhere:
            self._elsewhere.pop().result()


@cache
def _threads() -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(2, "facesieve")
