"""Where each of SQLite's three files keeps its pages.

A slot is one stored page, counted from 0. A log or a journal may hold many versions of a page.
"""

import io
import struct
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import BinaryIO

from facesieve.engine.container import HEAD_BYTES
from facesieve.engine.containers.documents.parts import fields, read_at
from facesieve.engine.containers.documents.sqlite import PAGE_SIZES, journal_layout
from facesieve.engine.errors import EvidenceError


class Pages(ABC):
    noun = "page"
    offsets: Sequence[int]  # by slot
    size: int
    reserved = 0  # bytes at the end of each page
    encoding = "utf-8"
    damage: str | None = None

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.end = self.stated_end = stream.seek(0, io.SEEK_END)
        self.trunks: set[int] = set()  # the slots that list free pages

    @abstractmethod
    def find(self, number: int, origin: int) -> int | None:
        """The slot of page `number`, as the page in the slot `origin` knew it."""

    @property
    def usable(self) -> int:
        return self.size - self.reserved

    def read(self, slot: int) -> bytes:
        return read_at(self.stream, self.offsets[slot], self.usable)

    def following(self, slot: int, origin: int) -> int | None:
        """The next page of an overflow chain. A trunk lost its link, but lists that page first."""
        link = read_at(self.stream, self.offsets[slot] + (8 if slot in self.trunks else 0), 4)
        return self.find(int.from_bytes(link), origin)

    def is_encrypted(self) -> bool:
        """SQLCipher leaves a log's own headers plain. A plain page starts with a small number."""
        firsts = [read_at(self.stream, offset, 1) for offset in self.offsets[:64]]
        return 2 * sum(first > b"\x0d" and first != b"S" for first in firsts) > len(firsts)

    def _set_size(self, size: int) -> None:
        if size not in PAGE_SIZES:
            raise EvidenceError(f"damaged SQLite header: pages of {size:,} bytes")
        self.size = size

    def _read_first_page(self, offset: int) -> None:
        reserved, encoding = fields(">20xB35xI", self.stream, offset)
        self.reserved = reserved if self.size - reserved >= 480 else 0
        self.encoding = {2: "utf-16-le", 3: "utf-16-be"}.get(encoding, "utf-8")


class Database(Pages):
    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        size, changes, pages, trunk, valid_for = fields(">16xH6xIII56xI", stream, 0)
        self._set_size(65536 if size == 1 else size)
        self._read_first_page(0)
        self.offsets = range(0, self.end, self.size)
        if changes == valid_for and pages * self.size > self.end:
            self.damage = "the database is cut short"
        elif changes == valid_for and pages:
            self.stated_end = pages * self.size
        self.free = bytearray(len(self.offsets))
        while (slot := self.find(trunk, 0)) and slot not in self.trunks:
            self.trunks.add(slot)
            page = self.read(slot)
            trunk, count = int.from_bytes(page[:4]), int.from_bytes(page[4:8])
            for (leaf,) in struct.iter_unpack(">I", page[8 : 4 * min(2 + count, len(page) // 4)]):
                self.free[self.find(leaf, 0) or slot] = True
            self.free[slot] = True

    def find(self, number: int, origin: int) -> int | None:
        return number - 1 if 0 < number <= len(self.offsets) else None


class Log(Pages):
    """Frames with another salt are left from before a checkpoint. They are read like the rest."""

    noun = "frame"

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._set_size(*fields(">I", stream, 8))
        self.offsets = range(32 + 24, self.end, 24 + self.size)
        self._versions: dict[tuple[int, int], list[int]] = defaultdict(list)
        self._salts: list[int] = []
        self._commits: list[int] = []
        for slot, offset in enumerate(self.offsets):
            number, commit, salt = fields(">IIQ", stream, offset - 24)
            self._versions[number, salt].append(slot)
            self._salts.append(salt)
            if commit:
                self._commits.append(slot)
            if number == 1 and offset + self.size <= self.end:
                self._read_first_page(offset)
        self._commits.append(len(self.offsets))

    def find(self, number: int, origin: int) -> int | None:
        commit = self._commits[bisect_left(self._commits, origin)]
        versions = self._versions.get((number, self._salts[origin]), []) if number else []
        return versions[at - 1] if (at := bisect_right(versions, commit)) else None


class Journal(Pages):
    """Pages as they were before a transaction. Those of earlier, longer ones may follow."""

    noun = "record"

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        if not (layout := journal_layout(read_at(stream, 0, HEAD_BYTES))):
            raise EvidenceError("damaged SQLite journal header")
        sector, self.size = layout
        self._versions: dict[int, list[int]] = defaultdict(list)
        self.offsets = offsets = list[int]()
        at = sector
        while at + 4 < self.end:
            header = -(-at // sector) * sector
            if read_at(stream, header + 20, 8) == struct.pack(">II", *layout):
                at = header + sector
                continue
            (number,) = fields(">I", stream, at)
            if number == 1 and at + self.size <= self.end:
                self._read_first_page(at + 4)
            self._versions[number].append(len(offsets))
            offsets.append(at + 4)
            at += self.size + 8

    def find(self, number: int, origin: int) -> int | None:
        versions = self._versions.get(number, []) if number else []
        at = bisect_left(versions, origin)
        near = versions[max(0, at - 1) : at + 1]
        return min(near, key=lambda slot: abs(slot - origin), default=None)
