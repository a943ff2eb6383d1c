"""The properties of an Outlook message or attachment, which MSG, PST and TNEF all store."""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.mail import bodies
from facesieve.engine.errors import EvidenceError

# A tag is a property's number, then 16 bits for its type.
OBJECT, ANSI, UNICODE, BINARY = 0x0D, 0x1E, 0x1F, 0x102
TEXT, RTF, HTML, ATTACHED, DISPLAY_NAME = 0x1000, 0x1009, 0x1013, 0x3701, 0x3001
LONG_FILE_NAME, FILE_NAME, RENDERING = 0x3707, 0x3704, 0x3709
_TRANSPORT_HEADERS = 0x7D
_ICON_BYTES = 3512  # Outlook's metafile of 32 x 32 pixels
_BODIES = {TEXT: "body.txt", RTF: "body.rtf", HTML: "body.html"}
# What the window of compressed RTF holds at the start, from [MS-OXRTFCP].
_RTF_WINDOW = (
    rb"{\rtf1\ansi\mac\deff0\deftab720{\fonttbl;}{\f0\fnil \froman \fswiss \fmodern \fscript "
    rb"\fdecor MS Sans SerifSymbolArialTimes New RomanCourier{\colortbl\red0\green0\blue0"
    b"\r\n"
    rb"\par \pard\plain\f0\fs20\b\i\u\tab\tx"
)

Properties = Mapping[int, parts.Part]  # by tag


def contents(folder: str, properties: Properties) -> Iterator[parts.Part]:
    """An attachment's file, a message's bodies, and any other long value."""
    for tag, value in sorted(properties.items(), key=lambda item: item[0] >> 16 != ATTACHED):
        number, kind = divmod(tag, 1 << 16)
        if number == ATTACHED:
            name = text(properties, LONG_FILE_NAME, FILE_NAME, DISPLAY_NAME) or "attachment"
            yield replace(value, name=folder + name, is_file=True)
        elif not _is_plain(number, value.size):
            part = replace(value, name=folder + _BODIES.get(number, f"property-{tag:08X}"))
            if number == RTF or (number, kind) == (TEXT, UNICODE):
                part.open, part.size = partial(_rtf if number == RTF else _utf8, value), None
            if number == TEXT:
                for found in bodies.in_text(replace(part, name=_BODIES[TEXT])):
                    yield replace(found, name=folder + found.name)
            else:
                yield part


def _is_plain(number: int, size: int | None) -> bool:
    """Short values, headers that only look like a message, and the icon of a type of file."""
    is_short = size is not None and size < 64
    return is_short or number == _TRANSPORT_HEADERS or (number, size) == (RENDERING, _ICON_BYTES)


def text(properties: Properties, *numbers: int) -> str:
    """The first of these properties that is set, made fit for a name."""
    for number in numbers:
        for kind, encoding in ((UNICODE, "utf-16-le"), (ANSI, "cp1252")):
            if value := properties.get(number << 16 | kind):
                try:
                    name = value.open().read(400).decode(encoding, "replace").strip("\0")
                except EvidenceError:
                    continue
                if name:
                    return name.replace("/", "_")
    return ""


def _utf8(value: parts.Part) -> BinaryIO:
    pieces = codecs.iterdecode(parts.pieces(value.open()), "utf-16-le", "replace")
    return parts.streamed(piece.encode() for piece in pieces)


def _rtf(value: parts.Part) -> BinaryIO:
    source = value.open()
    is_compressed = source.read(16)[8:12] == b"LZFu"
    return parts.streamed(_expanded(source) if is_compressed else parts.pieces(source))


def _expanded(source: BinaryIO) -> Iterator[bytes]:
    """Each bit of a control byte announces a literal, or a reference into a 4 KiB window."""
    out = bytearray(4096) + _RTF_WINDOW  # its length stays in step with the window's position
    given = len(out)
    data, at = b"", 0
    while data := data[at:] + (piece := source.read(1 << 16)):
        at, end = 0, len(data) - (17 if piece else 0)
        while at < end:
            control, at = data[at], at + 1
            for bit in range(8):
                if not control >> bit & 1:
                    out += data[at : at + 1]
                    at += 1
                    continue
                reference, at = int.from_bytes(data[at : at + 2]), at + 2
                back, length = (len(out) - (reference >> 4)) & 4095, (reference & 15) + 2
                if not back:
                    yield bytes(out[given:])
                    return
                run = out[-back : (length - back) if length < back else None]
                out += run if length <= back else (run * length)[:length]
        yield bytes(out[given:])
        del out[: len(out) // 4096 * 4096 - 4096]
        given = len(out)
    raise EvidenceError("the compressed RTF is cut short")
