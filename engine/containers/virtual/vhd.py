"""VHD disks: fixed, dynamic and differencing."""

from functools import lru_cache

from facesieve.engine.containers.disk.image import PAST_THE_END, Image
from facesieve.engine.containers.disk.mapped import Run
from facesieve.engine.containers.virtual.blocks import SECTOR, Blocks, checked_size
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError, MissingPart

_FIXED, _DIFFERENCING, _UNUSED = 2, 4, 0xFFFFFFFF
_REVERSED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class _Vhd(Blocks):
    def __init__(self, file: Image, chain: Chain) -> None:
        super().__init__(file)
        last = file.read_at(file.size - SECTOR, SECTOR).find(b"conectix", 0, 9)
        footer = file.size - SECTOR + last if last >= 0 else 0  # a dynamic disk starts with a copy
        header, self.size, self._kind, self.identity = self.fields(">16xQ24xQ4xI4x16s", footer)
        if self._kind == _FIXED:
            self._start = SECTOR if not footer else 0
            self.size = min(self.size, file.size - SECTOR)
            return
        if not footer:
            self.damage = MissingPart(PAST_THE_END)
        cookie, self._table, self._count, block, parent, name = self.fields(
            ">8s8xQ4xII4x16s8x512s", header
        )
        if cookie != b"cxsparse":
            raise EvidenceError("the VHD's header is damaged")
        self._block = checked_size(block)
        self._bitmap_bytes = -(-block // (8 * SECTOR * SECTOR)) * SECTOR
        self._bitmap = lru_cache(16)(self._read_bitmap)
        if self._kind == _DIFFERENCING:
            named = name.decode("utf-16-be", "replace").partition("\0")[0]
            self.adopt(chain.parent(named or self._locator(header), parent))

    def locate(self, offset: int) -> Run:
        if self._kind == _FIXED:
            return Run(self.size - offset, self.file, self._start + offset)
        number, skip = divmod(offset, self._block)
        if number >= self._count:
            return self.inherited(offset, self.size - offset)
        if (sector := self.entry(">I", self._table, number)) == _UNUSED:
            return self.inherited(offset, self._block - skip)
        held = Run(self._block - skip, self.file, sector * SECTOR + self._bitmap_bytes + skip)
        if self._kind != _DIFFERENCING:
            return held
        return self.by_bitmap(offset, held, self._bitmap(sector) >> skip // SECTOR, SECTOR)

    def _read_bitmap(self, sector: int) -> int:
        bitmap = self.file.read_at(sector * SECTOR, self._bitmap_bytes)
        return int.from_bytes(bitmap.translate(_REVERSED), "little")

    def _locator(self, header: int) -> str:
        """The parent's path as Windows wrote it."""
        for number in range(8):
            system, length, at = self.fields(">4s4xI4xQ", header + 576 + 24 * number)
            if system in (b"W2ru", b"W2ku"):
                path = self.file.read_at(at, min(length, 1 << 16))
                return path.decode("utf-16-le", "replace").partition("\0")[0]
        return ""


open_image = _Vhd
