"""gzip, bzip2, xz, LZMA, Zstandard, LZ4, lzip and .Z files: a TAR, or one compressed file."""

import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import BinaryIO, cast

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.archives import libarchive, tar
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.streams import forward_only, from_pieces, rewindable

_SIGNATURES = {b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
_SIGNATURES |= {b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)}
_SIGNATURES |= {b"\x1f\x9d%c" % (0x80 + bits): "compress" for bits in range(9, 17)}
_SIGNATURES |= {b"\x04\x22\x4d\x18": "lz4", b"LZIP\x01": "lzip"}
# The old LZMA format has no signature: only its usual settings, then "the size is unknown".
_SIGNATURES |= {
    b"]%b" % (1 << n).to_bytes(4, "little") + b"\xff" * 8: "lzma" for n in range(16, 27)
}
_ANY = tuple(_SIGNATURES)
_SUFFIXES = {"gzip": "gz", "bzip2": "bz2", "xz": "xz", "zstd": "zst"}
_SUFFIXES |= {"compress": "Z", "lz4": "lz4", "lzip": "lz", "lzma": "lzma"}
_PIECE = 1 << 20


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
    if format in ("xz", "lzma"):
        import lzma

        return lzma.LZMAFile(stream)
    if format == "lz4":
        import lz4.frame

        return cast(io.BufferedIOBase, lz4.frame.LZ4FrameFile(stream))
    if format in ("lzip", "compress"):
        pieces = _unlzip(stream) if format == "lzip" else libarchive.uncompress(stream)
        return cast(io.BufferedIOBase, forward_only(from_pieces(pieces)))
    return cast(io.BufferedIOBase, zstandard().ZstdFile(stream))


def zstandard() -> ModuleType:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _unlzip(stream: BinaryIO) -> Iterator[bytes]:
    """One or more members, each a header, bare LZMA data, and a trailer with its checksum."""
    import lzma

    while (header := stream.read(6))[:5] == b"LZIP\x01":
        bare = {"id": lzma.FILTER_LZMA1, "dict_size": 1 << min(header[-1] & 31, 29)}
        unpacker, checksum = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[bare]), 0
        while not unpacker.eof:
            data = stream.read(_PIECE >> 4) if unpacker.needs_input else b""
            if unpacker.needs_input and not data:
                raise EvidenceError("cut short")
            yield (piece := unpacker.decompress(data, _PIECE))
            checksum = zlib.crc32(piece, checksum)
        stream.seek(-len(unpacker.unused_data), io.SEEK_CUR)
        if stream.read(20)[:4] != checksum.to_bytes(4, "little"):
            raise EvidenceError("the lzip checksum does not match")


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
