"""An NTFS volume's shadow copies, through libvshadow.

Most files of a copy are those of the next newer copy, or of the volume itself. A file gets no
record if that one has it with the same name, size and clusters, and no cluster of it was changed
in between. A copy keeps the old content of just the blocks that were changed, so its list tells.
"""

import bisect
import hashlib
import struct
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO
from uuid import UUID

import pyvshadow

from facesieve.engine.container import Member
from facesieve.engine.containers.disk.files import FileSystem
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.mapped import Plain
from facesieve.engine.containers.disk.served import Served
from facesieve.engine.containers.disk.space import Space
from facesieve.engine.containers.disk.tsk import TskImage
from facesieve.engine.errors import EvidenceError, ReadError

_IDENTIFIER = bytes.fromhex("6b87083876c1484eb7ae04046e6cc752")
_HEADER_AT, _BLOCK, _BLOCK_HEADER = 0x1E00, 0x4000, 128
_KEY = "shadow-"
_DAMAGED = "the shadow copy is damaged"


def has_shadows(head: bytes) -> bool:
    """Given a volume's start. The header stays when its list of copies has gone."""
    return head.startswith(_IDENTIFIER, _HEADER_AT) and any(head[_HEADER_AT + 48 :][:8])


class Shadowed:
    """The volume's own keys, and for a copy `shadow-N/` before a key in that copy."""

    def __init__(self, live: FileSystem, image: Image, start: int) -> None:
        self._live, self._image, self._start, self.size = live, image, start, live.size
        self._served = Served(image, start)
        self._copies: dict[int, FileSystem] = {}

    def members(self, space: Space) -> Iterator[Member]:
        newer: set[bytes] = set()
        for member in self._live.members(space):
            newer.add(_describe(self._live, member)[0])
            yield member
        count = 0
        try:
            count = self._library.number_of_stores
        except EvidenceError as error:
            yield _unread(f"{_KEY}copies", "[shadow copies]", error)
        for number in range(count, 0, -1):
            own: set[bytes] = set()
            try:
                yield from self._changed(number, newer, own)
            except EvidenceError as error:
                yield _unread(f"{_KEY}{number}", f"[shadow copy {number}]", error)
            newer = own

    def open(self, key: str) -> BinaryIO:
        if not key.startswith(_KEY):
            return self._live.open(key)
        number, _, inner = key.removeprefix(_KEY).partition("/")
        return self._copy(int(number)).open(inner)

    def _changed(self, number: int, newer: set[bytes], own: set[bytes]) -> Iterator[Member]:
        copy, blocks = self._copy(number), self._changed_blocks(number)
        for member in copy.members(Space(0, 0, self._image)):
            description, extents = _describe(copy, member)
            own.add(description)
            if description not in newer or extents is None or _touches(extents, blocks):
                member.key = f"{_KEY}{number}/{member.key}"
                member.name = f"[shadow copy {number}]/{member.name}"
                yield member

    @cached_property
    def _library(self) -> pyvshadow.volume:
        volume = pyvshadow.volume()
        with self._served.reading(_DAMAGED):
            volume.open_file_object(self._served.file)
        return volume

    def _copy(self, number: int) -> FileSystem:
        """The oldest is number 1."""
        if number not in self._copies:
            with self._served.reading(_DAMAGED):
                store = self._library.get_store(number - 1)
                if not store.has_in_volume_data():
                    raise EvidenceError("the shadow copy is kept on another volume")

            def read_at(offset: int, count: int) -> bytes:
                with self._served.reading(_DAMAGED):
                    return bytes(store.read_buffer_at_offset(count, offset))

            try:
                self._copies[number] = FileSystem(TskImage(Plain(read_at, store.volume_size)), 0)
            except OSError:
                raise EvidenceError(_DAMAGED) from None
        return self._copies[number]

    def _changed_blocks(self, number: int) -> list[int]:
        """Read here, because the library takes ever longer to give each entry of a long list."""
        identity = UUID(self._library.get_store(number - 1).identifier).bytes_le
        (catalog,) = struct.unpack("<Q", self._image.read_at(self._start + _HEADER_AT + 48, 8))
        for kind, first, store in self._entries(catalog, "<QQ16s96x"):
            if kind == 3 and store == identity:
                entries = self._entries(first, "<QQQI4x")
                return sorted(entry[0] for entry in entries if any(entry))
        raise EvidenceError(_DAMAGED)

    def _entries(self, at: int, layout: str) -> Iterator[tuple]:  # type: ignore[type-arg]
        """Of a chain of blocks."""
        seen = {0}
        while at not in seen:
            seen.add(at)
            if not (block := self._image.read_at(self._start + at, _BLOCK)).startswith(_IDENTIFIER):
                raise EvidenceError(_DAMAGED)
            yield from struct.iter_unpack(layout, block[_BLOCK_HEADER:])
            (at,) = struct.unpack_from("<Q", block, 40)


def _describe(system: FileSystem, member: Member) -> tuple[bytes, list[tuple[int, int]] | None]:
    """A digest of what the file system says of a member, and its extents if they are known."""
    is_read = member.size and not (member.problem or member.skipped)
    layout, extents = system.layout(member.key) if is_read else (b"", [])
    facts = member.name, member.deleted, member.size, member.modified, member.skipped
    text = ascii((facts, str(member.problem), layout))
    return hashlib.blake2b(text.encode(), digest_size=16).digest(), extents


def _touches(extents: list[tuple[int, int]], blocks: list[int]) -> bool:
    return any(
        bisect.bisect_right(blocks, start - _BLOCK) < bisect.bisect_left(blocks, end)
        for start, end in extents
    )


def _unread(key: str, name: str, error: EvidenceError) -> Member:
    if isinstance(error, ReadError):
        raise error
    return Member(key, name, problem=error)
