"""The encodings of a message's parts, and the files that its text may hold."""

import binascii
import io
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from facesieve.engine.containers.documents import parts
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import take, window

_NOT_BASE64 = bytes(set(range(256)) - set(f"{string.ascii_letters}{string.digits}+/=".encode()))
_BEGIN = re.compile(rb"begin [0-7]{3,4} ([^\r\n]{1,255})[\r\n]+(?=[!-M][ -`]{2,62}[\r\n])")
_END = re.compile(rb"[\r\n](?:end\b|begin )")
_PGP = re.compile(b"-----BEGIN PGP MESSAGE-----")
_MOST_DECODED = 256 << 20


def decoded(encoding: str, source: BinaryIO) -> BinaryIO:
    if encoding not in ENCODINGS:
        return source
    return parts.streamed(ENCODINGS[encoding](parts.pieces(source)))


def in_text(text: parts.Part) -> Iterator[parts.Part]:
    """A body, then the files that are uuencoded or encrypted in it."""
    yield text
    try:
        yield from _files_in(text)
    except Refused as error:
        yield parts.unreadable(text.name, error)
    except EvidenceError:
        return  # the body's own record says so


def _files_in(text: parts.Part) -> Iterator[parts.Part]:
    source = text.open()
    if not source.seekable():
        source = io.BytesIO(take(parts.pieces(source), _MOST_DECODED))
        if source.seek(0, io.SEEK_END) > _MOST_DECODED:
            raise Refused(f"an encoded text is past the limit of {_MOST_DECODED >> 20} MiB")
    size = source.seek(0, io.SEEK_END)
    for at, begin in parts.search(source, _BEGIN, 0, size):
        name = begin[1].decode(errors="surrogateescape").strip()
        yield parts.Part(name, partial(_uudecoded, source, at + len(begin[0]), size), is_file=True)
    if any(parts.search(source, _PGP, 0, size)):
        raise parts.encrypted("message")


def _uudecoded(source: BinaryIO, start: int, size: int) -> BinaryIO:
    end = next((at for at, _ in parts.search(source, _END, start, size)), size)
    return decoded("x-uuencode", window(source, start, end - start))


def _base64(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Some programs pad every line, and a damaged part may end anywhere."""
    left = b""
    for piece in pieces:
        *padded, left = (left + piece.translate(None, _NOT_BASE64)).split(b"=")
        whole = len(left) // 4 * 4
        yield b"".join(map(_padded, (*padded, left[:whole])))
        left = left[whole:]
    yield _padded(left)


def _padded(digits: bytes) -> bytes:
    return binascii.a2b_base64((digits[:-1] if len(digits) % 4 == 1 else digits) + b"==")


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A lone carriage return, which ends lines on old Macs, becomes a line feed."""
    left = b""
    for piece in pieces:
        left += piece
        end = max(left.rfind(b"\n"), left.rfind(b"\r", 0, -1)) + 1
        if not end and len(left) > parts.PIECE:
            end = max(0, left.find(b"=", -2)) or len(left)
        yield re.sub(rb"\r(?!\n)", b"\n", left[:end])
        left = left[end:]
    yield left


def _quoted_printable(pieces: Iterator[bytes]) -> Iterator[bytes]:
    return map(binascii.a2b_qp, _whole_lines(pieces))


def _uuencode(pieces: Iterator[bytes]) -> Iterator[bytes]:
    for piece in _whole_lines(pieces):
        data = bytearray()
        for line in filter(None, piece.splitlines()):
            if line[0] <= ord("M"):  # not `begin`, `end`, or the empty last line
                with suppress(binascii.Error):
                    data += binascii.a2b_uu(line[: 1 + (((line[0] - 32) & 63) * 4 + 2) // 3])
        yield bytes(data)


ENCODINGS = {"base64": _base64, "quoted-printable": _quoted_printable} | dict.fromkeys(
    ("x-uuencode", "uuencode", "x-uue", "uue"), _uuencode
)
