"""The files of an APFS container's volumes, through libfsapfs."""

import stat
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyfsapfs

from facesieve.engine.container import Member, utc_time
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.served import Served
from facesieve.engine.containers.disk.space import Space
from facesieve.engine.errors import EvidenceError, ReadError, Refused
from facesieve.engine.files.streams import random_access

_ROOT = 2
_DAMAGED = "the APFS volume is damaged here, or uses a feature that cannot be read"
_ENCRYPTED = "an APFS volume that is encrypted: decrypt it, and scan the result"


class Apfs:
    """A key is `VOLUME:INODE:PLACE`. Deleted files and snapshots are left to the carver."""

    def __init__(self, image: Image, start: int) -> None:
        self._start, self._served = start, Served(image, start)
        self._container = pyfsapfs.container()
        with self._served.reading(_DAMAGED):
            self._container.open_file_object(self._served.file)
            self.size: int = self._container.size
            self._count: int = self._container.number_of_volumes
        self._volumes: dict[int, Any] = {}

    def members(self, space: Space) -> Iterator[Member]:
        for number in range(self._count):
            for place, member in enumerate(self._walk(number, space)):
                member.key = f"{number}:{member.key}:{place}"
                yield member

    def open(self, key: str) -> BinaryIO:
        number, inode, _ = map(int, key.split(":"))
        with self._served.reading(_DAMAGED):
            if (entry := self._volume(number).get_file_entry_by_identifier(inode)) is None:
                raise EvidenceError(_DAMAGED)
            size = entry.size

        def read_at(offset: int, count: int) -> bytes:
            with self._served.reading(_DAMAGED):
                return bytes(entry.read_buffer_at_offset(count, offset))

        return random_access(read_at, size)

    def _volume(self, number: int) -> Any:
        if number not in self._volumes:
            volume = self._container.get_volume(number)
            if volume.is_locked():
                raise Refused(_ENCRYPTED)
            self._volumes[number] = volume
        return self._volumes[number]

    def _walk(self, number: int, space: Space) -> Iterator[Member]:
        folders, seen = [(_ROOT, f"volume-{number + 1}")], {_ROOT}
        while folders:
            inode, path = folders.pop()
            inner = []
            for member, is_folder in self._folder(number, inode, path, space):
                if not is_folder:
                    yield member
                elif int(member.key) not in seen:
                    seen.add(int(member.key))
                    inner.append((int(member.key), member.name))
            folders += reversed(inner)

    def _folder(
        self, number: int, inode: int, path: str, space: Space
    ) -> Iterator[tuple[Member, bool]]:
        """Each entry, and whether it is a folder. What cannot be read gives the folder a record."""
        problem, count = None, 0
        try:
            with self._served.reading(_DAMAGED):
                if (folder := self._volume(number).get_file_entry_by_identifier(inode)) is None:
                    raise EvidenceError(_DAMAGED)
                count = folder.number_of_sub_file_entries
        except EvidenceError as error:
            problem = _unless_failed_read(error)
        for index in range(count):
            try:
                with self._served.reading(_DAMAGED):
                    found = self._describe(folder.get_sub_file_entry(index), path, space)
            except EvidenceError as error:
                problem = _unless_failed_read(error)
            else:
                yield found
        if problem:
            yield Member(str(inode), path, problem=problem), False

    def _describe(self, entry: Any, folder: str, space: Space) -> tuple[Member, bool]:
        member, mode = Member(str(entry.identifier), f"{folder}/{entry.name}"), entry.file_mode
        member.modified = utc_time(entry.get_modification_time_as_integer() / 1e9)
        member.created = utc_time(entry.get_creation_time_as_integer() / 1e9)
        if not stat.S_ISREG(mode):
            member.skipped = "a link" if stat.S_ISLNK(mode) else "not a regular file"
            return member, stat.S_ISDIR(mode)
        member.size = left = entry.size
        for start, size, is_sparse in map(entry.get_extent, range(entry.number_of_extents)):
            if not is_sparse and left > 0:  # the slack is left unclaimed, and so is carved
                space.claim(self._start + start, self._start + start + min(size, left))
            left -= size
        return member, False


def _unless_failed_read(error: EvidenceError) -> EvidenceError:
    if isinstance(error, ReadError):
        raise error
    return error
