"""A list of known files, by MD5, SHA-1 or SHA-256."""

import os
import re
from collections import defaultdict
from hashlib import sha256

from facesieve.engine.record import Record
from facesieve.export.errors import ConfigError
from facesieve.export.text import read_text

# A whole field, or a word at either end of a line as `md5sum` and `openssl` print it.
_HASH = re.compile(
    r"""(?:^|[,;|\t]|=\ ) [ "'\\]* ([0-9a-f]{32} (?:[0-9a-f]{8} | [0-9a-f]{32})?)
        (?= [ "'\t,;|] | $ )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)


class KnownFiles:
    """Digests are packed by length and first two bytes, so each takes little more than its size."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        buckets: dict[tuple[int, bytes], bytearray] = defaultdict(bytearray)
        count = total = 0
        text = read_text(os.fspath(path), errors="replace")  # the names do not matter
        for found in _HASH.finditer(_COMMENT.sub("", text)):
            digest = bytes.fromhex(found[1])
            bucket = buckets[len(digest), digest[:2]]
            if digest not in bucket:
                bucket += digest
                count += 1
                total += int.from_bytes(digest)
        if not count:
            raise ConfigError(f"{path} holds no MD5, SHA-1 or SHA-256 hash")
        self._buckets = dict(buckets)
        # The same for the same hashes, however they are ordered or spelled.
        fingerprint = sha256(str(total).encode()).hexdigest()[:32]
        self.summary = {"hashes": count, "fingerprint": fingerprint}

    def holds(self, record: Record) -> bool:
        for text in (record.md5, record.sha1, record.sha256):
            digest = bytes.fromhex(text or "")
            if digest and digest in self._buckets.get((len(digest), digest[:2]), b""):
                return True
        return False
