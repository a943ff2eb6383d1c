"""A disk's partitions, each with its files or the reason why it cannot be read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import BinaryIO, Protocol

import pytsk3

from facesieve.engine.container import HEAD_BYTES, Container, Member
from facesieve.engine.containers import disk, refused
from facesieve.engine.containers.disk import apfs, backups, ewf, lvm, shadows, space, tables
from facesieve.engine.containers.disk.files import FileSystem
from facesieve.engine.containers.disk.image import PAST_THE_END, Image, open_raw
from facesieve.engine.containers.disk.mapped import Listed, Run
from facesieve.engine.containers.disk.tables import Partition
from facesieve.engine.containers.disk.tsk import TskImage
from facesieve.engine.errors import EvidenceError, MissingPart, ReadError, Refused
from facesieve.engine.files import reads, segments
from facesieve.engine.task import Area

_MOST_NESTED = 2  # LVM within LVM
_UNKNOWN = "no file system can be read here: it is unknown, damaged or encrypted"


class _System(Protocol):
    """What holds the files of one volume."""

    size: int

    def members(self, space: space.Space) -> Iterator[Member]: ...

    def open(self, key: str) -> BinaryIO: ...


def open_disk(format: str, stream: BinaryIO, path: str | None) -> Container:
    if format != "ewf":
        return Disk(open_raw(stream, path))
    if not ewf.is_later_segment(stream):
        return Disk(ewf.Ewf(stream, path))
    if path and segments.first_ewf_segment(path):
        return _LaterSegment()
    raise segments.StraySegment(
        "a later segment of an E01 image, with no first segment beside it on disk, or a gap"
    )


class _LaterSegment(Container):
    def members(self) -> Iterator[Member]:
        yield Member("segment", "[segment]", skipped="its files belong to the first segment")

    def open(self, key: str) -> BinaryIO:
        raise KeyError(key)


class Disk(Container):
    """A key is the volume's offset in bytes, a colon, and the file's key in that volume."""

    limited = False

    def __init__(self, image: Image, depth: int = 0) -> None:
        self._image, self._tsk, self._depth = image, TskImage(image), depth
        self._systems: dict[int, _System | EvidenceError] = {}

    def members(self) -> Iterator[Member]:
        partitions, end = self._table
        size = self._image.size
        whole, outside = self._system(0), space.Space(0, size, self._image)
        if not isinstance(whole, EvidenceError):
            partitions = [part for part in partitions if self._is_real(part, whole)]
            end = max([whole.size, *(part.start + part.size for part in partitions)])
            outside.claim(0, whole.size)
            yield from self._volume(Partition(0, whole.size), "", partitions)
        elif not partitions and not self._is_known(0):
            partitions, end = tables.guess_table(self._image, self._size_at)
        for number, partition in enumerate(partitions, 1):
            outside.claim(partition.start, partition.start + partition.size)
            yield from self._volume(partition, f"partition-{number}/")
        yield from outside.members("", "[unpartitioned space]")
        if self._image.damage:
            raise self._image.damage
        if not partitions and isinstance(whole, EvidenceError):
            raise whole
        if end > size:
            raise MissingPart(f"the image holds only {size:,} of the disk's {end:,} bytes")

    def open(self, key: str) -> BinaryIO:
        if key.startswith(space.KEY):
            return space.open_space(self._image)
        start, _, inner = key.partition(":")
        if isinstance(system := self._system(int(start)), EvidenceError):
            raise system
        return system.open(inner)

    def verify(self, progress: Callable[[], None]) -> None:
        self._image.verify(progress)

    def close(self) -> None:
        self._systems.clear()
        self._image.close()

    @cached_property
    def _table(self) -> tables.Table:
        return tables.read_table(self._image, self._has_signature)

    def _is_real(self, part: Partition, whole: _System) -> bool:
        """Beside a file system at the very start, a table may be boot code or a second face."""
        return 0 < part.start < self._image.size and (
            part.start >= whole.size or self._size_at(part.start) is not None
        )

    def _size_at(self, start: int) -> int | None:
        """Of the volume that starts here, if any. One that we cannot read may fill the disk."""
        if not isinstance(system := self._system(start), EvidenceError):
            return system.size
        return self._image.size - start if self._is_known(start) else None

    def _system(self, start: int) -> _System | EvidenceError:
        if start not in self._systems:
            try:
                self._systems[start] = self._open_system(start)
            except ReadError:
                raise
            except EvidenceError as error:
                self._systems[start] = error
        return self._systems[start]

    def _open_system(self, start: int) -> _System:
        head = self._head(start)
        if head.startswith(b"NXSB", 32):
            return apfs.Apfs(self._image, start)
        if lvm.is_physical(head) and self._depth < _MOST_NESTED:
            starts = [part.start for part in self._table.partitions]
            others = [at for at in starts if lvm.is_physical(self._head(at))]
            return lvm.Group(self._image, start, others, partial(Disk, depth=self._depth + 1))
        problem: EvidenceError = Refused(_UNKNOWN)
        for image, kind in self._attempts(start):
            try:
                system = FileSystem(image, start, kind)
            except ReadError:
                raise
            except EvidenceError as error:
                problem = error
            except OSError:
                pass
            else:
                is_shadowed = shadows.has_shadows(head)
                return shadows.Shadowed(system, self._image, start) if is_shadowed else system
        formats = refused.in_volume(head)
        raise refused.refusal(formats[0]) if formats else problem

    def _attempts(self, start: int) -> Iterator[tuple[TskImage, int]]:
        """The volume as it is, and then mended from the spare copies of its first sectors."""
        yield self._tsk, pytsk3.TSK_FS_TYPE_DETECT
        # Detection gives up on a disc that has two file systems which The Sleuth Kit knows.
        yield self._tsk, pytsk3.TSK_FS_TYPE_ISO9660
        sizes = dict(self._table.partitions)
        # A spare sector is stale once a table or an unreadable volume has taken the place.
        if (sizes and start not in sizes) or self._is_known(start):
            return
        size = sizes.get(start, self._image.size - start)
        for patches in backups.patches(lambda at, count: self._read(start + at, count), size):
            runs = [
                (start + at, Run(count, self._image, start + copy)) for at, count, copy in patches
            ]
            yield TskImage(Listed(runs, self._image.size, self._image)), pytsk3.TSK_FS_TYPE_DETECT

    def _volume(
        self, partition: Partition, folder: str, inside: Iterable[Partition] = ()
    ) -> Iterator[Member]:
        start, end = partition.start, min(partition.start + partition.size, self._image.size)
        if isinstance(system := self._system(start), EvidenceError):
            if start + partition.size > self._image.size and not self._is_known(start):
                system = MissingPart(f"the volume cannot be read: {PAST_THE_END}")
            key, area = (
                f"{space.KEY}{start}:{folder}",
                Area.of(space.stored(self._image, start, end)),
            )
            yield Member(key, folder[:-1], partition.size, problem=system, area=area)
            return
        unclaimed = space.Space(start, end, self._image)
        for other in inside:
            unclaimed.claim(other.start, other.start + other.size)
        for member in system.members(unclaimed):
            member.key, member.name = f"{start}:{member.key}", folder + member.name
            yield member
        for format in refused.in_volume(self._head(start)):  # what that listing leaves out
            problem = refused.refusal(format)
            yield Member(f"{start}:{format}", f"{folder}[{format}]", problem=problem)
        yield from unclaimed.members(folder)

    def _has_signature(self, start: int) -> bool:
        return disk.has_signature(head := self._head(start)) or bool(refused.in_volume(head))

    def _read(self, at: int, count: int) -> bytes:
        """Nothing if these bytes cannot be read."""
        with suppress(OSError, EvidenceError):
            return self._image.read_at(at, count) if at >= 0 else b""
        reads.check()
        return b""

    def _is_known(self, start: int) -> bool:
        return bool(refused.in_volume(self._head(start)))

    def _head(self, start: int) -> bytes:
        """As much of a volume's start as can be read."""
        count = min(HEAD_BYTES, self._image.size - start)
        while count > 0 and not (head := self._read(start, count)):
            count //= 2
        return head if count > 0 else b""
