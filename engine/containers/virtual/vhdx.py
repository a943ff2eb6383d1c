"""VHDX disks, and the AVHDX files of their checkpoints."""

from uuid import UUID

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import ZEROS, Run
from facesieve.engine.containers.virtual.blocks import Blocks, checked_size
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError

_HEADERS, _REGION_TABLES = (64 << 10, 128 << 10), (192 << 10, 256 << 10)
# Regions and items, by the first part of their identifiers.
_BLOCK_TABLE, _METADATA = 0x2DC27766, 0x8B7CA206
_PARAMETERS, _SIZE, _SECTOR, _PARENT = 0xCAA16737, 0x2FA54224, 0x8141BF1D, 0xA8D35F2D
_HAS_PARENT, _ZERO, _UNMAPPED, _WHOLE, _IN_PART = 2, 2, 3, 6, 7
_SECTORS_TO_A_BITMAP, _MOST_ENTRIES = 1 << 23, 2047


class _Vhdx(Blocks):
    def __init__(self, file: Image, chain: Chain) -> None:
        super().__init__(file)
        headers = [self.fields("<4s4xQ16x16s16s", at) for at in _HEADERS]
        signature, _, written, log = max(headers, key=lambda h: (h[0] == b"head", h[1]))
        self.identity = f"{{{UUID(bytes_le=written)}}}"
        if any(log):
            self.damage = EvidenceError(
                "the disk was in use, and its log of last changes is unread"
            )
        regions = self._regions()
        if signature != b"head" or not regions.keys() >= {_BLOCK_TABLE, _METADATA}:
            raise EvidenceError("the VHDX's header is damaged")
        self._table, items = regions[_BLOCK_TABLE], self._items(regions[_METADATA])
        if not items.keys() >= {_PARAMETERS, _SIZE, _SECTOR}:
            raise EvidenceError("the VHDX's description is damaged")
        block, flags = self.fields("<II", items[_PARAMETERS])
        (self.size,), (sector,) = self.fields("<Q", items[_SIZE]), self.fields("<I", items[_SECTOR])
        self._block, self._sector = checked_size(block), checked_size(sector, 4096)
        self._to_a_bitmap = _SECTORS_TO_A_BITMAP * sector // block
        if flags & _HAS_PARENT:
            facts = self._parent_facts(items[_PARENT]) if _PARENT in items else {}
            paths = (facts.get(f"{kind}_path") for kind in ("relative", "absolute_win32", "volume"))
            linkage = facts.get("parent_linkage", "").lower()
            self.adopt(chain.parent(next(filter(None, paths), ""), linkage))

    def locate(self, offset: int) -> Run:
        """After the entries of each group of blocks comes one for the group's bitmap."""
        number, skip = divmod(offset, self._block)
        group, place = divmod(number, self._to_a_bitmap)
        entry = self.entry("<Q", self._table, number + group)
        held = Run(self._block - skip, self.file, (entry >> 20 << 20) + skip)
        if (state := entry & 7) == _WHOLE:
            return held
        if state in (_ZERO, _UNMAPPED):
            return Run(held.size, ZEROS)
        if state != _IN_PART:
            return self.inherited(offset, held.size)
        bitmap = self.entry("<Q", self._table, (group + 1) * (self._to_a_bitmap + 1) - 1)
        if bitmap & 7 != _WHOLE:
            raise EvidenceError("the VHDX's block table is damaged")
        word, bit = divmod((place * self._block + skip) // self._sector, 64)
        held = held._replace(size=min(held.size, (64 - bit) * self._sector - skip % self._sector))
        bits = self.entry("<Q", bitmap >> 20 << 20, word) >> bit
        return self.by_bitmap(offset, held, bits, self._sector)

    def _regions(self) -> dict[int, int]:
        for at in _REGION_TABLES:
            signature, count = self.fields("<4s4xI", at)
            if signature == b"regi" and count <= _MOST_ENTRIES:
                return dict(self.fields("<I12xQ", at + 16 + 32 * n) for n in range(count))
        return {}

    def _items(self, at: int) -> dict[int, int]:
        count = min(self.fields("<10xH", at)[0], _MOST_ENTRIES)
        entries = (self.fields("<I12xI", at + 32 + 32 * n) for n in range(count))
        return {item: at + offset for item, offset in entries}

    def _parent_facts(self, at: int) -> dict[str, str]:
        def text(offset: int, length: int) -> str:
            return self.file.read_at(at + offset, length).decode("utf-16-le", "replace")

        count = min(self.fields("<18xH", at)[0], 64)
        entries = (self.fields("<IIHH", at + 20 + 12 * n) for n in range(count))
        return {text(key, length): text(value, size) for key, value, length, size in entries}


open_image = _Vhdx
