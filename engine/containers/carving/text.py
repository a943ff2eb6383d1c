"""Bytes that are written as Base64 or hexadecimal, however the text is wrapped or escaped."""

import binascii
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from facesieve.engine.containers.carving.structure import Read

# Line ends as files, JSON, XML, URLs and quoted-printable mail spell them.
_BREAK = rb"\n>+|\s|=\r?\n|\\{1,4}(?:[nrt\r\n]|u000[aAdD])|&#(?:x0*[aAdD]|1[03]);|%0[aAdD]"
_GAPS = {
    "base64": _BREAK + rb"""|%20|["']\s*\+?\s*["']""",
    "hex": _BREAK + rb"|[,:]",
}
_SYMBOLS = {"base64": rb"[A-Za-z0-9+/_-]", "hex": rb"[0-9A-Fa-f]"}
_ESCAPES = {
    b"/": rb"\\{1,4}(?:/|u002[fF]|x2[fF])|%(?:25)?2[fF]|&#(?:x2[fF]|0?47);",
    b"+": rb"\\{1,4}(?:u002[bB]|x2[bB])|%(?:25)?2[bB]|&#(?:x2[bB]|0?43);",
}
_LONGEST_ESCAPE = 6
_UNUSUAL = re.compile(rb"[^A-Za-z0-9+/_-]")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_FIRST_PIECE, _PIECE = 1 << 10, 1 << 18
MOST_BYTES = 256 << 20  # of one file, decoded


class Encoding(NamedTuple):
    alphabet: str  # "base64" or "hex"
    shift: int = 0  # how many other bytes share the first group of four Base64 symbols
    width: int = 1  # 2 for UTF-16

    def __str__(self) -> str:
        return f"{self.alphabet}.{self.shift}.{self.width}"

    @classmethod
    def parse(cls, text: str) -> "Encoding":
        alphabet, shift, width = text.split(".")
        return cls(alphabet, int(shift), int(width))

    def least_text(self, size: int) -> int:
        """No fewer bytes of text hold `size` bytes."""
        return self.width * (2 * size if self.alphabet == "hex" else size * 4 // 3)


class _Grammar(NamedTuple):
    run: re.Pattern[bytes]
    token: re.Pattern[bytes]  # with a group if it is a symbol
    gap: re.Pattern[bytes]


@cache
def _grammar(alphabet: str) -> _Grammar:
    gap, symbol = _GAPS[alphabet], _SYMBOLS[alphabet]
    other = b"|".join(_ESCAPES.values()) if alphabet == "base64" else symbol
    return _Grammar(
        re.compile(b"(?:%s++|%s|%s)*+" % (symbol, other, gap)),
        re.compile(b"(%s|%s)|%s" % (symbol, other, gap)),
        re.compile(gap),
    )


def symbols_back(before: bytes, count: int, encoding: Encoding) -> int | None:
    """How many bytes the last `count` symbols of `before` take. It ends with the last of them."""
    text = before[:: -encoding.width][::-1]
    if len(text) >= count and not _UNUSUAL.search(text[-count - _LONGEST_ESCAPE :]):
        return (count - 1) * encoding.width + 1
    tokens = _grammar(encoding.alphabet).token.finditer(text)
    starts = [token.start() for token in tokens if token.lastindex]
    if len(starts) < count:
        return None
    return (len(text) - starts[-count] - 1) * encoding.width + 1


def decoded(read: Read, encoding: Encoding) -> Iterator[tuple[bytes, int]]:
    """Each piece of the bytes, and how much of the text has been read."""
    is_hex = encoding.alphabet == "hex"
    grammar, group = _grammar(encoding.alphabet), 2 if is_hex else 4
    at, count, skip, left = 0, _FIRST_PIECE, encoding.shift, b"A" * encoding.shift
    while (found := grammar.run.match(read(at, count)[:: encoding.width])) and found[0]:
        at, count, text = at + found.end() * encoding.width, min(2 * count, _PIECE), found[0]
        if not is_hex and any(mark in text for mark in b"\\%&"):
            for symbol, escape in _ESCAPES.items():
                text = re.sub(escape, symbol, text)
        if any(mark in text for mark in b"\\%&=>\"',:"):
            text = grammar.gap.sub(b"", text)
        text = left + text.translate(_URL_SAFE, b" \t\r\n\f\v")
        whole = len(text) - len(text) % group
        piece = (binascii.a2b_hex if is_hex else binascii.a2b_base64)(text[:whole])
        yield piece[skip:], at
        left, skip = text[whole:], 0 if piece else skip
    if len(left) > 1:
        yield binascii.a2b_base64(left + b"==")[skip:], at


def first_bytes(read: Read, encoding: Encoding, size: int) -> Iterator[bytes]:
    for piece, _ in decoded(read, encoding):
        yield piece[:size]
        if (size := size - len(piece)) <= 0:
            return


class Decoding:
    """Decodes as far as is read."""

    def __init__(self, read: Read, encoding: Encoding) -> None:
        self._pieces = decoded(read, encoding)
        self._bytes = bytearray()
        self.text_read = 0

    def read(self, at: int, count: int) -> bytes:
        self.reach(at + count)
        return bytes(self._bytes[at : at + count])

    def reach(self, size: int) -> int:
        """How many of the first `size` bytes there are."""
        while len(self._bytes) < min(size, MOST_BYTES) and (more := next(self._pieces, None)):
            piece, self.text_read = more
            self._bytes += piece
        return min(size, len(self._bytes))
