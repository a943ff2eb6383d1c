"""The parts of a video file that are not footage: its cover, its attachments, and what follows.

An AVIF is laid out like an MP4. Of a TIFF, only what follows is given.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

from facesieve.engine.containers.carving.structure import Read, element, measure
from facesieve.engine.task import Extent

FORMATS = ("mp4", "mov", "avif", "avi", "matroska", "asf", "tiff")
_FOOTAGE, _CLUSTER = (b"mdat", b"moof"), b"\x1f\x43\xb6\x75"
_MOST_PARTS, _MOST_SEARCHED = 1 << 20, 64 << 20
_VIDEO_TRACK = re.compile(  # as MP4, Matroska and ASF describe one
    rb"hdlr.{8}(?:vide|pict)|\x86[\x84-\x9f]V_[A-Z]|\xc0\xef\x19\xbc\x4d\x5b\xcf\x11", re.DOTALL
)


def layout(format: str, read: Read, size: int) -> tuple[list[Extent], int]:
    """Where the file keeps other things than footage, and where it ends."""
    if format == "tiff":
        return [], min(shape.size, size) if (shape := measure(format, read)) else size
    walk = {"avi": _chunks, "matroska": _elements, "asf": _objects}.get(format, _boxes)
    others: list[Extent] = []
    end = 0
    with suppress(struct.error, IndexError):
        for _, (stop, is_other) in zip(range(_MOST_PARTS), walk(read, size), strict=False):
            start, end = end, min(stop, size)
            others += [(start, end)] * is_other
    return others, end or size


def is_only_sound(read: Read, others: list[Extent]) -> bool:
    """Then its cover is decoded as the file's own picture."""
    return not any(
        end - start > _MOST_SEARCHED or _VIDEO_TRACK.search(read(start, end - start))
        for start, end in others
    )


def _boxes(read: Read, size: int) -> Iterator[tuple[int, bool]]:
    """Each part's end, and whether it is something else than footage. So are the next ones."""
    at = 0
    while (kind := (box := read(at, 16))[4:8]).isalnum() and not (at and kind == b"ftyp"):
        length = int.from_bytes(box[:4])
        length = int.from_bytes(box[8:]) if length == 1 else length or size
        if length < 8:
            return
        yield (at := at + length), kind not in _FOOTAGE


def _chunks(read: Read, size: int) -> Iterator[tuple[int, bool]]:
    at = 0
    while (head := read(at, 12)).startswith(b"RIFF") and head[8:] == (b"AVIX" if at else b"AVI "):
        length = int.from_bytes(head[4:8], "little")  # a recording that was cut off states none
        yield (at := at + 8 + (length if length > 4 else size)), False


def _elements(read: Read, size: int) -> Iterator[tuple[int, bool]]:
    """Attachments are looked for before the first cluster of frames."""
    _, at, length = element(read, 0)
    _, at, length = element(read, at + (length or 0))
    end = at + length if length else size
    for _ in range(64):
        kind, start, length = element(read, at)
        if kind == _CLUSTER or length is None or start + length > end:
            break
        at = start + length
    yield at, True
    yield end, False


def _objects(read: Read, size: int) -> Iterator[tuple[int, bool]]:
    """ASF's header, which holds the cover, and its data."""
    at = 0
    for is_header in (True, False):
        (length,) = struct.unpack("<16xQ", read(at, 24))
        yield (at := at + (length if length > 50 else size)), is_header
