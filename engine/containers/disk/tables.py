"""Where a disk's volumes lie: by its partition table, or else by where they usually are."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import pytsk3

from facesieve.engine.containers import disk
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import Mapped, Run
from facesieve.engine.containers.disk.tsk import SECTOR, TskImage
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import reads

_ENDLESS = 1 << 60
_MEBIBYTE, _TRACK = 1 << 20, 63 * SECTOR
_MOST_GUESSED = 128


class Partition(NamedTuple):
    start: int  # bytes
    size: int


class Table(NamedTuple):
    partitions: list[Partition]
    end: int  # the size that it gives the disk


def read_table(image: Image, holds_volume: Callable[[int], bool]) -> Table:
    """An MBR does not say how large its sectors are, so the size that finds most volumes wins."""
    best, most = Table([], 0), -1
    for sector in (SECTOR, 4096, 2048, 1024):
        table = _read(image, sector)
        found = sum(holds_volume(partition.start) for partition in table.partitions)
        if found > most:
            best, most = table, found
        if best.partitions and 2 * most > len(best.partitions):
            break
    return best


def guess_table(image: Image, volume_size: Callable[[int], int | None]) -> Table:
    """Volumes at the usual starts, and after one another."""
    partitions: list[Partition] = []
    starts: Iterator[int] = iter(disk.USUAL_STARTS)
    while len(partitions) < _MOST_GUESSED:
        sized = (
            Partition(start, volume_size(start) or 0) for start in starts if start < image.size
        )
        if not (found := next((partition for partition in sized if partition.size), None)):
            break
        partitions.append(found)
        starts = _after(found.start + found.size)
    return Table(partitions, 0)


def _after(end: int) -> Iterator[int]:
    """A logical partition has a table before it, and Windows reserves 16 or 128 MiB."""
    for unit in (SECTOR, 4096, _MEBIBYTE, 255 * _TRACK):
        for gap in (0, SECTOR, 4096, _TRACK, _MEBIBYTE, 16 * _MEBIBYTE, 128 * _MEBIBYTE):
            yield -(-end // unit) * unit + gap


def _read(image: Image, sector: int) -> Table:
    scale = sector // SECTOR
    view = image if scale == 1 else _FirstBytes(image, sector)
    # The Sleuth Kit rejects a table whose first partitions start past the image's end.
    for source in (TskImage(view), TskImage(view, _ENDLESS)):
        with suppress(OSError, EvidenceError), source.reading(probing=True):
            table = pytsk3.Volume_Info(source)
            unit, partitions, end = table.info.block_size * scale, [], 0
            for part in table:
                if part.flags & pytsk3.TSK_VS_PART_FLAG_ALLOC:
                    partitions.append(Partition(part.start * unit, part.len * unit))
                if not part.flags & pytsk3.TSK_VS_PART_FLAG_UNALLOC:
                    end = max(end, (part.start + part.len) * unit)
            return Table(partitions, end)
        reads.check()
    return Table([], 0)


class _FirstBytes(Mapped):
    """The first 512 bytes of each larger sector, which are all that a table uses."""

    def __init__(self, image: Image, sector: int) -> None:
        self._image, self._sector, self.size = image, sector, image.size // sector * SECTOR

    def locate(self, offset: int) -> Run:
        number, skip = divmod(offset, SECTOR)
        return Run(SECTOR - skip, self._image, number * self._sector + skip)
