"""TAR archives: read in place when plain, and in order when compressed."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, cast

from facesieve.engine.container import LINK, Container, Member, utc_time
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.streams import forward_only, window
from facesieve.engine.task import Area

if TYPE_CHECKING:
    from tarfile import TarInfo

_BLOCK = 512
_LONGEST_GAP = 64 << 20  # between members of a compressed TAR, which could otherwise be endless


def sniff(head: bytes, tail: bytes) -> str | None:
    """By the first header's checksum, because the oldest variant has no signature."""
    if len(head) < _BLOCK or head[155] not in b" \0":
        return None
    digits = head[148:156].strip(b" \0")
    if not digits or digits.strip(b"01234567"):
        return None
    return "tar" if int(digits, 8) == sum(head[:148] + b" " * 8 + head[156:_BLOCK]) else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return Tar(stream)


class Tar(Container):
    """A member's key is the offset of its header."""

    def __init__(self, stream: BinaryIO, sequential: bool = False) -> None:
        import tarfile

        self.sequential = sequential
        self._stream = stream
        self._archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
        self._current: TarInfo | None = None
        self._strays: dict[int, int] = {}  # where each run of blocks that are in no member ends

    def members(self) -> Iterator[Member]:
        offset, gap, damage, stray_from = 0, 0, None, None
        while True:
            entry = self._entry_at(offset)
            if entry is None:  # the end marker, or damage: more may follow either
                block = self._block_at(offset)
                if not block:
                    break
                if any(block):
                    damage = damage or f"a TAR header is damaged at byte {offset:,}"
                    stray_from = stray_from or offset
                    self._strays[stray_from] = offset + len(block)
                offset, gap = offset + _BLOCK, gap + _BLOCK
                if self.sequential and gap > _LONGEST_GAP:
                    raise EvidenceError(damage or f"the TAR was not read past byte {offset:,}")
                continue
            self._current, key, offset = entry, str(offset), self._archive.offset
            stray_from = None
            if not entry.isdir():
                yield _member(key, entry)
            self._stream.seek(offset - 1)
            if not self._stream.read(1):
                raise EvidenceError("the TAR is cut short")
        if damage:
            raise EvidenceError(damage)

    def open(self, key: str) -> BinaryIO:
        entry = self._current if self.sequential else self._entry_at(int(key))
        if entry is None:
            raise EvidenceError("the member's TAR header is damaged")
        if entry.issparse():
            return forward_only(cast(BinaryIO, self._archive.extractfile(entry)).read)
        return window(self._stream, entry.offset_data, entry.size)

    def unread(self) -> Area:
        if self.sequential:  # its places are not those of the compressed file
            return Area([])
        return Area.of(self._strays.items(), self._stream.seek(0, io.SEEK_END))

    def _entry_at(self, offset: int) -> TarInfo | None:
        """`TarFile.next` would keep every entry, and end in silence at a damaged one."""
        import tarfile

        if not sniff(self._block_at(offset), b""):
            return None
        self._stream.seek(offset)
        try:
            entry = tarfile.TarInfo.fromtarfile(self._archive)
        except tarfile.HeaderError:
            return None
        return entry if entry.size >= 0 and self._archive.offset > offset else None

    def _block_at(self, offset: int) -> bytes:
        self._stream.seek(offset)
        return self._stream.read(_BLOCK)


def _member(key: str, entry: TarInfo) -> Member:
    member = Member(key, entry.name, entry.size, utc_time(entry.mtime))
    if entry.issym():
        member.skipped = f"{LINK}; it points to {entry.linkname}"
    elif entry.islnk():
        member.skipped = f"a hard link to {entry.linkname}, which has its own record"
    elif entry.isdev():
        member.skipped = "a device or FIFO, not a file"
    return member
