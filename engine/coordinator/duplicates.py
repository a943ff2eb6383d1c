"""Infers identical content once, by its SHA-256."""

import msgspec

from facesieve.engine.coordinator.pool import Job
from facesieve.engine.coordinator.scratch import Scratch
from facesieve.engine.task import Finding

_decode = msgspec.msgpack.Decoder(Finding).decode


class Duplicates:
    """Used under the pool's lock."""

    def __init__(self) -> None:
        self._claims: dict[str, list[Job]] = {}  # the first job decodes, and the others wait
        self._db = Scratch(
            "CREATE TABLE findings (sha256 BLOB PRIMARY KEY, finding BLOB) WITHOUT ROWID"
        )

    def claim(self, sha256: str, job: Job) -> bool:
        """True if `job` must decode. Otherwise it is finished from here, now or later."""
        if jobs := self._claims.get(sha256):
            jobs.append(job)
            return False
        query = "SELECT finding FROM findings WHERE sha256 = ?"
        if row := self._db.execute(query, [bytes.fromhex(sha256)]).fetchone():
            job.finished(_decode(row[0]))
            return False
        self._claims[sha256] = [job]
        return True

    def settle(self, sha256: str, finding: Finding) -> None:
        """Called by the job that decoded."""
        packed = msgspec.msgpack.encode(finding)
        if not finding.retry:
            self._db.execute("INSERT INTO findings VALUES (?, ?)", [bytes.fromhex(sha256), packed])
        for job in self._claims.pop(sha256)[1:]:
            job.finished(_decode(packed))

    def close(self) -> None:
        self._db.close()
