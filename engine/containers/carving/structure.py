"""Whether a file really begins at a signature, and where it ends.

Each function reads from the file's first byte. It gives None unless the headers are sound. A file
that is cut short or overwritten ends where its structure breaks, or past the last byte there is.
"""

import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from facesieve.engine import medium

Read = Callable[[int, int], bytes]  # some bytes at an offset; fewer only at the end


class Shape(NamedTuple):
    format: str  # empty for a file of sound
    size: int
    # Within this many bytes, the signatures of the kinds in `parts` are the file's own.
    own: int = 0
    parts: tuple[str, ...] = ()


_FIRST_BLOCK, _BLOCK = 1 << 11, 1 << 16
_MOST_ZEROS = 4 * _BLOCK  # no JPEG's scan holds more in a row
_SEGMENT = re.compile(rb"[^\xff]{0,8}\xff{1,16}([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_FRAMES, _LOSSLESS = b"\xc0\xc1\xc2\xc3\xc9\xca", 0xC3
_SCAN, _QUANTISATION, _END, _FIRST_APP = 0xDA, 0xDB, 0xD9, 0xE0
_BETWEEN_SCANS = bytes([0xC4, 0xCC, 0xDB, 0xDC, 0xDD, 0xFE, *range(0xE0, 0xF0)])
_TOP_BOXES = re.compile(
    rb"moov|mdat|moof|meta|free|skip|wide|uuid|junk|pnot|PICT|pict|udta|mfra|sidx|ssix|styp|prft"
    rb"|emsg|pdin|meco|beam|mpvd|sefd"
)
_DIB = struct.Struct("<IiiHHII8xI")
_TIFF_SIZES = (0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4)  # of each type of value
_TIFF_TAGS = (256, 257, 273, 279, 324, 325, 330)  # the sides, strips, tiles and further pictures
_MOST_SIDE = 1 << 16


def measure(kind: str, read: Read) -> Shape | None:
    with suppress(struct.error, IndexError):  # it ends within its headers
        return KINDS[kind](read)
    return None


def _jpeg(read: Read) -> Shape | None:
    if read(0, 3) != b"\xff\xd8\xff":
        return None
    at, own, samples, has_tables = 2, 0, 0, False
    while found := _SEGMENT.match(head := read(at, 40)):
        marker, length, content = found[1][0], int.from_bytes(found[2]), found.end()
        if marker in _FRAMES:
            bits, height, width, colours = struct.unpack_from(">BHHB", head, content)
            if not (2 <= bits <= 16 and 1 <= colours <= 4 and length == 8 + 3 * colours):
                return None
            samples = width * (height or _MOST_SIDE) * colours
        has_tables |= marker in (_QUANTISATION, _LOSSLESS)
        at += content - 2 + max(length, 2)
        own = at if marker >= _FIRST_APP else own
        if marker == _SCAN:
            if not (samples and has_tables and length == 6 + 2 * head[content]):
                return None
            end = _end_of_scans(read, at, at + 4 * samples + _BLOCK)
            return Shape("jpeg", end, own, tuple(KINDS)) if end > at else None
    return None


def _end_of_scans(read: Read, at: int, most: int) -> int:
    end, count = at, _FIRST_BLOCK  # the end of all but trailing zeros
    while at < most and at - end < _MOST_ZEROS and len(block := read(at, count)) > 1:
        if not (found := _MARKER.search(block)):
            end = at + used if (used := len(block.rstrip(b"\0"))) else end
            at, count = at + len(block) - 1, min(2 * count, _BLOCK)
            continue
        marker, at = block[found.start() + 1], at + found.start()
        if marker == _END:
            return at + 2
        head = read(at + 2, 3)
        end = at + 2 + int.from_bytes(head[:2])
        if marker == _SCAN:
            is_sound = len(head) == 3 and end - at == 8 + 2 * head[2]
        else:
            is_sound = marker in _BETWEEN_SCANS and read(end, 1) == b"\xff"
        if not is_sound:
            return at
        at, count = end, _FIRST_BLOCK
    return end


def _png(read: Read) -> Shape | None:
    head = read(0, 64)
    first = 24 if head.startswith(b"\0\0\0\x04CgBI", 8) else 8
    if not (head.startswith(b"\x89PNG\r\n\x1a\n") and head.startswith(b"\0\0\0\rIHDR", first)):
        return None
    if zlib.crc32(head[first + 4 : first + 21]) != int.from_bytes(head[first + 21 : first + 25]):
        return None
    at, has_pixels = first + 25, False
    while len(chunk := read(at, 8)) == 8 and chunk[4:].isalpha() and chunk[0] < 0x20:
        at += 12 + int.from_bytes(chunk[:4])
        has_pixels |= chunk[4:] == b"IDAT"
        if chunk[4:] == b"IEND":
            break
    return Shape("png", at) if has_pixels else None


def _gif(read: Read) -> Shape | None:
    def palette(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 0x80 else 0

    magic, width, height, flags = struct.unpack("<6sHHB", read(0, 11))
    if magic not in (b"GIF87a", b"GIF89a"):
        return None
    at, has_frame = 13 + palette(flags), False
    while (block := read(at, 10)).startswith((b"!\x01", b"!\xf9", b"!\xfe", b"!\xff", b",")):
        if block[0] == ord("!"):
            at += 2
        elif len(block) < 10:
            break
        else:
            left, top, across, down, flags = struct.unpack_from("<4HB", block, 1)
            at += 11 + palette(flags)
            fits = across and down and left <= width and top <= height
            if not has_frame and not (fits and b"\x01" <= read(at - 1, 1) <= b"\x08"):
                return None
            has_frame = True
        while size := int.from_bytes(read(at, 1)):
            at += size + 1
        at += 1
    return Shape("gif", at + block.startswith(b";")) if has_frame else None


def _riff(read: Read) -> Shape | None:
    head = read(0, 32)
    if not head.startswith(b"RIFF"):
        return None
    size, first = 8 + int.from_bytes(head[4:8], "little"), int.from_bytes(head[16:20], "little")
    if size < 20 + first:
        return None
    if head.startswith(b"AVI LIST", 8) and head.startswith(b"hdrlavih", 20):
        is_of_jpegs = b"MJPG" in read(0, 512).upper()
        return Shape("avi", size, size, ("jpeg",) if is_of_jpegs else ())
    is_webp = (
        (head.startswith(b"WEBPVP8 ", 8) and head.startswith(b"\x9d\x01\x2a", 23))
        or (head.startswith(b"WEBPVP8L", 8) and head.startswith(b"\x2f", 20))
        or head.startswith(b"WEBPVP8X\x0a\0\0\0", 8)
    )
    return Shape("webp", size) if is_webp else None


def _bmp(read: Read) -> Shape | None:
    head = read(0, 54)
    magic, stated, pixels_at = struct.unpack_from("<2sI4xI", head)
    if magic != b"BM" or not (sizes := dib_sizes(head[14:])):
        return None
    header, _, pixels = sizes
    if not 14 + header <= pixels_at < _BLOCK:
        return None
    size = pixels_at + pixels
    return Shape("bmp", stated if size < stated < size + _BLOCK else size)


def dib_sizes(head: bytes) -> tuple[int, int, int] | None:
    """The bytes of a Windows bitmap's header, palette and pixels, if the header is sound."""
    header, width, height, planes, bits, packing, packed, colours = _DIB.unpack_from(head)
    if header == 12:
        width, height, planes, bits = struct.unpack_from("<4H", head, 4)
        packing = colours = 0
    if not (0 < width < _MOST_SIDE and 0 < abs(height) < _MOST_SIDE and planes == 1):
        return None
    if header not in (12, 40, 52, 56, 64, 108, 124) or bits not in (1, 2, 4, 8, 16, 24, 32):
        return None
    if packing in (0, 3, 6):
        packed = (width * bits + 31) // 32 * 4 * abs(height)
    elif packing not in (1, 2) or not packed:
        return None
    masks = 12 if packing == 3 and header == 40 else 0
    return header, masks + 4 * (colours or (1 << bits if bits <= 8 else 0)), packed


def _tiff(read: Read) -> Shape | None:
    """Not Exif, which has no pixels, nor a camera's RAW file, whose end this cannot tell."""
    head = read(0, 10)
    if not head.startswith((b"II*\0", b"MM\0*")) or head.endswith(b"CR"):
        return None
    order = "<" if head.startswith(b"II") else ">"
    (at,), end, seen = struct.unpack_from(f"{order}I", head, 4), 0, set()
    while at and at not in seen:
        seen.add(at)
        (count,) = struct.unpack(f"{order}H", read(at, 2))
        if not 4 <= count <= 256:
            return None
        table, tags = read(at + 2, 12 * count + 4), {}
        for tag, kind, number, value in struct.iter_unpack(f"{order}HHI4s", table[: 12 * count]):
            if (size := number * _TIFF_SIZES[kind]) > 4:
                (place,) = struct.unpack(f"{order}I", value)
                end = max(end, place + size)
            if tag in _TIFF_TAGS and kind in (3, 4) and number <= _BLOCK:
                content = read(place, size) if size > 4 else value[:size]
                tags[tag] = struct.unpack(f"{order}{number}{'H' if kind == 3 else 'I'}", content)
        starts, sizes = tags.get(273) or tags.get(324), tags.get(279) or tags.get(325)
        if not (starts and sizes and 256 in tags and 257 in tags) or 330 in tags:
            return None
        end = max(end, at + 2 + len(table), *map(sum, zip(starts, sizes, strict=False)))
        (at,) = struct.unpack_from(f"{order}I", table, 12 * count)
    return Shape("tiff", end) if end else None


def _boxes(read: Read) -> Shape | None:
    """MP4, MOV, HEIC and their kin. The index may come before or after the data."""
    at, format = 0, "mov"
    if is_typed := read(4, 4) == b"ftyp":
        head = read(0, 256)
        at, format = int.from_bytes(head[:4]), medium.sniff(head) or ""
        if not (16 <= at <= 256 and at % 4 == 0):
            return None
    contents: dict[bytes, int] = {}
    while len(box := read(at, 16)) >= 8 and _TOP_BOXES.fullmatch(kind := box[4:8]):
        size, header = int.from_bytes(box[:4]), 8
        if size == 1:
            size, header = int.from_bytes(box[8:]), 16
        if not size and kind == b"mdat" and is_typed:  # it runs to the file's end
            size = LONGEST_RECORDING if b"moov" in contents else _BLOCK
        if size < header or (kind == b"moov" and kind in contents):
            break
        contents.setdefault(kind, at + header)
        at += size
    if b"mdat" not in contents and not (b"meta" in contents and format in ("heic", "avif")):
        return None
    if not is_typed and not (b"moov" in contents and b"mvhd" in read(contents[b"moov"], 64)):
        return None
    is_of_jpegs = format in ("mov", "mp4") and b"\xff\xd8\xff" in read(contents[b"mdat"], 16)
    return Shape(format, at, at, ("mov", "jpeg") if is_of_jpegs else ("mov",))


def element(read: Read, at: int) -> tuple[bytes, int, int | None]:
    """A Matroska element's type, where its content starts, and its size if that is stated."""
    head = read(at, 18)
    first = 9 - head[0].bit_length()
    width = 9 - head[first].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[first : first + width]) & unknown
    return head[:first], at + first + width, None if size == unknown else size


def _matroska(read: Read) -> Shape | None:
    _, start, size = element(read, 0)
    if not size or size > 256 or not re.search(rb"matroska|webm", read(start, size)):
        return None
    kind, start, size = element(read, start + size)
    if kind != b"\x18\x53\x80\x67" or not size:
        return None
    is_video = re.search(rb"\x86[\x84-\x9f]V_", head := read(start, 8192))
    parts = ("jpeg",) if b"V_MJPEG" in head else ()
    return Shape("matroska", start + size, start + size, parts) if is_video else None


def _program_stream(read: Read) -> Shape | None:
    """MPEG packs, as DVDs and most video recorders store them."""
    at = packs = pictures = 0
    while len(head := read(at, 14)) == 14 and head.startswith(b"\0\0\x01") and head[3] > 0xB9:
        if head[3] != 0xBA:
            pictures += 0xE0 <= head[3] <= 0xEF
            at += 6 + int.from_bytes(head[4:6])
        elif at >= LONGEST_RECORDING or not (head[4] & 0xC4 == 0x44 or head[4] & 0xF1 == 0x21):
            break
        else:
            packs += 1
            at += 14 + (head[13] & 7) if head[4] & 0x40 else 12
    return Shape("mpeg", at, at, ("mpeg",)) if packs and pictures > 1 else None


def _dhav(read: Read) -> Shape | None:
    """The frames of a Dahua recorder. Each ends by repeating its length."""
    at = pictures = 0
    while at < LONGEST_RECORDING and (head := read(at, 16)).startswith(b"DHAV"):
        size = int.from_bytes(head[12:], "little")
        if size < 32 or read(at + size - 8, 8) != b"dhav" + head[12:]:
            break
        pictures += head[4] in (0xFC, 0xFD)
        at += size
    return Shape("dhav", at, at, ("dhav",)) if pictures else None


RECORDINGS = ("mpeg", "dhav")  # they have no header and no end, and may be cut between packets
LONGEST_RECORDING = 1 << 30
KINDS: dict[str, Callable[[Read], Shape | None]] = {
    "jpeg": _jpeg,
    "png": _png,
    "gif": _gif,
    "riff": _riff,
    "bmp": _bmp,
    "tiff": _tiff,
    "mp4": _boxes,
    "mov": _boxes,
    "matroska": _matroska,
    "mpeg": _program_stream,
    "dhav": _dhav,
}
