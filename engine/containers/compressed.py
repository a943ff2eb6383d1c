"""gzip, bzip2, xz and Zstandard files: a compressed TAR, or one compressed file."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, cast

from facesieve.engine.container import Container, Member
from facesieve.engine.containers import tar
from facesieve.engine.files.streams import forward_only, rewindable

_SIGNATURES = {b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
_SIGNATURES |= {b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)}
_ANY = tuple(_SIGNATURES)
_SUFFIXES = {"gzip": "gz", "bzip2": "bz2", "xz": "xz", "zstd": "zst"}


def sniff(head: bytes, tail: bytes) -> str | None:
    if not head.startswith(_ANY):
        return None
    return next(format for start, format in _SIGNATURES.items() if head.startswith(start))


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    content = rewindable(decompressed(format, stream).read1)
    head = b""
    with suppress(Exception):  # the one member's record will tell of the damage
        head = content.read(512)
    if not tar.sniff(head, b""):
        return Single(format, stream)
    content.seek(0)
    archive = tar.Tar(content, sequential=True)
    archive.format = f"tar.{_SUFFIXES[format]}"
    return archive


def decompressed(format: str, stream: BinaryIO) -> io.BufferedIOBase:
    if format == "gzip":
        import gzip

        return gzip.GzipFile(fileobj=stream, mode="rb")
    if format == "bzip2":
        import bz2

        return bz2.BZ2File(stream)
    if format == "xz":
        import lzma

        return lzma.LZMAFile(stream)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return cast(io.BufferedIOBase, zstd.ZstdFile(stream))


class Single(Container):
    """The member has no name of its own, so it takes the file's, less the suffix."""

    sequential = True
    count = 1

    def __init__(self, format: str, stream: BinaryIO) -> None:
        self.format, self._stream = format, stream

    def members(self) -> Iterator[Member]:
        yield Member("0", name="")

    def open(self, key: str) -> BinaryIO:
        self._stream.seek(0)
        return forward_only(decompressed(str(self.format), self._stream).read1)
