"""A disk's partitions, each with its files or the reason why it cannot be read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import pytsk3

from facesieve.engine.container import HEAD_BYTES, Container, Member
from facesieve.engine.containers import refused
from facesieve.engine.containers.disk import ewf, space
from facesieve.engine.containers.disk.files import FileSystem
from facesieve.engine.containers.disk.image import PAST_THE_END, Image, open_raw
from facesieve.engine.containers.disk.tsk import TskImage
from facesieve.engine.errors import EvidenceError, MissingPart, ReadError, Refused
from facesieve.engine.files import reads, segments
from facesieve.engine.task import Area

_ENDLESS = 1 << 60


class _Partition(NamedTuple):
    start: int  # bytes
    size: int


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

    def __init__(self, image: Image) -> None:
        self._image, self._tsk = image, TskImage(image)
        self._systems: dict[int, FileSystem | EvidenceError] = {}

    def members(self) -> Iterator[Member]:
        partitions, end = self._partitions()
        size = self._image.size
        whole, outside = self._system(0), space.Space(0, size, self._image)
        if isinstance(whole, FileSystem):
            partitions = [part for part in partitions if self._is_real(part, whole)]
            end = max([whole.size, *(part.start + part.size for part in partitions)])
            outside.claim(0, whole.size)
            yield from self._volume(_Partition(0, whole.size), "", partitions)
        for number, partition in enumerate(partitions, 1):
            outside.claim(partition.start, partition.start + partition.size)
            yield from self._volume(partition, f"partition-{number}/")
        yield from outside.members("", "[unpartitioned space]")
        if not (partitions or isinstance(whole, FileSystem)):
            raise self._image.damage or whole
        if self._image.damage:
            raise self._image.damage
        if end > size:
            raise MissingPart(f"the image holds only {size:,} of the disk's {end:,} bytes")

    def open(self, key: str) -> BinaryIO:
        if key.startswith(space.KEY):
            return space.open_space(self._image)
        start, _, inner = key.partition(":")
        system = self._system(int(start))
        if not isinstance(system, FileSystem):
            raise system
        return system.open(inner)

    def verify(self, progress: Callable[[], None]) -> None:
        self._image.verify(progress)

    def close(self) -> None:
        self._systems.clear()
        self._image.close()

    def _partitions(self) -> tuple[list[_Partition], int]:
        """The partitions, and the size that the table gives the disk."""
        # The Sleuth Kit rejects a table whose first partitions start past the image's end.
        for image in (self._tsk, TskImage(self._image, _ENDLESS)):
            with suppress(OSError, EvidenceError), image.reading(probing=True):
                table = pytsk3.Volume_Info(image)
                sector, partitions, end = table.info.block_size, [], 0
                for part in table:
                    if part.flags & pytsk3.TSK_VS_PART_FLAG_ALLOC:
                        partitions.append(_Partition(part.start * sector, part.len * sector))
                    if not part.flags & pytsk3.TSK_VS_PART_FLAG_UNALLOC:
                        end = max(end, (part.start + part.len) * sector)
                return partitions, end
            reads.check()
        return [], 0

    def _is_real(self, part: _Partition, whole: FileSystem) -> bool:
        """Beside a file system at the very start, a table may be boot code or a second face."""
        return 0 < part.start < self._image.size and (
            part.start >= whole.size
            or isinstance(self._system(part.start), FileSystem)
            or self._is_known(part.start)
        )

    def _system(self, start: int) -> FileSystem | EvidenceError:
        if start not in self._systems:
            self._systems[start] = self._open_system(start)
        return self._systems[start]

    def _open_system(self, start: int) -> FileSystem | EvidenceError:
        problem: EvidenceError = Refused(
            "no file system can be read here: it is unknown, damaged or encrypted"
        )
        # Detection gives up on a disc that has two file systems which The Sleuth Kit knows.
        for kind in (pytsk3.TSK_FS_TYPE_DETECT, pytsk3.TSK_FS_TYPE_ISO9660):
            try:
                return FileSystem(self._tsk, start, kind)
            except ReadError:
                raise
            except EvidenceError as error:
                problem = error
            except OSError:
                pass
        if formats := refused.in_volume(self._head(start)):
            return refused.refusal(formats[0])
        return problem

    def _volume(
        self, partition: _Partition, folder: str, inside: Iterable[_Partition] = ()
    ) -> Iterator[Member]:
        start, end = partition.start, min(partition.start + partition.size, self._image.size)
        if not isinstance(system := self._system(start), FileSystem):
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

    def _is_known(self, start: int) -> bool:
        return bool(refused.in_volume(self._head(start)))

    def _head(self, start: int) -> bytes:
        """As much of a volume's start as can be read."""
        count = min(HEAD_BYTES, self._image.size - start)
        while count > 0:
            try:
                return self._image.read_at(start, count)
            except (OSError, EvidenceError):
                reads.check()
                count //= 2
        return b""
