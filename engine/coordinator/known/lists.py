"""Reading lists of hashes, a batch at a time: text, Project VIC, NSRL RDSv3 and EnCase."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from facesieve.engine.case import connect
from facesieve.engine.files.paths import system_path
from facesieve.export.errors import ConfigError
from facesieve.export.text import decode_pieces

Batch = tuple[int, bytes]  # the bytes in one digest, and digests end to end

_PIECE = 4 << 20
_LONGEST_LINE = 4 * _PIECE
_ENCASE, _ENCASE_START, _ENCASE_ENTRY = b"HASH\r\n\xff\0", 0x480, 18
# A whole field, a word at either end of a line as `md5sum` and `openssl` print it, or the value of
# a JSON key that names the hash. 32 characters that are not hexadecimal are a SHA-1 in Base32.
_HASH = re.compile(
    r"""(?: [\n,;|\t] | =\ | "(?:md5|sha-?1|sha-?256)"\ *: ) [ "'\\]*+ (?:(?:urn:)?sha1:)?
        ( [0-9a-f]{32} (?:[0-9a-f]{8} (?:[0-9a-f]{24})?)? | [a-z2-7]{32} ) (?= [ "'\t,;|\n] )""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"\n[ \t]*#.*")
_FROM_BASE32 = str.maketrans("abcdefghijklmnopqrstuvwxyz234567", "0123456789abcdefghijklmnopqrstuv")


def read_list(path: str) -> Iterator[Batch]:
    try:
        with open(system_path(path), "rb") as file:
            head = file.peek(16)
            if head.startswith(b"SQLite format 3\0"):
                yield from _nsrl(path)
            elif head.startswith(_ENCASE):
                yield from _encase(file, path)
            else:
                yield from _text(file, path)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error


def _nsrl(path: str) -> Iterator[Batch]:
    """Each row has all three hashes, so the strongest is enough."""
    strongest = "coalesce(nullif(sha256, ''), nullif(sha1, ''), md5, '')"
    try:
        with closing(connect(Path(path), "ro&immutable=1")) as db:  # nothing is made beside it
            rows = db.execute(f"SELECT {strongest} FROM FILE")
            while some := rows.fetchmany(100_000):
                yield from _by_length([text for (text,) in some])
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise ConfigError(f"{path} is not a sound NSRL RDSv3 database: {error}") from error


def _encase(file: BinaryIO, path: str) -> Iterator[Batch]:
    file.read(_ENCASE_START)
    while entries := file.read(_ENCASE_ENTRY << 16):
        if len(entries) % _ENCASE_ENTRY:
            raise ConfigError(f"the EnCase hash set {path} is cut short")
        yield 16, b"".join(entries[at : at + 16] for at in range(0, len(entries), _ENCASE_ENTRY))


def _text(file: BinaryIO, path: str) -> Iterator[Batch]:
    held = "\n"
    for piece in decode_pieces(iter(lambda: file.read(_PIECE), b""), errors="replace"):
        text = held + piece.replace("\r", "\n").lower()
        end = max(text.rfind("\n"), 0) or max(text.rfind(","), 0)  # JSON may be one line
        if len(text) - end > _LONGEST_LINE:
            raise ConfigError(f"{path} is not a list of hashes: it has a line of over 16 MB")
        yield from _in_lines(text[:end])
        held = text[end:]
    yield from _in_lines(held)


def _in_lines(text: str) -> Iterator[Batch]:
    found = _HASH.findall(f"{_COMMENT.sub('', text)}\n")
    try:
        return _by_length(found)
    except ValueError:
        return _by_length(map(_as_hexadecimal, found))


def _as_hexadecimal(text: str) -> str:
    return (
        f"{int(text.translate(_FROM_BASE32), 32):040x}" if text.strip("0123456789abcdef") else text
    )


def _by_length(texts: Iterable[str]) -> Iterator[Batch]:
    texts = list(texts)
    joined = {
        size: "".join([text for text in texts if len(text) == 2 * size]) for size in (16, 20, 32)
    }
    return iter([(size, bytes.fromhex(text)) for size, text in joined.items() if text])
