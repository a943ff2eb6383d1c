"""VirtualBox's disks."""

from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import ZEROS, Absent, Run
from facesieve.engine.containers.virtual.blocks import Blocks, checked_size
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import Refused

_DIFFERENCING, _ZERO, _UNUSED = 4, 0xFFFFFFFE, 0xFFFFFFFF
_SNAPSHOT = "a VirtualBox snapshot, which does not name its parent: clone the disk, and scan that"


class _Vdi(Blocks):
    def __init__(self, file: Image, chain: Chain) -> None:
        super().__init__(file)
        self._table, self._data, self.size, block, self._gap = self.fields("<II20xQII", 340)
        self._block = checked_size(block)
        if self.fields("<I", 76) == (_DIFFERENCING,):
            self.adopt(Absent(Refused(_SNAPSHOT)))

    def locate(self, offset: int) -> Run:
        number, skip = divmod(offset, self._block)
        place, size = self.entry("<I", self._table, number), self._block - skip
        if place >= _ZERO:
            return self.inherited(offset, size) if place == _UNUSED else Run(size, ZEROS)
        return Run(
            size, self.file, self._data + place * (self._gap + self._block) + self._gap + skip
        )


open_image = _Vdi
