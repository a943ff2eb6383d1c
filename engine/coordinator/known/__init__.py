"""Known files, by MD5, SHA-1 or SHA-256, from any number of lists of any size."""

import os
from collections.abc import Iterable
from hashlib import sha256

from facesieve.engine.coordinator.known.cache import index_of
from facesieve.engine.files.paths import real_path
from facesieve.engine.record import Record


class KnownFiles:
    """Used under the pool's lock."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        by_file = {real_path(path): os.fspath(path) for path in paths}
        self._indexes = [index_of(path) for path in by_file.values()]
        # The same for the same hashes, however they are ordered or spelled.
        total = sum(index.total for index in self._indexes)
        self.summary = {
            "hashes": sum(index.count for index in self._indexes),
            "fingerprint": sha256(str(total).encode()).hexdigest()[:32],
        }

    def holds(self, record: Record) -> bool:
        digests = [bytes.fromhex(text) for text in (record.md5, record.sha1, record.sha256) if text]
        return any(digest in index for index in self._indexes for digest in digests)

    def close(self) -> None:
        for index in self._indexes:
            index.close()
