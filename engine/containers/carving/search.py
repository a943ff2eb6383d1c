"""Finding every signature, plain or as text, in one pass. This is carving's cost on each byte."""

import threading
from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

from facesieve.engine.containers.carving import text
from facesieve.engine.containers.carving.text import Encoding

MARGIN = 512  # the most bytes from a file's start to the end of its signature

# Each kind's signature, and how far into the file it ends. All have a fixed length.
_PLAIN = (
    ("jpeg", rb"\xff\xd8\xff[\xc0-\xc4\xdb\xdd\xe0-\xef\xfe\xff]", 4),
    ("png", rb"\x89PNG\r\n\x1a\n", 8),
    ("gif", rb"GIF8[79]a", 6),
    ("riff", rb"WEBPVP8", 15),
    ("riff", rb"AVI LIST", 16),
    ("bmp", rb"BM.{10}\x00\x00[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00", 18),
    ("mp4", rb"\x00\x00.ftyp", 8),
    ("mov", rb"\x00\x08wide", 8),
    ("mov", rb"moov\x00\x00\x00.mvhd", 16),
    ("mov", rb"mdat", 8),
    ("mpeg", rb"\x00\x00\x01\xba[\x21-\x7f]", 5),
    ("dhav", rb"DHAV[\xf0\xf1\xfc\xfd]", 5),
    ("tiff", rb"II\*\x00", 4),
    ("tiff", rb"MM\x00\*", 4),
    ("matroska", rb"\x1a\x45\xdf\xa3", 4),
    ("zip", rb"PK\x03\x04[\x0a-\x3f]\x00", 6),
    ("pdf", rb"%PDF-[12]\.", 7),
    ("7z", rb"7z\xbc\xaf\x27\x1c", 6),
    ("gzip", rb"\x1f\x8b\x08[\x00\x08]", 4),
)
# In text a line may break anywhere, so a kind has marks at two places: an offset, and bytes.
# A question mark stands for any byte.
_MARKS = {
    "jpeg": ((0, b"\xff\xd8\xff"), (6, b"JFIF\0"), (6, b"Exif\0"), (3, b"\xdb\0\x43\0")),
    "png": ((0, b"\x89PNG\r"), (11, b"\rIHDR")),
    "gif": ((0, b"GIF8"), (3, b"89a")),
    "riff": ((0, b"RIFF"), (8, b"WEBPVP8")),
    "bmp": ((0, b"BM????\0\0\0\0"), (10, b"6\0\0\0(\0\0")),
    "mp4": ((4, b"ftyp"), (8, b"isom"), (8, b"mp42"), (8, b"heic")),
    "tiff": ((0, b"II*\0\x08\0"), (0, b"MM\0*\0")),
    "zip": ((0, b"PK\x03\x04\x14\0"), (0, b"PK\x03\x04\x0a\0")),
    "pdf": ((0, b"%PDF-"),),
    "gzip": ((0, b"\x1f\x8b\x08\0"),),
}
_BASE64 = [*ascii_uppercase, *ascii_lowercase, *"0123456789"]
_BASE64 += r"(?:[+-]|%2[bB])", r"(?:[/_]|\\/|%2[fF])"


class Start(NamedTuple):
    """Where a file may begin."""

    at: int
    kind: str
    encoding: Encoding | None = None


class _Signature(NamedTuple):
    pattern: bytes
    kind: str
    reach: int  # bytes, or symbols of text, from the file's start to the pattern's end
    encoding: Encoding | None = None


def _signatures() -> Iterator[_Signature]:
    for kind, pattern, reach in _PLAIN:
        yield _Signature(pattern, kind, reach)
    for kind, marks in _MARKS.items():
        for offset, mark in marks:
            for symbols, reach, alphabet, shift in _as_text(offset, mark):
                for width in (1,) if shift else (1, 2):
                    pattern = (r"\x00" * (width - 1)).join(symbols).encode()
                    yield _Signature(pattern, kind, reach, Encoding(alphabet, shift, width))


def _as_text(offset: int, mark: bytes) -> Iterator[tuple[list[str], int, str, int]]:
    """The symbols that a mark alone decides."""
    bits = "".join("?" * 8 if byte == ord("?") else f"{byte:08b}" for byte in mark)
    digits = list(_symbols(bits, 4, [f"[{n:x}{n:X}]" for n in range(16)]))
    yield digits, 2 * (offset + len(mark)), "hex", 0
    if not offset and "?" not in bits:  # with its bytes set apart
        yield [*digits[:2], "[ ,:]", *digits[2:4], "[ ,:]", *digits[4:6]], 6, "hex", 0
    for shift in range(3):
        before = 8 * (shift + offset)
        symbols = list(_symbols(bits[-before % 6 :], 6, _BASE64))
        if len(symbols) > 3 or not offset:
            yield symbols, (before + len(bits)) // 6 - shift, "base64", shift


def _symbols(bits: str, size: int, alphabet: list[str]) -> Iterator[str]:
    for at in range(0, len(bits) - size + 1, size):
        yield "." if "?" in (group := bits[at : at + size]) else alphabet[int(group, 2)]


class _Engine(threading.local):
    """Hyperscan's working memory serves one thread."""

    database: Any = None
    signatures: list[_Signature]

    def load(self) -> Any:
        import hyperscan

        self.signatures = list(_signatures())
        self.database = hyperscan.Database()
        self.database.compile(
            expressions=[signature.pattern for signature in self.signatures],
            ids=list(range(len(self.signatures))),
            flags=hyperscan.HS_FLAG_DOTALL,
        )
        return self.database


_engine = _Engine()


def starts_in(data: bytes) -> list[Start]:
    """In order. One within `MARGIN` of the end may lack its signature."""
    hits: list[tuple[int, int]] = []
    (_engine.database or _engine.load()).scan(data, _note, context=hits)
    if not hits:
        return []
    found = set()
    for number, end in hits:
        _, kind, reach, encoding = _engine.signatures[number]
        back: int | None = reach
        if encoding:
            back = text.symbols_back(data[max(0, end - MARGIN) : end], reach, encoding)
        if back is not None and back <= end:
            found.add(Start(end - back, kind, encoding))
    return sorted(found, key=lambda start: (start.at, start.kind, start.encoding or ()))


def _note(number: int, start: int, end: int, flags: int, hits: list[tuple[int, int]]) -> None:
    hits.append((number, end))


class Search:
    """Finds the same starts however its bytes are cut into pieces."""

    def __init__(self, at: int = 0) -> None:
        self.data, self.at = b"", at  # the latest piece, after the end of those before it
        self._given = at  # the starts before this place

    @property
    def end(self) -> int:
        return self.at + len(self.data)

    def feed(self, piece: bytes, is_last: bool = False) -> list[Start]:
        kept = self.data[-2 * MARGIN :]
        self.at, self.data = self.end - len(kept), kept + piece
        first, self._given = self._given, max(self._given, self.end - (0 if is_last else MARGIN))
        starts = (start._replace(at=self.at + start.at) for start in starts_in(self.data))
        return [start for start in starts if first <= start.at < self._given]
