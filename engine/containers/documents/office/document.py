"""What each stream of a compound file holds, by the program that wrote it."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import BinaryIO

from facesieve.engine.container import HEAD_BYTES, identify
from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.mail import mapi
from facesieve.engine.containers.documents.office import embedded, thumbnails
from facesieve.engine.containers.documents.office.compound import Compound, Entry

_FORMATS = {
    "WordDocument": "doc",
    "Workbook": "xls",
    "Book": "xls",
    "PowerPoint Document": "ppt",
    "__properties_version1.0": "msg",
    "Catalog": "thumbs-db",
}
_PROPERTY = re.compile(r"__substg1\.0_([0-9A-Fa-f]{8})")
_ATTACHMENT = re.compile(r"__attach_version1\.0_#([0-9A-F]{8})/(__substg1\.0_3701000D/)?")
# How a stream begins in an encrypted document.
_ENCRYPTED = {
    "EncryptedPackage": rb"",
    "DRMContent": rb"",
    "WordDocument": rb".{11}[%b]" % re.escape(bytes(range(1, 256, 2))),
    "Workbook": rb"\x09\x08(?:\x10\0.{16}|\x08\0.{8})(?:\x86\0\0\0)?\x2f\0",
    "Book": rb"\x09\x08\x08\0.{8}(?:\x86\0\0\0)?\x2f\0",
    "Current User": rb".{12}\xdf\xc4\xd1\xf3",
}
_SLIDES_KEY = re.compile(rb"\x0f\0\x14\x2f..\0\0[\x02-\x04]\0\x02\0", re.DOTALL)
# Excel's records of pictures and long texts, each with the size of the header to leave out.
_EXCEL_RECORDS = {0x3C: 0, 0x7F: 0, 0xE9: 0, 0xEB: 0, 0xEC: 0, 0xFC: 0, 0x812: 4, 0x866: 14}
_UNUSED = "unused"


class Document(parts.Grouped):
    """A group is an entry of the directory: a stream, or a storage of Outlook's properties."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._file = Compound(stream)
        top = self._file.entries[0].streams
        self.format = next((format for name, format in _FORMATS.items() if name in top), None)
        if any(map(self._is_encrypted, top.values())):
            raise parts.encrypted("document")

    def groups(self) -> Iterator[str]:
        for done, number in enumerate(self._file.entries, 1):
            self.share = done / len(self._file.entries)
            yield str(number)
        yield _UNUSED

    def contents(self, group: str) -> Iterator[parts.Part]:
        if group == _UNUSED:
            for name, sectors in zip(("unused", "unused-small"), self._file.unused(), strict=True):
                yield from (replace(one, deleted=True) for one in embedded.split(name, sectors))
        elif not (entry := self._file.entries[int(group)]).is_stream:
            yield from self._outlook(entry)
        elif self._is_encrypted(entry):
            yield parts.unreadable(_path(entry), parts.encrypted("document"))
        elif not self._is_property(entry):
            stream = self._file.surviving(entry)
            yield from self._in_stream(entry, stream)
            if stream.seek(0, io.SEEK_END) < entry.size:
                yield parts.unreadable(_path(entry), parts.cut_short(entry.size))

    def _outlook(self, storage: Entry) -> Iterator[parts.Part]:
        properties = {
            int(name[-8:], 16): parts.Part("", partial(self._file.open, entry), entry.size)
            for name, entry in storage.streams.items()
            if _PROPERTY.fullmatch(name)
        }
        return mapi.contents(_path(storage, "/").lstrip("/"), properties)

    def _is_property(self, entry: Entry) -> bool:
        if entry.parent is None or not _PROPERTY.fullmatch(entry.name):
            return False
        return self._file.entries[entry.parent].streams[entry.name] is entry

    def _in_stream(self, entry: Entry, stream: BinaryIO) -> Iterator[parts.Part]:
        name, size = _path(entry), stream.seek(0, io.SEEK_END)
        head = parts.read_at(stream, 0, HEAD_BYTES)
        if identify(head, b""):
            yield parts.span(name, stream, 0, size)
        elif entry.name == "Ole10Native":
            yield _packaged(name, stream, head, size)
        elif thumbnail := thumbnails.thumbnail(self._catalogue.get(name, name), stream, head, size):
            yield thumbnail
        elif _FORMATS.get(entry.name.title()) == "xls":
            yield from embedded.split(name, _without_record_headers(stream, size))
        else:
            yield from embedded.split(name, stream)

    @cached_property
    def _catalogue(self) -> dict[str, str]:
        entry = self._file.entries[0].streams.get("Catalog")
        return thumbnails.names(self._file.surviving(entry).read()) if entry else {}

    def _is_encrypted(self, entry: Entry) -> bool:
        if entry.name == "PowerPoint Document":
            slides = self._file.surviving(entry)
            return any(parts.search(slides, _SLIDES_KEY, 0, slides.seek(0, io.SEEK_END)))
        if (start := _ENCRYPTED.get(entry.name)) is None:
            return False
        return bool(re.match(start, parts.read_at(self._file.surviving(entry), 0, 32), re.DOTALL))


def _path(entry: Entry, end: str = "") -> str:
    """Only an Outlook attachment that is a message or an object has a folder."""
    return _ATTACHMENT.sub(
        lambda match: f"attachment-{int(match[1], 16) + 1}/" if match[2] else "",
        entry.folder + entry.name + end,
    )


def _packaged(name: str, stream: BinaryIO, head: bytes, size: int) -> parts.Part:
    """A file of any kind that was put in a document as an object, or else the object's data."""
    package = re.match(rb"(?s).{4}\x02\0([^\0]*)\0[^\0]*\0\0\0\x03\0.{4}[^\0]*\0(.{4})", head)
    if not package:
        return parts.span(name, stream, 4, max(0, size - 4))
    file = f"{name}/{package[1].decode('cp1252', 'replace')}"
    return parts.span(file, stream, package.end(), int.from_bytes(package[2], "little"), True)


def _without_record_headers(stream: BinaryIO, size: int) -> BinaryIO:
    """Excel cuts a picture into records of 8 KB. Of the others, only long ones are kept."""
    starts, sizes, at = [], [], 0
    while at + 4 <= size:
        kind, length = parts.fields("<HH", stream, at)
        if not kind:  # padding, or damage: the rest is kept as it is
            starts.append(at)
            sizes.append(size - at)
            break
        length, skip = min(length, size - at - 4), _EXCEL_RECORDS.get(kind, 0)
        if length > skip and (kind in _EXCEL_RECORDS or length >= 1024):
            starts.append(at + 4 + skip)
            sizes.append(length - skip)
        at += 4 + length
    return parts.joined(stream, starts, sizes)
