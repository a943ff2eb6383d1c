"""Cover art that plain carving would spoil: in Ogg's pages, or in a stuffed ID3 tag."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.carving import KEY, Carver, open_carved
from facesieve.engine.errors import Refused
from facesieve.engine.task import Area

_MOST_TAG_BYTES = 256 << 20
_STUFFED_ID3 = re.compile(rb"ID3[\x02-\x04]\0[\x80-\xff]")
_IN_OGG = (b"metadata_block_picture=", b"coverart=", b"image/")
_BEFORE_ANY_SOUND = (bytes(8), b"\xff" * 8)  # a page's place in time


def sniff(head: bytes, tail: bytes) -> str | None:
    if head.startswith(b"OggS\0"):
        return "ogg-sound" if any(map(head.lower().__contains__, _IN_OGG)) else None
    return "id3" if _STUFFED_ID3.match(head) and b"PIC" in head else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return Tags(_id3(stream) if format == "id3" else _ogg_headers(stream), stream)


class Tags(Container):
    """A key is the carver's, within the tags."""

    def __init__(self, tags: bytes, stream: BinaryIO) -> None:
        self._tags = io.BytesIO(tags)
        self._rest = stream.tell(), stream.seek(0, io.SEEK_END)

    def members(self) -> Iterator[Member]:
        for number, find in enumerate(Carver(self._tags).finds(), 1):
            yield Member(find.key.removeprefix(KEY), f"cover-{number}.{find.suffix}", find.size)

    def open(self, key: str) -> BinaryIO:
        return open_carved(self._tags, key)

    def unread(self) -> Area:
        return Area.of([self._rest])


def _id3(stream: BinaryIO) -> bytes:
    size = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(stream.read(10)[:5:-1]))
    return stream.read(size).replace(b"\xff\0", b"\xff")


def _ogg_headers(stream: BinaryIO) -> bytes:
    packets, end = bytearray(), 0
    while len(page := stream.read(27)) == 27 and page.startswith(b"OggS"):
        if page[6:14] not in _BEFORE_ANY_SOUND:
            break
        packets += stream.read(sum(stream.read(page[26])))
        if (end := stream.tell()) > _MOST_TAG_BYTES:
            raise Refused(f"past the limit of {_MOST_TAG_BYTES:,} bytes for a sound file's tags")
    stream.seek(end)
    return bytes(packets)
