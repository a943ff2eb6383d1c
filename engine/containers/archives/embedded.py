"""Self-extracting archives: a program, with an archive inside it or after it."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.container import Container, Kind, open_container
from facesieve.engine.containers import split
from facesieve.engine.containers.archives import rar
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.streams import window
from facesieve.engine.task import Area

_SEARCHED = 2 << 20  # from the start, and from where a Windows program's sections end
_MODULES = {"7z": "sevenzip"}


def probe(stream: BinaryIO, head: bytes) -> str | None:
    found = _find(stream) if head.startswith((b"MZ", b"\x7fELF")) else None
    return found and found[0]


def open_among(format: str, stream: BinaryIO, beside: Beside) -> Container:
    _, start = _find(stream) or (format, 0)
    archive = window(stream, start, stream.seek(0, io.SEEK_END) - start)
    kind = Kind(format, _MODULES.get(format, format))
    return _Embedded(open_container(kind, archive, None, beside), start, stream)


def takes(leader: str, name: str, beside: Beside) -> bool:
    stream = split.joined([leader], beside)
    format, start = _find(stream) or ("", 0)
    stream.seek(start)
    return format == "rar" and rar.takes(leader, name, beside, stream.read(256))


class _Embedded(split.Wrapper):
    def __init__(self, inner: Container, start: int, stream: BinaryIO) -> None:
        super().__init__(inner)
        stream.seek(start)
        head, size = stream.read(12), stream.seek(0, io.SEEK_END)
        end = start + int.from_bytes(head[8:], "little") if head.startswith(b"MSCF") else size
        self._program = [(0, start), (end, size)]

    def unread(self) -> Area:
        return Area.of(self._program)


def _find(stream: BinaryIO) -> tuple[str, int] | None:
    """The format, and where it starts."""
    stream.seek(0)
    head = stream.read(_SEARCHED)
    if end := _end_of_sections(head):
        stream.seek(end)
        after = stream.read(_SEARCHED)
        if after.startswith(b"PK\x03\x04"):  # with a signature after it, or its end would tell
            return "zip", end
        if found := min(_archives(after, end), default=None):
            return found[::-1]
    found = min(_archives(head, 0), default=None)
    return found and found[::-1]


def _archives(piece: bytes, base: int) -> Iterator[tuple[int, str]]:
    """The first of each format. A program that unpacks one holds its signature too."""
    for format, signature in (
        ("7z", b"7z\xbc\xaf\x27\x1c"),
        ("rar", b"Rar!\x1a\x07"),
        ("cab", b"MSCF\0"),
    ):
        at = -1
        while (at := piece.find(signature, at + 1)) >= 0:
            if _is_header(format, piece[at : at + 160].ljust(160, b"\xff")):
                yield base + at, format
                break


def _is_header(format: str, header: bytes) -> bool:
    if format == "cab":
        return header[4:8] == header[12:16] == bytes(4) and header[20:26] == b"\0\0\0\0\x03\x01"
    if format == "7z":
        stated, body = header[8:12], header[12:32]
    elif header[6]:  # RAR 5
        stated, body = header[8:12], header[12 : 13 + header[12]]
    else:
        stated, body = header[7:9], header[9:20]
    return zlib.crc32(body).to_bytes(4, "little").startswith(stated)


def _end_of_sections(head: bytes) -> int:
    at = int.from_bytes(head[60:64], "little")
    if not head.startswith(b"PE\0\0", at) or len(head) < at + 24:
        return 0
    count, options = struct.unpack_from("<H12xH", head, at + 6)
    table = head[at + 24 + options :][: 40 * count]
    sections = struct.iter_unpack("<16xII16x", table[: len(table) // 40 * 40])
    return max((start + size for size, start in sections), default=0)
