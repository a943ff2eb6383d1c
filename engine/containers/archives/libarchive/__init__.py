"""cpio and LHA archives, and the reading of RAR, LZX cabinets and .Z files, by libarchive."""

import re
from collections.abc import Iterator
from contextlib import closing
from typing import BinaryIO

from facesieve.engine.container import LINK, Container, Member, utc_time
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import forward_only, from_pieces

_CPIO = re.compile(
    rb"07070(?:[12][0-9A-Fa-f]{104}|7[0-7]{70})[^\0]"
    rb"|(?:\xc7\x71.{4}.[\x41\x81\xa1].{12}[^\0]\0|\x71\xc7.{4}[\x41\x81\xa1].{13}\0[^\0])"
    rb".{4}[^\0-\x1f]{1,254}\0",  # the old binary form, in either byte order
    re.DOTALL,
)
_LHA = re.compile(rb"..-lh[0-7d]-.{13}[\0-\x03]", re.DOTALL)


def sniff(head: bytes, tail: bytes) -> str | None:
    return "cpio" if _CPIO.match(head) else "lha" if _LHA.match(head) else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return Archive(format, stream)


def uncompress(stream: BinaryIO) -> Iterator[bytes]:
    """The content of a .Z file."""
    from facesieve.engine.containers.archives.libarchive.binding import Reader

    with closing(Reader(stream, "format_raw", "format_empty", "filter_compress")) as reader:
        if reader.next():
            yield from reader.pieces()


class Archive(Container):
    """A key is the entry's place in the archive."""

    sequential = True

    def __init__(self, format: str, stream: BinaryIO) -> None:
        """`format` is libarchive's name for it."""
        from facesieve.engine.containers.archives.libarchive.binding import Reader

        stream.seek(0)
        self.reader = Reader(stream, f"format_{format}")

    def members(self) -> Iterator[Member]:
        index = -1
        while entry := self.reader.next():
            index += 1
            if entry.is_folder:
                continue
            member = Member(str(index), entry.name, entry.size, utc_time(entry.modified))
            if entry.is_encrypted:
                member.problem = Refused("encrypted")
            elif entry.is_link:
                member.skipped = LINK
            elif entry.same_as and not entry.size:
                member.skipped = f"a hard link to {entry.same_as}, which has its own record"
            elif entry.is_special and not entry.size:
                member.skipped = "a device or FIFO, not a file"
            self._size = entry.size
            yield member

    def open(self, key: str) -> BinaryIO:
        return forward_only(from_pieces(self._pieces(self._size)))

    def close(self) -> None:
        self.reader.close()

    def _pieces(self, size: int | None) -> Iterator[bytes]:
        total = 0
        for piece in self.reader.pieces() if size != 0 else ():
            total += len(piece)
            yield piece
        if total < (size or 0):
            raise EvidenceError("cut short")
