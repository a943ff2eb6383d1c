"""RAR 4 and older.

libarchive reads no solid archive of these versions, and fails on some other sound files. `rars`
reads them all, but in memory. So libarchive is left with the large files and the damaged ones.
"""

import io
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from stat import S_ISLNK
from typing import Any, BinaryIO

import rars

from facesieve.engine.container import LINK, SMALL_BYTES, Container, Member
from facesieve.engine.containers import split
from facesieve.engine.containers.archives.libarchive import Archive
from facesieve.engine.containers.archives.rar import blocks
from facesieve.engine.errors import EvidenceError, MissingPart, Refused
from facesieve.engine.files.streams import forward_only, from_pieces, read_some

MOST_PACKED, MOST_UNPACKED = 512 << 20, 1 << 30  # of a solid archive
_HELD_BYTES = 256 << 20
_UNIX, _STORED = 3, 0x30
_FAILURES = (rars.Error, OSError, ValueError)


class Rar(Container):
    """A key is the file's place in the archive."""

    def __init__(self, parts: list[BinaryIO]) -> None:
        self._listing = blocks.Listing(parts)
        self._files = self._listing.files
        self.count = len(self._files)

    def members(self) -> Iterator[Member]:
        for index, file in enumerate(self._files):
            if (entry := _entry(file)).is_dir() and not entry.file_size:
                continue
            member = Member(str(index), entry.filename.replace("\\", "/"), entry.file_size)
            with suppress(TypeError, ValueError):
                member.modified = datetime(*entry.date_time)
            if entry.is_encrypted:
                member.problem = Refused("encrypted")
            elif file.lacks_start:
                member.problem = MissingPart(split.STRAY)
            elif entry.host_os == _UNIX and S_ISLNK(entry.file_attr) and entry.file_size <= 4096:
                member.skipped = LINK
            yield member
        if self._listing.is_cut or any(file.goes_on or file.lacks_start for file in self._files):
            raise EvidenceError("the RAR archive is cut short or damaged")

    def open(self, key: str) -> BinaryIO:
        file = self._files[int(key)]
        most = SMALL_BYTES if file.header[25] == _STORED else _HELD_BYTES
        if max(file.packed, _entry(file).file_size) <= most:
            content = blocks.archive_of([file]).read()
            with suppress(*_FAILURES):
                return io.BytesIO(_unpack(rars.RarFile.from_bytes(content), [0], most)[0])
        return forward_only(from_pieces(_streamed(file)))


class Solid(Rar):
    """Each file builds on those before, so each batch is unpacked from the archive's start."""

    sequential = True

    def __init__(self, parts: list[BinaryIO]) -> None:
        super().__init__(parts)
        self._entries = [_entry(file) for file in self._files]
        packed = sum(file.packed for file in self._files)
        if packed > MOST_PACKED or sum(e.file_size for e in self._entries) > MOST_UNPACKED:
            raise Refused(
                f"past the limit for a solid RAR 4 archive, which is {MOST_PACKED >> 20} MiB packed"
                f" and {MOST_UNPACKED >> 20:,} MiB unpacked: extract its files, and scan those"
            )
        self._archive = rars.RarFile.from_bytes(blocks.archive_of(self._files, solid=True).read())
        self._held: dict[int, bytes] = {}
        self._most = len(self._files)  # in a batch: halved to close in on damage
        self._damage: tuple[int, EvidenceError] | None = None

    def open(self, key: str) -> BinaryIO:
        index = int(key)
        while index not in self._held:
            if self._damage and index >= self._damage[0]:
                raise self._damage[1]
            batch, self._held = self._batch(index), {}
            try:
                contents = _unpack(self._archive, batch, MOST_UNPACKED)
                self._held = dict(zip(batch, contents, strict=True))
            except _FAILURES as error:
                self._most = max(1, len(batch) // 2)
                if len(batch) == 1:
                    self._damage = index, EvidenceError(f"damaged: {error}")
        return io.BytesIO(self._held[index])

    def _batch(self, first: int) -> list[int]:
        batch, size = [first], self._entries[first].file_size
        for index in range(first + 1, min(first + self._most, len(self._entries))):
            if (size := size + self._entries[index].file_size) > _HELD_BYTES:
                break
            if not self._entries[index].is_dir():
                batch.append(index)
        return batch


def _entry(file: blocks.File) -> Any:
    return rars.RarFile.from_bytes(blocks.archive_of([file], empty=True).read()).infolist()[0]


def _unpack(archive: Any, places: list[int], most: int) -> list[bytes]:
    entries, options = archive.infolist(), rars.ReadOptions(max_total_output_bytes=most)
    return list(archive.read_many([entries[place] for place in places], options=options))


def _streamed(file: blocks.File) -> Iterator[bytes]:
    """libarchive does not check a stored file's checksum."""
    checksum = 0
    with closing(Archive("rar", blocks.archive_of([file]))) as archive:
        for member in archive.members():
            stream = archive.open(member.key)
            while piece := read_some(stream, 1 << 20):
                checksum = zlib.crc32(piece, checksum)
                yield piece
    if file.header[16:20] != checksum.to_bytes(4, "little"):
        raise EvidenceError("the RAR checksum does not match")
