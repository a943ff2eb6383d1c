"""Finds the files of a RAR 4 archive, and makes an archive of any of them to be unpacked."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from facesieve.engine.containers import split
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.streams import window

SIGNATURE = b"Rar!\x1a\x07\0"
IS_PART, IS_SOLID, IS_ENCRYPTED = 0x1, 0x8, 0x80  # an archive's flags
_FROM_BEFORE, _GOES_ON, _IS_LARGE, _HAS_DATA = 0x1, 0x2, 0x100, 0x8000  # a file's
_BLOCK = struct.Struct("<2xBHH")  # type, flags and the header's size
_MAIN, _FILE, _END = 0x73, 0x74, 0x7B


@dataclass(slots=True)
class File:
    header: bytes  # of its last piece, which has the whole file's checksum
    lacks_start: bool
    pieces: list[tuple[BinaryIO, int, int]] = field(default_factory=list)  # part, start and size

    @property
    def goes_on(self) -> bool:
        return bool(self.header[3] & _GOES_ON)

    @property
    def packed(self) -> int:
        return sum(size for _, _, size in self.pieces)

    def header_for(self, packed: int) -> bytes:
        header = bytearray(self.header)
        header[3] &= ~(_FROM_BEFORE | _GOES_ON)
        struct.pack_into("<I", header, 7, packed % 2**32)
        if _BLOCK.unpack_from(header)[1] & _IS_LARGE:
            struct.pack_into("<I", header, 32, packed >> 32)
        return _summed(bytes(header[2:]))


class Listing:
    def __init__(self, parts: list[BinaryIO]) -> None:
        self.files: list[File] = []
        self.is_cut = False
        for part in parts:
            for header, start, size in self._blocks(part):
                is_continued = bool(header[3] & _FROM_BEFORE)
                if not (is_continued and self.files and self.files[-1].goes_on):
                    self.files.append(File(header, is_continued))
                self.files[-1].header = header
                self.files[-1].pieces.append((part, start, size))

    def _blocks(self, part: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
        """Each file header, with the start and size of as much of its data as there is."""
        at, end = len(SIGNATURE), part.seek(0, io.SEEK_END)
        while at < end:
            part.seek(at)
            header = part.read(_BLOCK.size)
            kind, flags, size = _BLOCK.unpack(header.ljust(_BLOCK.size, b"\0"))
            if kind == _END:
                return
            header += part.read(max(0, size - _BLOCK.size))
            if size != len(header) or (kind == _FILE and not _is_sound(header, flags)):
                break
            length = int.from_bytes(header[7:11], "little") if flags & _HAS_DATA else 0
            if kind == _FILE:
                length += int.from_bytes(header[32:36], "little") << 32 if flags & _IS_LARGE else 0
                yield header, at + size, min(length, end - at - size)
            at += size + length
        self.is_cut |= at != end


def archive_of(files: list[File], solid: bool = False, empty: bool = False) -> BinaryIO:
    """With `empty` it has only their headers."""
    main = _summed(struct.pack("<BHH6x", _MAIN, IS_SOLID * solid, 13))
    streams: list[BinaryIO | str] = [io.BytesIO(SIGNATURE + main)]
    for file in files:
        streams.append(io.BytesIO(file.header_for(0 if empty else file.packed)))
        streams += [] if empty else [window(*piece) for piece in file.pieces]
    return split.joined(streams, Beside())


def _is_sound(header: bytes, flags: int) -> bool:
    return len(header) >= (40 if flags & _IS_LARGE else 32) and _summed(header[2:]) == header


def _summed(body: bytes) -> bytes:
    return struct.pack("<H", zlib.crc32(body) & 0xFFFF) + body
