"""The layout of a JPEG file: its header, its scans and its further pictures."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

from facesieve.engine.errors import EvidenceError, Unsupported
from facesieve.engine.media import exif

END = b"\xff\xd9"
_SCAN, _APP1, _APP2, _ADOBE, _JPEG_LS = 0xDA, 0xE1, 0xE2, 0xEE, 0xF7
_FRAME_STARTS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TABLES = (0xC4, 0xCC, 0xDB, 0xDD)
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # ends a scan's data; restarts do not
_SEARCH_BYTES = 1 << 16

_PICTURE_LIST = 0xB002
_THUMBNAIL_CLASS, _GAIN_MAP_CLASS = 1, 5
_AUXILIARY = re.compile(rb"hdr-gain-map|urn:com:apple:photo|urn:iso:std:iso:ts:21496")


@dataclass(slots=True)
class JpegLayout:
    width: int = 0
    height: int = 0
    bits: int = 8
    progressive: bool = False
    lossless: bool = False
    arithmetic: bool = False
    sampling: bytes = b""  # each component's blocks across and down, in two halves of a byte
    orientation: int = 0
    picture_list: int = 0  # where the multi-picture index begins, if there is one
    first_scan: int = 0
    segments: list[tuple[int, int, int]] = field(default_factory=list)  # marker, start, end

    @property
    def samples(self) -> float:
        """For each pixel."""
        blocks = [math.prod(divmod(byte, 16)) for byte in self.sampling]
        return sum(blocks) / max([1, *blocks])


def read_layout(data: bytes, start: int = 0) -> JpegLayout:
    """Read up to the first scan, stepping over stray bytes."""
    layout = JpegLayout()
    at = start + 2
    while found := _SEGMENT.search(data, at):
        at = found.start()
        marker = data[at + 1]
        if marker == _SCAN and layout.width:
            layout.first_scan = at
            layout.orientation = layout.orientation or 1
            return layout
        if marker == _JPEG_LS and not layout.width:
            raise Unsupported("cannot decode jpeg: it is JPEG-LS")
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if end > len(data):
            break
        if marker in _FRAME_STARTS:
            layout.bits, layout.height, layout.width = struct.unpack_from(">BHH", data, at + 4)
            layout.progressive, layout.lossless = marker & 3 == 2, marker & 3 == 3
            layout.arithmetic = bool(marker & 8)
            layout.sampling = data[at + 11 : end : 3]
        elif marker == _APP1 and not layout.orientation and data.startswith(b"Exif\0", at + 4):
            layout.orientation = exif.orientation(data[at + 10 : end])
        elif marker == _APP2 and data.startswith(b"MPF\0", at + 4):
            layout.picture_list = at + 8
        layout.segments.append((marker, at, end))
        at = end
    raise EvidenceError("damaged JPEG: it ends before its picture begins")


def clean_header(data: bytes, layout: JpegLayout) -> bytes:
    """What decoding needs from before the first scan, without metadata or stray bytes."""
    needed = _FRAME_STARTS.union(_TABLES, (_ADOBE,))
    kept = (data[start:end] for marker, start, end in layout.segments if marker in needed)
    return b"\xff\xd8" + b"".join(_with_known_transform(each, layout) for each in kept)


def _with_known_transform(segment: bytes, layout: JpegLayout) -> bytes:
    """Adobe's marker may name YCCK for three components, or YCbCr for four."""
    if segment[1] == _ADOBE and segment.startswith(b"Adobe", 4) and any(segment[15:16]):
        return segment[:15] + (b"\x02" if len(layout.sampling) == 4 else b"\x01") + segment[16:]
    return segment


def mended_scans(data: bytes, layout: JpegLayout, end: int) -> bytes | None:
    """The scans before `end`, free of harmless faults. None unless they code the whole picture."""
    scans = bytearray(data[layout.first_scan : end])
    finished: set[tuple[int, int]] = set()  # each component's coefficients
    for marker, at in _later_segments(bytes(scans), 0):
        stop = at + 2 + int.from_bytes(scans[at + 2 : at + 4])
        if marker != _SCAN or not at + 10 <= stop <= len(scans):
            continue
        if not layout.progressive:
            scans[stop - 3 : stop] = 0, 63, 0
        first, last, bits = scans[stop - 3 : stop]
        if not bits & 15:
            finished.update(product(scans[at + 5 : stop - 3 : 2], range(first, last + 1)))
    return bytes(scans) if len(finished) >= 64 * len(layout.sampling) else None


def _later_segments(data: bytes, at: int) -> Iterator[tuple[int, int]]:
    """Each marker and its place, from the first scan on."""
    while found := _MARKER.search(data, at):
        at = found.start()
        yield data[at + 1], at
        at += 2 + int.from_bytes(data[at + 2 : at + 4])


def sound_length(data: bytes, layout: JpegLayout) -> int:
    """Where the last scan ends that no stray marker comes before."""
    end, in_scan = layout.first_scan, False
    for marker, at in _later_segments(data, layout.first_scan):
        end = at if in_scan else end
        in_scan = marker == _SCAN
        if not in_scan and (marker not in _TABLES or not _is_marker_next(data, at)):
            return end
    return len(data) if in_scan else end


def _is_marker_next(data: bytes, at: int) -> bool:
    return data.startswith(b"\xff", at + 2 + int.from_bytes(data[at + 2 : at + 4]))


def end_of_picture(data: bytes, layout: JpegLayout) -> int:
    """Just past the end marker, or the data's end if there is none."""
    import numpy as np  # several times quicker than `bytes.find`, and every photo is searched

    for at in range(layout.first_scan, len(data) - 1, _SEARCH_BYTES):
        piece = np.frombuffer(data, np.uint8, min(_SEARCH_BYTES + 1, len(data) - at), at)
        is_end = (piece[:-1] == END[0]) & (piece[1:] == END[1])
        if is_end[first := int(is_end.argmax())]:
            return at + first + len(END)
    return len(data)


def listed_pictures(data: bytes, layout: JpegLayout) -> Iterator[tuple[int, int, int | None]]:
    """Where each further picture of an MPO starts and ends, and its number if it is a view."""
    if not layout.picture_list:
        return
    index = data[layout.picture_list : layout.picture_list + 0xFFFF]
    start = exif.first_directory(index).get(_PICTURE_LIST)
    if start is None:
        return
    end = next(end for _, _, end in layout.segments if end > layout.picture_list)
    entries = index[start : end - layout.picture_list]
    entries = entries[: len(entries) // 16 * 16]
    reached = 0
    listed = struct.iter_unpack(exif.byte_order(index) + "III4x", entries)
    for number, (kind, size, offset) in enumerate(listed):
        at = layout.picture_list + offset
        # Editors keep the index and drop the pictures, so one that is absent is not damage.
        if not offset or at < reached or not data.startswith(b"\xff\xd8\xff", at):
            continue
        reached = at + max(size, 1)
        is_view = (kind >> 16) & 0xFF not in (_THUMBNAIL_CLASS, _GAIN_MAP_CLASS)
        is_view = is_view and not _AUXILIARY.search(data, at, min(reached, at + 4096))
        yield at, reached, number if is_view else None


def further_pictures(data: bytes, layout: JpegLayout) -> Iterator[tuple[int, bytes]]:
    """An MPO's other views, with their numbers. Previews, gain maps and depth maps are left out."""
    for start, end, number in listed_pictures(data, layout):
        if number is not None:
            yield number, data[start:end]
