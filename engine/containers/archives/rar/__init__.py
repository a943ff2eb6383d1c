"""RAR archives, in one file or in parts. libarchive reads version 5, and old.py the others."""

import io
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import BinaryIO

from facesieve.engine.container import Container, Member
from facesieve.engine.containers import split
from facesieve.engine.containers.archives.libarchive import Archive
from facesieve.engine.containers.archives.rar.blocks import (
    IS_ENCRYPTED,
    IS_PART,
    IS_SOLID,
    SIGNATURE,
)
from facesieve.engine.errors import EvidenceError, MissingPart, Refused
from facesieve.engine.files import parts
from facesieve.engine.files.beside import Beside

_RAR4, _RAR5 = SIGNATURE, b"Rar!\x1a\x07\x01\0"
# RAR 5's main header: checksum, size, type 1, flags, perhaps a further size, and its own flags.
_NUMBER = rb"[\x80-\xff]*[\0-\x7f]"
_MAIN5 = re.compile(rb"(?s).{12}%s\x01(?:[\0\x04]|[\x01\x05]%s)(.)" % (_NUMBER, _NUMBER))
# The closing header of a part that is not the last. Zeros may fill the part up.
_GOES_ON = re.compile(
    rb"(?s)(?:\x03\x05[\0\x04]\x01|\x7b[\x01\x03\x05\x07\x09\x0b\x0d\x0f][\0\x40][\x07-\x14]\0.{0,6})"
    rb"\0*\Z"
)
_END_BYTES = 256


def sniff(head: bytes, tail: bytes) -> str | None:
    return "rar" if head.startswith((_RAR4, _RAR5)) else None


def open_among(format: str, stream: BinaryIO, beside: Beside) -> Container:
    head = stream.read(_END_BYTES)
    later = _later(beside.name, beside) if is_part(head) else []
    files: list[BinaryIO | str] = [stream, *later]
    whole = split.joined(files, beside)
    size = whole.seek(0, io.SEEK_END)
    missing = MissingPart(split.STRAY) if is_part(head) else None
    archive: Container
    with split.blaming(missing):
        if head.startswith(_RAR5):
            archive = _Rar5(whole, size - split.size_of(files[-1], beside))
        elif _flags4(head) & IS_ENCRYPTED:
            raise Refused("encrypted")
        else:
            from facesieve.engine.containers.archives.rar import old

            kind = old.Solid if _flags4(head) & IS_SOLID else old.Rar
            archive = kind([split.joined([file], beside) for file in files])
    archive.other_bytes = size - split.size_of(stream, beside)
    if not missing:
        return archive
    whole.seek(max(0, size - _END_BYTES))
    return split.Unfinished(archive, always=bool(_GOES_ON.search(whole.read())) or _is_later(head))


def takes(leader: str, name: str, beside: Beside, head: bytes | None = None) -> bool:
    """`head` is the archive's start, where that is not the leader's."""
    return (
        is_part(head or beside.start(leader, _END_BYTES))
        and name in parts.present(parts.rar_parts_after(leader), beside)
        and is_part(beside.start(name, _END_BYTES))
    )


class _Rar5(Archive):
    def __init__(self, stream: BinaryIO, last_start: int) -> None:
        super().__init__("rar5", stream)
        self.joined, self._last_start = stream, last_start

    def members(self) -> Iterator[Member]:
        yield from super().members()
        if self._last_start and self.reader.consumed <= self._last_start:
            raise EvidenceError("the archive ends before its last part")


def _later(name: str, beside: Beside) -> list[str]:
    named = parts.present(parts.rar_parts_after(name), beside)
    return list(takewhile(lambda part: is_part(beside.start(part, _END_BYTES)), named))


def _flags4(head: bytes) -> int:
    return int.from_bytes(head[10:12], "little")


def is_part(head: bytes) -> bool:
    if head.startswith(_RAR4):
        return bool(_flags4(head) & IS_PART)
    main = head.startswith(_RAR5) and _MAIN5.match(head)
    return bool(main and main[1][0] & 1)


def _is_later(head: bytes) -> bool:
    """In RAR 4 the first file is continued from before, and in RAR 5 the part has a number."""
    if head.startswith(_RAR4):
        at = len(_RAR4) + int.from_bytes(head[12:14], "little")
        return head[at + 2 : at + 3] == b"\x74" and bool(head[at + 3 : at + 4] and head[at + 3] & 1)
    main = _MAIN5.match(head)
    return bool(main and main[1][0] & 2 and head[main.end() : main.end() + 1] != b"\0")
