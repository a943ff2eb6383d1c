"""QEMU's disks, of versions 1 to 3."""

import zlib
from functools import lru_cache

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import ZEROS, Packed, Run
from facesieve.engine.containers.virtual.blocks import SECTOR, Blocks, checked_size, inflated
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError, Refused

_PLACE = (1 << 56) - SECTOR
_HAS_DATA_FILE, _HAS_OWN_COMPRESSION, _HAS_SUBCLUSTERS, _KNOWN = 0x4, 0x8, 0x10, 0x1F
_PARENT_FORMAT, _DATA_FILE = 0xE2792ACA, 0x44415441
_SNAPSHOTS = "the disk holds snapshots, which were not read: convert each to a disk, and scan that"


class _Qcow(Blocks):
    def __init__(self, file: Image, chain: Chain) -> None:
        super().__init__(file)
        self._version, name_at, name_size = self.fields(">4xIQI", 0)
        self._features, self._data, extensions = 0, file, {}
        if self._version == 1:
            self.size, self._bits, table_bits, cipher, self._table = self.fields(">QBB2xIQ", 24)
        else:
            self._bits, self.size, cipher, self._table, snapshots = self.fields(">IQI4xQ12xI", 20)
            self._features, start = self.fields(">Q20xI", 72) if self._version > 2 else (0, 72)
            table_bits = self._bits - (4 if self._features & _HAS_SUBCLUSTERS else 3)
            extensions = self._extensions(start, name_at or file.size)
            self.damage = Refused(_SNAPSHOTS) if snapshots else None
        if cipher:
            raise Refused("encrypted")
        if self._version > 3 or self._features & ~_KNOWN:
            raise Refused("a later kind of QEMU disk: convert it to a raw image, and scan that")
        self._cluster = checked_size(1 << min(self._bits, 32), 2 << 20)
        self._span = self._cluster << table_bits  # of one table of clusters
        self._unpacked = lru_cache(16)(self._unpack)
        if self._features & _HAS_DATA_FILE:
            self._data = chain.file(extensions.get(_DATA_FILE, b"").decode(errors="replace"))
            self.damage = self.damage or self._data.damage
        if name_at and name_size:
            name = file.read_at(name_at, min(name_size, 1024)).decode(errors="replace")
            self.adopt(chain.parent(name, is_raw=extensions.get(_PARENT_FORMAT) == b"raw"))

    def locate(self, offset: int) -> Run:
        number, within = divmod(offset, self._span)
        table = self.entry(">Q", self._table, number)
        if not (table := table if self._version == 1 else table & _PLACE):
            empty = self.empty_entries(8, self._table, number)
            return self.inherited(offset, empty * self._span - within)
        number, skip = divmod(within, self._cluster)
        size, has_subclusters = self._cluster - skip, self._features & _HAS_SUBCLUSTERS
        entry = self.entry(">Q", table, 2 * number if has_subclusters else number)
        if entry >> (63 if self._version == 1 else 62) & 1:
            return Run(size, Packed(self._unpacked, entry), skip)
        held = Run(size, self._data, (entry if self._version == 1 else entry & _PLACE) + skip)
        if has_subclusters:
            return self._subcluster(offset, held, self.entry(">Q", table, 2 * number + 1))
        if entry & 1 and self._version > 1:
            return Run(size, ZEROS)
        if entry:
            return held
        size = self.empty_entries(8, table, number) * self._cluster - skip
        return self.inherited(offset, min(size, self._span - within))

    def _subcluster(self, offset: int, held: Run, bitmaps: int) -> Run:
        """32 bits say which are held, and 32 which are zeros."""
        unit = self._cluster // 32
        number = offset % self._cluster // unit
        if bitmaps >> 32:
            held = held._replace(size=unit - offset % unit)
            if bitmaps >> 32 + number & 1:
                return Run(held.size, ZEROS)
        return self.by_bitmap(offset, held, bitmaps % 2**32 >> number, unit)

    def _unpack(self, entry: int) -> bytes:
        split = 63 - self._bits if self._version == 1 else 70 - self._bits
        length, at = divmod(entry % 2 ** (63 if self._version == 1 else 62), 1 << split)
        if self._version > 1:
            length = (length + 1) * SECTOR - at % SECTOR
        packed = self.file.read_at(at, max(1, min(length, self.file.size - at)))
        if not self._features & _HAS_OWN_COMPRESSION:
            return inflated(packed, self._cluster, -zlib.MAX_WBITS)
        from facesieve.engine.containers.archives.compressed import zstandard

        zstd = zstandard()
        try:
            return bytes(zstd.ZstdDecompressor().decompress(packed, self._cluster))
        except zstd.ZstdError:
            return b""

    def _extensions(self, at: int, end: int) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        while at + 8 <= min(end, 2 << 20):
            kind, length = self.fields(">II", at)
            if not kind:
                break
            if length > 2 << 20:
                raise EvidenceError("the QEMU disk's header is damaged")
            found[kind], at = self.file.read_at(at + 8, length), at + 8 + -(-length // 8) * 8
        return found


open_image = _Qcow
