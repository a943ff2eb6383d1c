"""The compound file format, a small FAT file system ([MS-CFB]). Streams are read in place."""

import io
import struct
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from facesieve.engine.containers.documents import parts
from facesieve.engine.errors import EvidenceError

_STORAGE, _STREAM = 1, 2
_SMALL, _MINI_SECTOR = 4096, 64  # a stream below the first size lies in sectors of the second
_ENTRY = struct.Struct("<64sHBx3I36xIQ")


@dataclass(slots=True)
class Entry:
    name: str
    is_stream: bool
    first: int
    size: int
    links: tuple[int, int, int]  # to two siblings and a child
    folder: str = "lost/"  # until the directory's tree reaches it
    parent: int | None = None
    streams: dict[str, "Entry"] = field(default_factory=dict)  # of a storage


class _Sectors:
    """Equal sectors of a stream, and the table that chains them."""

    def __init__(self, stream: BinaryIO, start: int, size: int) -> None:
        self.stream, self._start, self.size = stream, start, size
        self._end = stream.seek(0, io.SEEK_END)
        self.count = max(0, -((start - self._end) // size))
        self.table = array("I")

    def chain(self, sector: int, size: int | None = None) -> list[int]:
        most = self.count if size is None else -(-size // self.size)
        chain: dict[int, None] = {}
        while len(chain) < most and sector < self.count and sector not in chain:
            chain[sector] = None
            sector = self.table[sector] if sector < len(self.table) else sector + 1
        return list(chain)

    def open(self, sectors: Iterable[int], size: int | None = None) -> BinaryIO:
        starts: list[int] = []
        sizes: list[int] = []
        for sector in sectors:
            start = self._start + sector * self.size
            length = min(self.size, self._end - start)
            if starts and starts[-1] + sizes[-1] == start:
                sizes[-1] += length
            else:
                starts.append(start)
                sizes.append(length)
        return parts.joined(self.stream, starts, sizes, size)

    def numbers(self, sectors: Iterable[int]) -> "array[int]":
        data = self.open(sectors).read()
        return array("I", data[: len(data) // 4 * 4])


class Compound:
    def __init__(self, stream: BinaryIO) -> None:
        shift, tables, directory, mini_table, more = parts.fields("<30xH12xII8xI4xI", stream, 0)
        if shift not in (9, 12):
            raise EvidenceError("damaged compound file header")
        self._large = large = _Sectors(stream, 1 << shift, 1 << shift)
        self._own = self._read_table(tables, more)
        self._own += (chain := large.chain(directory))
        self.entries = dict(_entries(large.open(chain).read(), is_old=shift == 9))
        if 0 not in self.entries:
            raise EvidenceError("the compound file's directory is damaged or cut off")
        self._own += (chain := large.chain(self.entries[0].first, self.entries[0].size))
        self._small = _Sectors(large.open(chain), 0, _MINI_SECTOR)
        self._own += (chain := large.chain(mini_table))
        self._small.table = large.numbers(chain)
        self._link()
        room = large.count * large.size
        sizes = sorted(min(one.size, room) for one in self.entries.values() if one.is_stream)
        if sum(sizes[:-16]) > 2 * room:
            raise EvidenceError("damaged compound file: its streams overlap")

    def open(self, entry: Entry) -> BinaryIO:
        sectors = self._sectors(entry)
        return sectors.open(sectors.chain(entry.first, entry.size), entry.size)

    def surviving(self, entry: Entry) -> BinaryIO:
        """As `open`, but a stream that is cut short just ends early."""
        sectors = self._sectors(entry)
        stream = sectors.open(chain := sectors.chain(entry.first, entry.size))
        return sectors.open(chain, min(entry.size, stream.seek(0, io.SEEK_END)))

    def unused(self) -> Iterator[BinaryIO]:
        """The sectors that no stream has, of each size."""
        for sectors, used in ((self._large, set(self._own)), (self._small, set())):
            for entry in self.entries.values():
                if entry.is_stream and self._sectors(entry) is sectors:
                    used.update(sectors.chain(entry.first, entry.size))
            yield sectors.open(at for at in range(sectors.count) if at not in used)

    def _sectors(self, entry: Entry) -> _Sectors:
        return self._small if entry.size < _SMALL else self._large

    def _read_table(self, count: int, more: int) -> list[int]:
        """Returns the sectors that hold the table and its index."""
        large, index = self._large, set()
        sectors = list(parts.fields("<109I", large.stream, 76))
        count = min(count, large.count // (large.size // 4) + 1)
        while len(sectors) < count and more < large.count - 1 and more not in index:
            index.add(more)
            *listed, more = large.numbers([more])
            sectors += listed
        for sector in sectors[:count]:
            if sector >= large.count:
                break  # chains are then taken to run straight on
            large.table += large.numbers([sector])
        return [*sectors[:count], *index]

    def _link(self) -> None:
        root = self.entries[0]
        root.name, root.folder, root.parent = "", "", 0
        waiting = [(root.links[2], 0, "")]
        while waiting:
            number, parent, folder = waiting.pop()
            if (entry := self.entries.get(number)) and entry.parent is None:
                entry.parent, entry.folder = parent, folder
                waiting += [(sibling, parent, folder) for sibling in entry.links[:2]]
                if entry.is_stream:
                    self.entries[parent].streams.setdefault(entry.name, entry)
                else:
                    waiting.append((entry.links[2], number, f"{folder}{entry.name}/"[-1000:]))


def _entries(directory: bytes, is_old: bool) -> Iterator[tuple[int, Entry]]:
    whole = directory[: len(directory) // _ENTRY.size * _ENTRY.size]
    for number, row in enumerate(_ENTRY.iter_unpack(whole)):
        stored, _, kind, left, right, child, first, size = row
        if kind in (_STORAGE, _STREAM) or not number:
            name = stored.decode("utf-16-le", "replace").partition("\0")[0]
            name = "".join(letter for letter in name if letter >= " ")
            size = size & 0xFFFFFFFF if is_old else min(size, 1 << 60)
            is_stream = kind == _STREAM and number > 0
            yield number, Entry(name, is_stream, first, size, (left, right, child))
