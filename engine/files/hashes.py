"""The three hashes that every record carries."""

from hashlib import md5, sha1, sha256


class Hashes:
    __slots__ = ("_md5", "_sha1", "_sha256", "size")

    def __init__(self, start: bytes = b"") -> None:
        self.size = len(start)
        self._md5 = md5(start, usedforsecurity=False)
        self._sha1 = sha1(start, usedforsecurity=False)
        self._sha256 = sha256(start)

    def update(self, piece: bytes) -> None:
        self.size += len(piece)
        for digest in (self._md5, self._sha1, self._sha256):
            digest.update(piece)

    def digests(self) -> tuple[str, str, str]:
        """MD5, SHA-1 and SHA-256, in hexadecimal."""
        return self._md5.hexdigest(), self._sha1.hexdigest(), self._sha256.hexdigest()
