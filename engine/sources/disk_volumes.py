"""A disk's partitions, each with its files or the reason why it cannot be read."""

import os
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import pytsk3

from facesieve.engine.problems import EvidenceError, Refused
from facesieve.engine.source import HEAD_BYTES, Container, Member
from facesieve.engine.sources import disk_image, unopened
from facesieve.engine.sources.disk_files import FileSystem

_UNALLOCATED = "unallocated space is not scanned: carve it, and scan what is recovered"


class _Partition(NamedTuple):
    start: int  # bytes
    size: int


def open_disk(format: str, stream: BinaryIO, path: str | None) -> Container:
    if format != "ewf":
        return Disk(disk_image.open_raw(stream, path))
    if disk_image.ewf_segment_number(stream) <= 1:
        return Disk(disk_image.open_ewf(stream, path))
    stem = os.path.splitext(path or "")[0]
    if path and any(os.path.isfile(f"{stem}.{end}") for end in ("E01", "e01", "Ex01", "s01")):
        return _LaterSegment()
    raise Refused("a later segment of an E01 image, with no first segment beside it on disk")


class _LaterSegment(Container):
    def members(self) -> Iterator[Member]:
        yield Member("segment", "[segment]", skipped="its files belong to the first segment")

    def open(self, key: str) -> BinaryIO:
        raise KeyError(key)


class Disk(Container):
    """A key is the volume's offset in bytes, a colon, and the file's key in that volume."""

    limited = False

    def __init__(self, image: disk_image.Image) -> None:
        self._image = image
        self._systems: dict[int, FileSystem | None] = {}

    def members(self) -> Iterator[Member]:
        partitions = self._partitions()
        end = max((part.start + part.size for part in partitions), default=0)
        if whole := self._system(0):
            # What looks like a partition table may be boot code, or a disc's second face.
            partitions = [part for part in partitions if part.start and self._system(part.start)]
            end = whole.size
            yield from self._volume(_Partition(0, whole.size), "")
        elif not partitions:
            raise self._why_unreadable(0)
        for number, partition in enumerate(partitions, 1):
            yield from self._volume(partition, f"partition-{number}/")
        size = self._image.get_size()
        if not whole or size > end:
            yield Member("unallocated", "[unpartitioned space]", skipped=_UNALLOCATED)
        if self._image.damage:
            raise EvidenceError(self._image.damage)
        if end > size:
            raise EvidenceError(f"the image holds only {size:,} of the disk's {end:,} bytes")

    def open(self, key: str) -> BinaryIO:
        start, _, inner = key.partition(":")
        system = self._system(int(start))
        if system is None:
            raise self._why_unreadable(int(start))
        return system.open(inner)

    def close(self) -> None:
        self._systems.clear()
        self._image.release()

    def _partitions(self) -> list[_Partition]:
        try:
            table = pytsk3.Volume_Info(self._image)
        except OSError:
            return []
        sector = table.info.block_size
        return [
            _Partition(part.start * sector, part.len * sector)
            for part in table
            if part.flags & pytsk3.TSK_VS_PART_FLAG_ALLOC
        ]

    def _system(self, start: int) -> FileSystem | None:
        if start not in self._systems:
            try:
                self._systems[start] = FileSystem(self._image, start)
            except OSError:
                self._systems[start] = None
        return self._systems[start]

    def _volume(self, partition: _Partition, folder: str) -> Iterator[Member]:
        start = partition.start
        if (system := self._system(start)) is None:
            problem = self._why_unreadable(start)
            yield Member(f"{start}:{folder}", folder[:-1], partition.size, problem=problem)
            return
        for member in system.members():
            member.key, member.name = f"{start}:{member.key}", folder + member.name
            yield member
        yield Member(f"{start}:unallocated", f"{folder}[unallocated space]", skipped=_UNALLOCATED)

    def _why_unreadable(self, start: int) -> Refused:
        if not (head := self._image.read(start, HEAD_BYTES)):
            return Refused("the volume lies in a part of the image that is missing")
        if format := unopened.sniff(head, b""):
            return unopened.refusal(format)
        return Refused("no file system can be read here: it is unknown, damaged or encrypted")
