"""FTK Imager's AD1 logical evidence files: a tree of items, each a list of zlib chunks."""

import struct
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO

from facesieve.engine.container import Container, Member
from facesieve.engine.containers import split
from facesieve.engine.errors import EvidenceError, MissingPart, Refused
from facesieve.engine.files import parts
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.segments import StraySegment
from facesieve.engine.files.streams import random_access, window
from facesieve.engine.record import name_from_bytes

_SIGNATURE = b"ADSEGMENTEDFILE\0"
_PART = struct.Struct("<24xII")  # its number, and how many there are
_MARGIN = 512  # each part's header, which offsets leave out
_ITEM = "<QQ8xQQII"  # next, first child, chunks, size, kind, and the name's length
_FOLDER, _MOST_CHUNK_BYTES, _MOST_PATH = 5, 16 << 20, 32_767


def sniff(head: bytes, tail: bytes) -> str | None:
    return "ad1" if head.startswith(_SIGNATURE) and len(head) > _MARGIN else None


def open_among(format: str, stream: BinaryIO, beside: Beside) -> Container:
    number, count = _PART.unpack(stream.read(_PART.size))
    if number > 1:
        raise StraySegment("a later part of an AD1 file, and an earlier one is missing")
    later = _later(beside.name, beside) if count > 1 else []
    files = [stream, *(split.joined([name], beside) for name in later)]
    bodies = [window(file, _MARGIN, split.size_of(file, beside) - _MARGIN) for file in files]
    container = _Ad1(split.joined([*bodies], beside), len(files) < count)
    container.other_bytes = sum(beside.size(name) or 0 for name in later)
    return container


def takes(leader: str, name: str, beside: Beside) -> bool:
    return _PART.unpack(beside.start(leader, _PART.size))[1] > 1 and name in _later(leader, beside)


def _later(name: str, beside: Beside) -> list[str]:
    found: list[str] = []
    for number, part in enumerate(parts.present(parts.ad1_parts_after(name), beside), 2):
        head = beside.start(part, _MARGIN + 1)
        if not sniff(head, b"") or _PART.unpack_from(head)[0] != number:
            break
        found.append(part)
    return found


class _Ad1(Container):
    """A key is the item's offset."""

    def __init__(self, stream: BinaryIO, lacks_a_part: bool) -> None:
        self._stream, self._size = stream, split.size_of(stream, Beside())
        self._missing = (
            MissingPart("a later part of the AD1 file is missing") if lacks_a_part else None
        )
        signature, version, self._chunk_bytes, self._first = self._fields("<16sI4xI8xQ", 0)
        if not signature.startswith(b"ADLOGICALIMAGE") or version not in (3, 4):
            raise Refused("an AD1 file of an unknown kind: extract its files, and scan those")
        if not 0 < self._chunk_bytes <= _MOST_CHUNK_BYTES:
            raise EvidenceError("the AD1 file's header is damaged")

    def members(self) -> Iterator[Member]:
        waiting, seen = [(self._first, "")], {0}
        damage: EvidenceError | None = self._missing
        while waiting:
            at, folder = waiting.pop()
            if at in seen:
                continue
            seen.add(at)
            try:
                following, child, chunks, size, kind, length = self._fields(_ITEM, at)
                if len(folder) + length > _MOST_PATH:
                    raise EvidenceError("an item of the AD1 file is damaged")
                name = folder + name_from_bytes(self._read(at + struct.calcsize(_ITEM), length))
            except EvidenceError as error:
                damage = damage or error
                continue
            waiting += [(following, folder), (child, name + "/")]
            if size and not chunks and kind != _FOLDER:
                yield Member(str(at), name, size, skipped="its content was not acquired")
            elif kind != _FOLDER:
                yield Member(str(at), name, size)
        if damage:
            raise damage

    def open(self, key: str) -> BinaryIO:
        _, _, chunks, size, _, _ = self._fields(_ITEM, int(key))

        @lru_cache(2)
        def chunk(number: int) -> bytes:
            start, end = self._fields("<QQ", chunks + 8 + 8 * number)
            packed = self._read(start, max(0, min(end - start, 2 * self._chunk_bytes + 64)))
            try:
                return zlib.decompressobj().decompress(packed, self._chunk_bytes + 1)
            except zlib.error:
                raise EvidenceError("a chunk of the AD1 file is damaged") from None

        def read_at(offset: int, count: int) -> bytes:
            number, skip = divmod(offset, self._chunk_bytes)
            return chunk(number)[skip : min(skip + count, self._chunk_bytes)]

        return random_access(read_at, size)

    def _fields(self, layout: str, at: int) -> tuple:  # type: ignore[type-arg]
        return struct.unpack(layout, self._read(at, struct.calcsize(layout)))

    def _read(self, at: int, count: int) -> bytes:
        if at + count > self._size:
            raise self._missing or EvidenceError("the AD1 file is cut short or damaged")
        self._stream.seek(at)
        return self._stream.read(count)
