"""The pictures and embedded objects of an RTF document."""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.carving.structure import dib_sizes
from facesieve.engine.errors import Refused
from facesieve.engine.task import Area, Extent

_MOST_BYTES = 1 << 30  # it is read whole
_WANTED = re.compile(rb"\\(?:(pict|objdata|nonshppict)(?![a-zA-Z])|bin(\d{1,10}) ?|\\)")
_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\.?|[{}]|[^\\{}]+", re.DOTALL)
_NOT_HEX = bytes(set(range(256)) - set(b"0123456789abcdefABCDEF"))
_SUFFIXES = {
    b"jpegblip": "jpg",
    b"pngblip": "png",
    b"emfblip": "emf",
    b"wmetafile": "wmf",
    b"macpict": "pict",
    b"dibitmap": "bmp",
    b"wbitmap": "ddb",
}
_NEARBY = 200  # bytes from a picture to its copy
_EMBEDDED = b"\x02\0\0\0"


def sniff(head: bytes, tail: bytes) -> str | None:
    return "rtf" if head.startswith(b"{\\rt") else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    if stream.seek(0, io.SEEK_END) > _MOST_BYTES:
        raise Refused(f"past the limit of {_MOST_BYTES:,} bytes for an RTF document")
    stream.seek(0)
    return Rtf(stream.read())


class _Group(NamedTuple):
    end: int
    suffix: str | None
    data: bytes


class Rtf(Container):
    """A key is the offset of a `\\pict` or an `\\objdata`."""

    def __init__(self, text: bytes) -> None:
        self._text = text
        self._unread: list[Extent] = []

    def members(self) -> Iterator[Member]:
        """Word follows each picture with a copy for older programs, which is left out."""
        self._unread, at, unread_from, number = [], 0, 0, 0
        while found := _WANTED.search(self._text, at):
            at = found.end() + int(found[2] or 0)
            is_copy = found[1] == b"nonshppict"
            if not found[1] or (is_copy and not (number and at - unread_from < _NEARBY)):
                continue
            group = self._group(at)
            if group.data and not is_copy:
                number += 1
                yield _member(found, group, number)
                self._unread.append((unread_from, found.start()))
                unread_from = group.end
            at = group.end
        self._unread.append((unread_from, len(self._text)))

    def open(self, key: str) -> BinaryIO:
        if not (found := _WANTED.match(self._text, int(key))):
            raise KeyError(key)
        return io.BytesIO(_as_file(found[1], self._group(found.end())))

    def unread(self) -> Area:
        return Area.of(self._unread)

    def _group(self, at: int) -> _Group:
        """The rest of a group, without the groups inside it."""
        depth, suffix, digits, binary = 0, None, bytearray(), bytearray()
        while depth >= 0 and (token := _TOKEN.match(self._text, at)):
            at, first = token.end(), self._text[token.start()]
            if first in b"{}":
                depth += 1 if first == ord("{") else -1
            elif token[1] == b"bin":
                start, at = at, at + max(0, int(token[2] or 0))
                binary += b"" if depth else self._text[start:at]
            elif not depth and first == ord("\\"):
                suffix = _SUFFIXES.get(token[1], suffix)
            elif not depth:
                digits += token[0].translate(None, _NOT_HEX)
        data = bytes(binary) or bytes.fromhex(digits[: len(digits) // 2 * 2].decode())
        return _Group(min(at, len(self._text)), suffix, data)


def _member(found: re.Match[bytes], group: _Group, number: int) -> Member:
    name = (
        f"picture-{number}.{group.suffix or 'bin'}" if found[1] == b"pict" else f"object-{number}"
    )
    member = Member(str(found.start()), name, len(_as_file(found[1], group)))
    if group.suffix == "ddb":
        member.problem = Refused("a bitmap for a particular device, which facesieve cannot decode")
    return member


def _as_file(word: bytes, group: _Group) -> bytes:
    data = group.data
    if word == b"objdata" and data.startswith(_EMBEDDED, 4):
        at = 8
        for _ in ("class", "topic", "item"):
            at += 4 + int.from_bytes(data[at : at + 4], "little")
        return data[at + 4 : at + 4 + int.from_bytes(data[at : at + 4], "little")] or data
    if group.suffix == "bmp" and len(data) >= 40 and (sizes := dib_sizes(data)):
        header, palette, _ = sizes
        places = (14 + len(data), 0, min(14 + header + palette, len(data)))
        return struct.pack("<2s3I", b"BM", *places) + data
    return data
