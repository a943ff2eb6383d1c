"""XAR archives, and so macOS installer packages."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from facesieve.engine.container import LINK, Container, Member
from facesieve.engine.containers.archives.compressed import decompressed
from facesieve.engine.containers.archives.zip import inflate
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import forward_only, from_pieces, window

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MOST_INDEX_BYTES = 64 << 20
_PACKED = {"application/x-bzip2": "bzip2", "application/x-xz": "xz", "application/x-lzma": "xz"}
_STORED, _ZLIB = "application/octet-stream", "application/x-gzip"


def sniff(head: bytes, tail: bytes) -> str | None:
    return "xar" if head.startswith(b"xar!\0") and head.startswith(b"\0\x01", 6) else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return _Xar(stream)


class _Xar(Container):
    """A key is the file's place in the index."""

    def __init__(self, stream: BinaryIO) -> None:
        from xml.etree import ElementTree

        start, packed, size = struct.unpack(">4xH2xQQ", stream.read(24))
        if max(packed, size) > _MOST_INDEX_BYTES:
            raise Refused(f"past the limit of {_MOST_INDEX_BYTES >> 20} MiB for a XAR index")
        stream.seek(start)
        index = zlib.decompressobj().decompress(stream.read(packed), size + 1)
        self._stream, self._heap = stream, start + packed
        self._files = [*_walk(ElementTree.fromstring(index).findall("toc/file"), "")]
        self.count = len(self._files)

    def members(self) -> Iterator[Member]:
        for index, (name, file) in enumerate(self._files):
            member = Member(str(index), name)
            if file.find("data") is not None:
                member.size = int(file.findtext("data/size", "0"))
            elif file.findtext("type") == "directory":
                continue
            else:
                is_link = file.findtext("type") == "symlink"
                member.skipped = LINK if is_link else "it has no bytes of its own"
            yield member

    def open(self, key: str) -> BinaryIO:
        file = self._files[int(key)][1]
        offset, length, size = (
            int(file.findtext(f"data/{field}", "0")) for field in ("offset", "length", "size")
        )
        packed, encoding = (
            window(self._stream, self._heap + offset, length),
            file.find("data/encoding"),
        )
        style = _STORED if encoding is None else encoding.get("style")
        if style == _STORED:
            return packed
        if style == _ZLIB:
            return forward_only(from_pieces(_exactly(inflate(packed, zlib.MAX_WBITS), size)))
        if style in _PACKED:
            pieces = iter(decompressed(_PACKED[style], packed).read1, b"")
            return forward_only(from_pieces(_exactly(pieces, size)))
        raise Refused(f"unsupported XAR compression ({style})")


def _walk(files: list[Element], folder: str) -> Iterator[tuple[str, Element]]:
    for file in files:
        name = folder + file.findtext("name", "")
        yield name, file
        yield from _walk(file.findall("file"), name + "/")


def _exactly(pieces: Iterator[bytes], size: int) -> Iterator[bytes]:
    for piece in pieces:
        if (size := size - len(piece)) < 0:
            break
        yield piece
    if size:
        raise EvidenceError("it does not unpack to its stated size")
