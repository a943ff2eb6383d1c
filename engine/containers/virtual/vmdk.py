"""VMware's disks: a descriptor, which may lie inside a sparse file, and the extents it names."""

import re
from functools import lru_cache

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import ZEROS, Absent, Listed, Packed, Run
from facesieve.engine.containers.virtual.blocks import SECTOR, Blocks, checked_size, inflated
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError, MissingPart, Refused
from facesieve.engine.files.beside import Beside

_EXTENT = re.compile(
    r'(?m)^[ \t]*(?:RW|RDONLY|NOACCESS) +(\d{1,18}) +(\w+)(?: +"(.*)"(?: +(\d{1,18}))?)?'
)
_MOST_DESCRIPTOR_BYTES = 1 << 20
_HOSTED, _ESX = b"KDMV", b"COWD"
_IS_COMPRESSED, _AT_THE_END = 0x10000, 2**64 - 1
_LONE = "one extent of a VMDK disk, and its descriptor is missing beside it"
_UNKNOWN = (
    "a kind of VMDK extent that cannot be read: convert the disk to a raw image, and scan that"
)


def open_image(file: Image, chain: Chain) -> Image:
    own = _Sparse(file) if file.read_at(0, 4) in (_HOSTED, _ESX) else None
    text = own.descriptor if own else _text(file.read_at(0, min(file.size, _MOST_DESCRIPTOR_BYTES)))
    extents = _EXTENT.findall(text)
    if not extents and not own:
        raise Refused(_UNKNOWN)
    if not extents and own:  # what it lacks may be a parent's
        own.adopt(Absent(MissingPart(_LONE)))
        return own
    parent: Image = ZEROS
    if (parent_id := _setting(text, "parentCID").lower()) not in ("", "ffffffff"):
        parent = chain.parent(_setting(text, "parentFileNameHint"), parent_id.zfill(8))
    runs, start = [], 0
    for sectors, kind, name, skip in extents:
        size = int(sectors) * SECTOR
        source = (
            own if own and len(extents) == 1 else _extent(kind, name, chain)
        )  # it may be renamed
        if isinstance(source, _Sparse):
            source.adopt(Listed([(0, Run(parent.size - start, parent, start))], size))
        runs.append((start, Run(size, source, int(skip or 0) * SECTOR)))
        start += size
    disk = _Disk(runs, start)
    disk.identity = _setting(text, "CID").lower().zfill(8)
    disk.damage = next(filter(None, (run.source.damage for _, run in runs)), parent.damage)
    return disk


def extents_of(descriptor: str, beside: Beside) -> list[str]:
    if (start := beside.start(descriptor, _MOST_DESCRIPTOR_BYTES))[:4] in (_HOSTED, _ESX):
        return []
    return [
        found for _, _, name, _ in _EXTENT.findall(_text(start)) if (found := beside.find(name))
    ]


class _Disk(Listed):
    identity = ""


class _Sparse(Blocks):
    """A directory of tables, each of the places of blocks called grains."""

    def __init__(self, file: Image) -> None:
        super().__init__(file)
        self.descriptor, self._flags = "", 0
        if file.read_at(0, 4) == _ESX:
            sectors, grain, self._directory = self.fields("<12xIII", 0)
            entries = 4096
        else:
            layout = "<8xIQQQQI8xQ"
            header = file.size - 2 * SECTOR if self.fields(layout, 0)[-1] == _AT_THE_END else 0
            if file.read_at(header, 4) != _HOSTED:
                raise MissingPart("the VMDK is cut short, and its tables were at the end")
            self._flags, sectors, grain, at, length, entries, self._directory = self.fields(
                layout, header
            )
            length = min(length * SECTOR, _MOST_DESCRIPTOR_BYTES)
            self.descriptor = _text(file.read_at(at * SECTOR, length))
        self.size, self._grain = sectors * SECTOR, checked_size(grain * SECTOR, 1 << 24)
        self._span = self._grain * entries
        if not entries:
            raise EvidenceError("the VMDK's header is damaged")
        self._unpacked = lru_cache(16)(self._unpack)

    def locate(self, offset: int) -> Run:
        number, within = divmod(offset, self._span)
        if not (table := self.entry("<I", self._directory * SECTOR, number)):
            return self.inherited(offset, self._span - within)
        number, skip = divmod(within, self._grain)
        sector, size = self.entry("<I", table * SECTOR, number), self._grain - skip
        if sector <= 1:
            return Run(size, ZEROS) if sector else self.inherited(offset, size)
        if self._flags & _IS_COMPRESSED:
            return Run(size, Packed(self._unpacked, sector * SECTOR), skip)
        return Run(size, self.file, sector * SECTOR + skip)

    def _unpack(self, at: int) -> bytes:
        length = min(self.fields("<8xI", at)[0], 2 * self._grain)
        return inflated(self.file.read_at(at + 12, length), self._grain)


def _extent(kind: str, name: str, chain: Chain) -> Image:
    if kind == "ZERO":
        return ZEROS
    file = chain.file(name)
    if isinstance(file, Absent) or kind in ("FLAT", "VMFS"):
        return file
    if kind in ("SPARSE", "VMFSSPARSE") and file.read_at(0, 4) in (_HOSTED, _ESX):
        return _Sparse(file)
    return Absent(Refused(_UNKNOWN))


def _text(descriptor: bytes) -> str:
    return descriptor.partition(b"\0")[0].decode(errors="replace")


def _setting(text: str, name: str) -> str:
    found = re.search(rf'(?mi)^[ \t]*{name} *= *"?([^"\r\n]*)', text)
    return found[1].strip() if found else ""
