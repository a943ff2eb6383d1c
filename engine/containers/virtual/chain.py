"""Opens a virtual disk's file, and the parents and extents that it names."""

from functools import partial
from importlib import import_module
from typing import BinaryIO

from facesieve.engine.container import TAIL_BYTES
from facesieve.engine.containers import virtual
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import Absent, Plain
from facesieve.engine.errors import EvidenceError, MissingPart, Refused
from facesieve.engine.files.beside import Beside

_MOST_PARENTS = 100


class Chain:
    """Each format's module has `open_image(file: Image, chain: Chain) -> Image`."""

    def __init__(self, beside: Beside) -> None:
        self._beside, self._parents = beside, 0
        self._sizes: dict[str, int] = {}

    @property
    def other_bytes(self) -> int:
        return sum(self._sizes.values())

    def open_first(self, format: str, stream: BinaryIO) -> Image:
        return self._open(format, Plain.of(stream))

    def file(self, named: str) -> Image:
        """An `Absent` if it is not in the disk's own folder."""
        if not (name := self._beside.find(named)):
            return Absent(MissingPart(f"a file that the disk needs is missing beside it: {named}"))
        self._sizes[name] = self._beside.size(name) or 0
        return Plain(partial(self._beside.read_at, name), self._sizes[name])

    def parent(self, named: str, identity: object = None, is_raw: bool = False) -> Image:
        """Where the format knows a parent by an `identity`, another file of that name won't do."""
        if (parents := self._parents + 1) > _MOST_PARENTS:
            raise Refused(f"past the limit of {_MOST_PARENTS} parent disks, or they form a loop")
        self._parents, image = parents, self.file(named)
        if isinstance(image, Absent) or is_raw:
            return image
        count = min(TAIL_BYTES, image.size)
        if format := virtual.sniff(
            image.read_at(0, count), image.read_at(image.size - count, count)
        ):
            image = self._open(format, image)
        if identity is not None and getattr(image, "identity", None) != identity:
            return Absent(MissingPart(f"the disk's parent is missing: {named} is another disk"))
        return image

    def _open(self, format: str, file: Image) -> Image:
        module = import_module(f"{__package__}.{format.replace('-', '_')}")
        image: Image = module.open_image(file, self)
        if not 0 <= image.size < 1 << 62:
            raise EvidenceError("the image's header is damaged: it gives an impossible size")
        return image
