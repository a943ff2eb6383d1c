"""Infers identical content once, by its SHA-256."""

from typing import Protocol

import msgspec

from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.coordinator.scratch import Scratch
from facesieve.engine.task import Finding

_decode = msgspec.msgpack.Decoder(Finding).decode


class Claimant(Protocol):
    def granted(self) -> None:
        """It must decode after all."""

    def finished(self, finding: Finding) -> None: ...


class Duplicates:
    """Used under the pool's lock."""

    def __init__(self) -> None:
        self._claims: dict[str, list[Claimant]] = {}  # the first decodes, and the others wait
        self._sizes: set[int] = set()  # of the large files so far
        self._behind: dict[int, list[tuple[str, Claimant]]] = {}  # an unhashed file of this size
        self._db = Scratch(
            "CREATE TABLE findings (sha256 BLOB PRIMARY KEY, finding BLOB) WITHOUT ROWID"
        )

    def claim_unhashed(self, size: int) -> bool:
        """True if a large file can be no copy. Then it is decoded, and `hashed` must follow."""
        if size in self._sizes:
            return False
        self._sizes.add(size)
        self._behind[size] = []
        return True

    def hashed(self, size: int, sha256: str | None, job: Claimant) -> None:
        if sha256:
            self._claims.setdefault(sha256, [job])
        for other_sha256, other in self._behind.pop(size):
            if self.claim(other_sha256, size, other):
                other.granted()

    def claim(self, sha256: str, size: int, job: Claimant) -> bool:
        """True if `job` must decode. Otherwise it is finished or granted, now or later."""
        if size > SMALL_BYTES:
            self._sizes.add(size)
            if size in self._behind:
                self._behind[size].append((sha256, job))
                return False
        if jobs := self._claims.get(sha256):
            jobs.append(job)
            return False
        query = "SELECT finding FROM findings WHERE sha256 = ?"
        if row := self._db.execute(query, [bytes.fromhex(sha256)]).fetchone():
            job.finished(_decode(row[0]))
            return False
        self._claims[sha256] = [job]
        return True

    def settle(self, sha256: str, job: Claimant, finding: Finding) -> None:
        """Called by a job that decoded. One whose container misstated its size may be a copy."""
        if self._claims.get(sha256, [None])[0] is not job:
            return
        packed = msgspec.msgpack.encode(finding)
        if not finding.retry:
            self._db.execute("REPLACE INTO findings VALUES (?, ?)", [bytes.fromhex(sha256), packed])
        for job in self._claims.pop(sha256)[1:]:
            job.finished(_decode(packed))

    def close(self) -> None:
        self._db.close()
