"""Files that follow a picture's or a video's end: a motion photo's clip, a hidden archive."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

from facesieve.engine.container import HEAD_BYTES, Container, Member, identify
from facesieve.engine.containers.carving import KEY, Carver, around, open_carved
from facesieve.engine.containers.carving.view import View
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files.streams import window
from facesieve.engine.media import jpeg_markers
from facesieve.engine.media.boxes import boxes
from facesieve.engine.media.limits import read_whole
from facesieve.engine.task import Area

FORMATS = ("jpeg", "png", "heic", "gif", "webp", "bmp")
_PNG_END = b"\0\0\0\0IEND\xae\x42\x60\x82"
# Past padding or a maker's own data, these are looked for beside what the carver finds.
_ARCHIVE = re.compile(rb"PK\x03\x04[\x0a-\x3f]\0|Rar!\x1a\x07|7z\xbc\xaf\x27\x1c|%PDF-\d")


def spans(format: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Where each appended file starts and ends. Only a picture ends before the data does."""
    at = _end(format, data, 0)
    if at >= len(data):
        return
    own = _listed_pictures(data) if format == "jpeg" else set()
    while at < len(data):
        if not (kind := identify(data[at : at + HEAD_BYTES], b"")):
            if (start := _next_file(data, at)) is None:
                return
            at = start
            kind = identify(data[at : at + HEAD_BYTES], b"")
        inner = kind.format if kind else ""
        end = _end(inner, data, at) if inner in ("jpeg", "png") else len(data)
        if at not in own:
            yield at, end
        at = end


def _next_file(data: bytes, at: int) -> int | None:
    finds = Carver(io.BytesIO(data), Area.of([(at, len(data))])).finds()
    start = next((find.start for find in finds if not find.encoding), None)
    archive = _ARCHIVE.search(data, at, start or len(data))
    return archive.start() if archive else start


def _end(format: str, data: bytes, start: int) -> int:
    """Just past the picture at `start`. A damaged one takes all that is left."""
    if format == "heic":
        return next((at for kind, at, _ in boxes(data) if kind == b"mpvd"), len(data))
    if format == "webp":
        return 8 + int.from_bytes(data[4:8], "little")
    if format == "bmp":
        size = int.from_bytes(data[2:6], "little")  # some writers leave it at 0
        return size if size > int.from_bytes(data[10:14], "little") else len(data)
    if format == "gif":
        return _gif_end(data)
    if format == "jpeg":
        try:
            return jpeg_markers.end_of_picture(data, jpeg_markers.read_layout(data, start))
        except (EvidenceError, struct.error):
            return len(data)
    at = start + 8
    while at < len(data) and not data.startswith(_PNG_END, at):
        if not data[at + 4 : at + 8].isalpha():
            return len(data)
        at += 12 + int.from_bytes(data[at : at + 4])
    return min(at + len(_PNG_END), len(data))


def _gif_end(data: bytes) -> int:
    def palette(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    with suppress(IndexError):
        at = 13 + palette(data[10])
        while (kind := data[at]) in b"!,":  # an extension, or a frame
            at += 2 if kind == ord("!") else 11 + palette(data[at + 9])
            while size := data[at]:
                at += size + 1
            at += 1
        return at + 1
    return len(data)


def _listed_pictures(data: bytes) -> set[int]:
    """An MPO's views, previews and gain maps belong to the JPEG itself."""
    return {at for at, _, _ in jpeg_markers.listed_pictures(data, jpeg_markers.read_layout(data))}


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return (AroundVideo if format in around.FORMATS else Appended)(format, stream)


class AroundVideo(Container):
    """A video's cover and attachments too. A key is the carver's, less its prefix."""

    def __init__(self, format: str, stream: BinaryIO) -> None:
        self._stream, self._size = stream, stream.seek(0, io.SEEK_END)
        self._read = View(stream, [(0, self._size)]).read
        self._others, self.end = around.layout(format, self._read, self._size)

    def members(self) -> Iterator[Member]:
        kind = identify(self._read(self.end, HEAD_BYTES), b"") if self.end < self._size else None
        is_container = bool(kind and kind.module)
        area = Area.of([*self._others, *[(self.end, self._size)] * (not is_container)])
        for find in Carver(self._stream, area).finds():
            if find.start < self.end and self._is_only_sound:
                continue
            member = find.member()
            member.key = member.key.removeprefix(KEY)
            yield member
        if is_container:
            key, size = f"{self.end}-{self._size}", self._size - self.end
            yield Member(key, f"appended-at-{self.end}", size, carved=True)

    def open(self, key: str) -> BinaryIO:
        return open_carved(self._stream, key)

    @cached_property
    def _is_only_sound(self) -> bool:
        return around.is_only_sound(self._read, self._others)


class Appended(Container):
    """A member's key is its offset."""

    def __init__(self, format: str, stream: BinaryIO) -> None:
        self._stream = stream
        self._ends = dict(spans(format, read_whole(stream)))
        self.count = len(self._ends)

    def members(self) -> Iterator[Member]:
        for start, end in self._ends.items():
            yield Member(str(start), f"appended-at-{start}", end - start, carved=True)

    def open(self, key: str) -> BinaryIO:
        return window(self._stream, int(key), self._ends[int(key)] - int(key))
