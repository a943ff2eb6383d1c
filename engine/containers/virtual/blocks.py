"""What the formats that keep a disk as numbered blocks have in common."""

import struct
import zlib
from functools import lru_cache

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import ZEROS, Mapped, Run
from facesieve.engine.errors import EvidenceError

SECTOR = 512
_PAGE = 1 << 14


class Blocks(Mapped):
    """Tables are read a page at a time, so opening costs nothing whatever the disk's size."""

    identity: object = None  # what a child knows this disk by

    def __init__(self, file: Image) -> None:
        self.file, self.most_runs = file, file.size // 4
        self.parent: Image = ZEROS
        self._page = lru_cache(64)(self._read_page)

    def fields(self, layout: str, at: int) -> tuple:  # type: ignore[type-arg]
        return struct.unpack(layout, self.file.read_at(at, struct.calcsize(layout)))

    def entry(self, layout: str, table: int, number: int) -> int:
        per_page = _PAGE // (width := struct.calcsize(layout))
        page = self._page(table + number // per_page * _PAGE)
        if (at := number % per_page * width) + width > len(page):
            return int(self.fields(layout, table + number * width)[0])  # which says why not
        return int(struct.unpack_from(layout, page, at)[0])

    def empty_entries(self, width: int, table: int, number: int) -> int:
        """How many are zero from this one, which is, to the end of its page."""
        page, skip = divmod(number * width, _PAGE)
        rest = self._page(table + page * _PAGE)[skip:]
        return max(1, (len(rest) - len(rest.lstrip(b"\0"))) // width)

    def inherited(self, offset: int, size: int) -> Run:
        """What this file does not hold. A disk may have grown larger than its parent."""
        if offset >= self.parent.size:
            return Run(size, ZEROS)
        return Run(min(size, self.parent.size - offset), self.parent, offset)

    def adopt(self, parent: Image) -> None:
        self.parent, self.damage = parent, self.damage or parent.damage

    def by_bitmap(self, offset: int, held: Run, bits: int, unit: int) -> Run:
        """`bits` says, lowest first, which units from `offset` on are held and not inherited."""
        changes = ~bits if bits & 1 else bits
        alike = (changes & -changes).bit_length() - 1
        size = min(held.size, alike * unit - offset % unit) if changes else held.size
        return held._replace(size=size) if bits & 1 else self.inherited(offset, size)

    def _read_page(self, at: int) -> bytes:
        return (
            self.file.read_at(at, min(_PAGE, self.file.size - at)) if at < self.file.size else b""
        )


def checked_size(size: int, most: int = 1 << 28) -> int:
    """Of a block."""
    if not SECTOR <= size <= most or size & (size - 1):
        raise EvidenceError(f"the image's header is damaged: it gives blocks of {size:,} bytes")
    return size


def inflated(packed: bytes, size: int, window_bits: int = zlib.MAX_WBITS) -> bytes:
    """Nothing if it is damaged."""
    try:
        return zlib.decompressobj(window_bits).decompress(packed, size)
    except zlib.error:
        return b""
