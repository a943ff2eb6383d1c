"""The blobs and texts in SQLite's pages: of live rows, of deleted rows, and in stray pages."""

import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

from facesieve.engine.container import SMALL_BYTES, Container, Member
from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.sqlite.btree import KINDS, Cell, Column, Page, columns
from facesieve.engine.containers.documents.sqlite.copies import Copies
from facesieve.engine.containers.documents.sqlite.pages import Database, Pages
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.streams import window
from facesieve.engine.task import Area

_MOST_TRIES = 4
_ZLIB = (b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_LONGEST_HEADER = 1 << 17  # of a row with as many columns as SQLite allows


class Place(NamedTuple):
    """A member's key: bytes of one page, then a chain of overflow pages, and a span of those."""

    slot: int
    start: int
    end: int
    first: int = 0  # the chain's first slot
    links: int = 0
    skip: int = 0
    size: int = 0
    inflated: int = 0  # the size, if the span is a zlib stream to be unpacked


class Values(Container):
    def __init__(self, pages: Pages) -> None:
        if not isinstance(pages, Database) and pages.is_encrypted():
            raise parts.encrypted("database")
        self._pages = pages

    def members(self) -> Iterator[Member]:
        listing = _Listing(self._pages)
        for listed, member in enumerate(listing.members(), 1):
            self.count = parts.expected(listed, listing.taken / len(self._pages.offsets))
            yield member

    def open(self, key: str) -> BinaryIO:
        place = Place(*map(int, key.split(".")))
        chain = list(islice(_chain(self._pages, place.first, place.slot), place.links))
        return _open(self._pages, place, chain)

    def unread(self) -> Area:
        return Area.of([(self._pages.stated_end, self._pages.end)])


def _chain(pages: Pages, slot: int | None, origin: int) -> Iterator[int]:
    while slot is not None:
        yield slot
        slot = pages.following(slot, origin)


def _open(pages: Pages, place: Place, chain: list[int]) -> BinaryIO:
    starts = [pages.offsets[place.slot] + place.start, *(pages.offsets[at] + 4 for at in chain)]
    sizes = [place.end - place.start] + [pages.usable - 4] * len(chain)
    payload = parts.joined(pages.stream, starts, sizes, place.skip + place.size)
    value = window(payload, place.skip, place.size)
    return parts.streamed(parts.inflated(value, place.inflated)) if place.inflated else value


class _Listing:
    """Each page is taken once: by a table, else by a deleted row, else as a stray page."""

    def __init__(self, pages: Pages) -> None:
        self._pages, self._slots = pages, range(len(pages.offsets))
        self._is_database = isinstance(pages, Database)
        self._is_taken = bytearray(len(self._slots))
        self.taken = 0
        self._with_room: list[tuple[int, bool]] = []  # pages with unused bytes; whether damaged
        self._listed = Copies(pages.stream)
        self._tries: Counter[int] = Counter()  # of chains, by deleted rows
        self._damage = pages.damage

    def members(self) -> Iterator[Member]:
        if self._is_database:
            yield from self._tables()
        for slot in self._slots:
            if not self._is_taken[slot] and (page := self._page(slot)).kind:
                yield from self._rows(slot, page, None)
        for slot, is_damaged in self._with_room:
            page = self._page(slot)
            page.is_damaged = is_damaged
            for start, end in page.unused():
                yield from self._deleted_rows(slot, page, start, end)
        yield from self._strays()
        if self._damage:
            raise EvidenceError(self._damage)

    def _tables(self) -> Iterator[Member]:
        tables = []
        for slot, page in self._tree(1):
            for cell in page.cells(least=0):
                with suppress(IndexError, ValueError):  # its pages are then found without a name
                    tables.append(self._schema_row(page, cell))
            yield from self._rows(slot, page, "sqlite_schema")
        for name, root in tables:
            for slot, page in self._tree(root) if root else ():
                yield from self._rows(slot, page, name)

    def _schema_row(self, page: Page, cell: Cell) -> tuple[str, int]:
        payload = page.data[cell.start : cell.end]
        _, name, _, root, _ = (payload[at : at + size] for at, size in columns(payload))
        return name.decode(self._pages.encoding, "replace"), int.from_bytes(root)

    def _tree(self, root: int) -> Iterator[tuple[int, Page]]:
        waiting = [root]
        while waiting:
            slot = self._pages.find(number := waiting.pop(), 0)
            if slot is None or self._is_taken[slot] or not (page := self._page(slot)).kind:
                self._damage = self._damage or f"page {number:,} of the database is damaged"
                continue
            waiting += reversed(page.children())
            yield slot, page
            if page.is_damaged:
                self._damage = self._damage or f"page {number:,} of the database is damaged"

    def _rows(self, slot: int, page: Page, table: str | None) -> Iterator[Member]:
        self._take(slot)
        for number, cell in enumerate(page.cells(), 1):
            row = f"entry-{slot + 1}-{number}" if cell.row is None else f"row-{cell.row}"
            name = f"{table or self._name(slot)}/{row}"
            yield from self._row(slot, page, cell, name, is_live=table is not None)
        if any(_has_content(page, *room) for room in page.unused()):
            self._with_room.append((slot, page.is_damaged))

    def _row(self, slot: int, page: Page, cell: Cell, name: str, is_live: bool) -> Iterator[Member]:
        local = page.data[cell.start : cell.end]
        links = -((len(local) - cell.size) // (self._pages.usable - 4))
        chain = self._take_chain(page.link(cell.end), slot, links) if links else []
        if not is_live and not chain and 2 * len(local) < cell.size:
            return  # the start of a row that is listed with the rest of it, here or in the database
        if not is_live and not chain and local in self._listed:
            return
        place = Place(slot, cell.start, cell.end, chain[0] if chain else 0, len(chain))
        stored = min(cell.size, len(local) + len(chain) * (self._pages.usable - 4))
        if is_live and stored < cell.size:
            self._damage = self._damage or f"{name} of the database is cut short"
        for number, column in enumerate(self._columns(place, chain, local, stored), 1):
            if column.size < parts.LEAST_BYTES or column.start >= stored:
                continue
            value = place._replace(skip=column.start, size=column.size)
            if size := self._inflated_size(value, chain, local):
                value = value._replace(inflated=size)
                wanted = parts.holds_something(partial(_open, self._pages, value, chain))
            elif column.start + column.size <= len(local):
                wanted = parts.is_worth_a_record(local[column.start : column.start + column.size])
            else:
                size = min(column.size, stored - column.start)
                wanted = self._holds_something(value._replace(size=size), chain)
            if wanted:
                self._listed.add(local, self._pages.offsets[slot] + cell.start)
                yield self._member(value, f"{name}/column-{number}", self._is_free(slot))

    def _inflated_size(self, value: Place, chain: list[int], local: bytes) -> int:
        """Zero unless the value is one whole zlib stream, as a file in an SQL archive is."""
        if value.skip + 2 <= len(local) and not local.startswith(_ZLIB, value.skip):
            return 0
        with suppress(EvidenceError, zlib.error):
            stream = _open(self._pages, value, chain)
            inflater, size = zlib.decompressobj(), 0
            while not inflater.eof and (data := inflater.unconsumed_tail or stream.read(1 << 16)):
                size += len(inflater.decompress(data, parts.PIECE))
            if inflater.eof and not inflater.unused_data and not stream.read(1):
                return size
        return 0

    def _columns(self, place: Place, chain: list[int], local: bytes, stored: int) -> list[Column]:
        """A row whose header is damaged counts as one value."""
        with suppress(IndexError, EvidenceError):
            if local[0] >= min(0x80, len(local)):
                header = place._replace(size=min(stored, _LONGEST_HEADER))
                local = _open(self._pages, header, chain).read()
            found = columns(local)
            if found[-1].start + found[-1].size >= stored:
                return found
        return [Column(0, stored)]

    def _deleted_rows(self, slot: int, page: Page, start: int, end: int) -> Iterator[Member]:
        if not _has_content(page, start, end):
            return
        for at in page.links_in(start, end, len(self._slots) if self._is_database else 1 << 24):
            chain = self._take_chain(page.link(at), slot, len(self._slots))
            found = list(self._remains(slot, page, start, at, chain))
            if chain and not found:
                self._give_back(chain)
            yield from found
            start = at + 4
        yield from self._remains(slot, page, start, end, [])

    def _give_back(self, chain: list[int]) -> None:
        """Another copy of the row may have survived better."""
        self._tries[chain[0]] += 1
        if self._tries[chain[0]] < _MOST_TRIES:
            for slot in chain:
                self._is_taken[slot] = False
            self.taken -= len(chain)

    def _strays(self) -> Iterator[Member]:
        """Chains whose row is gone, each from its first page, and then any page that is left."""
        left = [slot for slot in self._slots if not self._is_taken[slot]]
        linked = {self._pages.following(slot, slot) for slot in left}
        for slot in sorted(left, key=linked.__contains__):
            if not self._is_taken[slot]:
                self._take(slot)
                page = self._page(slot)
                chain = self._take_chain(page.link(0), slot, len(self._slots))
                yield from self._remains(slot, page, min(4, len(page.data)), len(page.data), chain)

    def _remains(
        self, slot: int, page: Page, start: int, end: int, chain: list[int]
    ) -> Iterator[Member]:
        """Bytes of no row, apart from the copies that listed rows left when they were moved."""
        if not self._holds_something(self._whole(slot, start, end, chain), chain):
            return
        deleted = self._is_free(slot) or (start > 4 and not self._damage)
        spans = list(self._listed.between(page.data, start, end))
        if chain and spans[-1][0] == end and len(spans) > 1:  # two pictures may begin alike
            spans[-2:] = [(spans[-2][0], end)]
        for number, (first, last) in enumerate(spans, 1):
            rest = chain if number == len(spans) else []
            place = self._whole(slot, first, last, rest)
            if (first, last) == (start, end) or self._holds_something(place, rest):
                self._listed.add(page.data[first:last], self._pages.offsets[slot] + first)
                yield self._member(place, f"{self._name(slot)}/unused-{first}", deleted)

    def _whole(self, slot: int, start: int, end: int, chain: list[int]) -> Place:
        size = end - start + len(chain) * (self._pages.usable - 4)
        return Place(slot, start, end, chain[0] if chain else 0, len(chain), 0, size)

    def _holds_something(self, place: Place, chain: list[int]) -> bool:
        if place.size < parts.LEAST_BYTES:
            return False
        return place.size > SMALL_BYTES or parts.holds_something(
            lambda: _open(self._pages, place, chain)
        )

    def _member(self, place: Place, name: str, deleted: bool) -> Member:
        return Member(
            ".".join(map(str, place)), name, place.inflated or place.size, deleted=deleted
        )

    def _take_chain(self, number: int, origin: int, most: int) -> list[int]:
        """It ends at a page that has since been put to another use."""
        chain = []
        for slot in islice(_chain(self._pages, self._pages.find(number, origin), origin), most):
            first = parts.read_at(self._pages.stream, self._pages.offsets[slot], 1)
            if self._is_taken[slot] or (first[0] in KINDS and len(self._slots) < 1 << 25):
                break
            self._take(slot)
            chain.append(slot)
        return chain

    def _take(self, slot: int) -> None:
        self._is_taken[slot] = True
        self.taken += 1

    def _page(self, slot: int) -> Page:
        return Page(self._pages.read(slot), self._pages.usable)

    def _name(self, slot: int) -> str:
        return f"{self._pages.noun}-{slot + 1}"

    def _is_free(self, slot: int) -> bool:
        return isinstance(self._pages, Database) and bool(self._pages.free[slot])


def _has_content(page: Page, start: int, end: int) -> bool:
    return end - start >= parts.LEAST_BYTES and page.data.count(0, start, end) < end - start - 32
