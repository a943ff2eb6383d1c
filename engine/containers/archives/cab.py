"""Cabinet archives.

libarchive reads those packed with LZX. Its Windows build lacks zlib, so the usual MSZIP is here.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import BinaryIO, NamedTuple

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.archives.libarchive import Archive
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import from_pieces, rewindable, window
from facesieve.engine.record import name_from_bytes
from facesieve.engine.task import Area

_HEADER, _FOLDER = struct.Struct("<8xI4xI6xHHH4x"), struct.Struct("<IHH")
_FILE, _DATA = struct.Struct("<IIHHH2x"), struct.Struct("<IHH")
_HAS_PREVIOUS, _HAS_NEXT, _HAS_RESERVE = 1, 2, 4
_MSZIP, _CONTINUED, _BLOCK_BYTES = 1, 0xFFFD, 32768
_SPANS = "it runs on from or into another cabinet: extract the set, and scan the files"


class _File(NamedTuple):
    folder: int
    offset: int
    member: Member


def sniff(head: bytes, tail: bytes) -> str | None:
    return "cab" if head.startswith(b"MSCF\0\0\0\0") else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    cabinet = _Cabinet(stream)
    is_plain = all(method & 15 <= _MSZIP for _, _, method in cabinet.folders)
    return cabinet if is_plain else Archive("cab", stream)


class _Cabinet(Container):
    """Files lie end to end in compressed runs called folders. A key is the file's place."""

    sequential = True

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        header = _HEADER.unpack(stream.read(_HEADER.size))
        self._end, files_at, folders, self.count, self._flags = header
        folder_gap = self._data_gap = 0
        if self._flags & _HAS_RESERVE:
            gap, folder_gap, self._data_gap = struct.unpack("<HBB", stream.read(4))
            stream.read(gap)
        for _ in range(2 * (self._flags & (_HAS_PREVIOUS | _HAS_NEXT)).bit_count()):
            self._name()
        size = _FOLDER.size + folder_gap
        self.folders = [_FOLDER.unpack_from(stream.read(size)) for _ in range(folders)]
        stream.seek(files_at)
        files = [self._file(index) for index in range(self.count or 0)]
        self._files = sorted(files, key=lambda file: file[:2])
        self._current = self._files[0] if files else None
        self._run: tuple[int, int, BinaryIO] | None = None  # a folder, how far it was read, and it

    def members(self) -> Iterator[Member]:
        owners: dict[tuple[int, int, int | None], str] = {}
        for file in self._files:
            folder, offset, member = self._current = file
            if folder >= _CONTINUED or (self._flags & _HAS_PREVIOUS and self._is_continued(folder)):
                member.problem = Refused(_SPANS)
            elif folder >= len(self.folders):
                member.problem = EvidenceError("its place in the cabinet is damaged")
            elif member.size and (owner := owners.get((folder, offset, member.size))):
                member.skipped = f"the same bytes as {owner}, which has its own record"
            else:
                owners[folder, offset, member.size] = member.name
            yield member

    def unread(self) -> Area:
        return Area.of([(self._end, self._stream.seek(0, io.SEEK_END))])

    def open(self, key: str) -> BinaryIO:
        assert self._current is not None
        folder, offset, member = self._current
        size = member.size or 0
        is_ahead = self._run and self._run[0] == folder and self._run[1] <= offset
        run = (
            self._run[2]
            if self._run and is_ahead
            else rewindable(from_pieces(self._blocks(folder)))
        )
        self._run = folder, offset + size, run
        return window(run, offset, size)

    def _is_continued(self, folder: int) -> bool:
        return folder == 0 and any(file.folder in (0xFFFD, 0xFFFF) for file in self._files[-8:])

    def _blocks(self, folder: int) -> Iterator[bytes]:
        at, count, method = self.folders[folder]
        history = b""
        for _ in range(count):
            self._stream.seek(at)
            header = self._stream.read(_DATA.size + self._data_gap)
            checksum, packed, size = _DATA.unpack_from(header.ljust(_DATA.size, b"\0"))
            block = data = self._stream.read(packed)
            at += len(header) + packed
            if method & 15 == _MSZIP:
                block = zlib.decompressobj(-15, history).decompress(data[2:], _BLOCK_BYTES)
                history = (history + block)[-_BLOCK_BYTES:]
            if not self._data_gap and checksum and checksum != _sum(data) ^ _sum(header[4:]):
                raise EvidenceError("the cabinet's checksum does not match")
            if len(block) != size:
                raise EvidenceError("the cabinet is cut short or damaged")
            yield block

    def _file(self, index: int) -> _File:
        size, offset, folder, date, time = _FILE.unpack(self._stream.read(_FILE.size))
        member = Member(str(index), name_from_bytes(self._name()).replace("\\", "/"), size)
        with suppress(ValueError):
            day = 1980 + (date >> 9), date >> 5 & 15, date & 31
            member.modified = datetime(*day, time >> 11, time >> 5 & 63, 2 * (time & 31))
        return _File(folder, offset, member)

    def _name(self) -> bytes:
        start = self._stream.tell()
        name = self._stream.read(1024).partition(b"\0")[0]
        self._stream.seek(start + len(name) + 1)
        return name


def _sum(data: bytes) -> int:
    """The exclusive or of little-endian words, and of the bytes left over as a big-endian one."""
    import numpy as np

    words = np.frombuffer(data, "<u4", len(data) // 4)
    return int(np.bitwise_xor.reduce(words)) ^ int.from_bytes(data[4 * len(words) :], "big")
