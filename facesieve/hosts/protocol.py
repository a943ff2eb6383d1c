"""The lines that `facesieve worker` reads and writes. docs/hosts.md describes them."""

import codecs
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from typing import IO, Any

import msgspec

from facesieve.engine.record import Record, name_from_bytes

PROTOCOL = 1
MAX_LINE_BYTES = 256 << 20
MAX_ID_CHARACTERS = 4096  # it is copied into every record
_GROUP_LINES = 256

Id = str | int | float | None


class Greeting(msgspec.Struct):
    protocol: int
    manifest: dict[str, Any]


class Reply(msgspec.Struct):
    id: Id
    line: int  # of the request, from 1
    error: str | None = None  # about the request; a bad file has a record instead
    records: list[Record] = []
    format: str | msgspec.UnsetType | None = msgspec.UNSET  # answers `head`


class Request(msgspec.Struct, forbid_unknown_fields=True):
    """JSON carries each `bytes` field as base64."""

    id: Id = None
    path: str | None = None
    path_base64: bytes | None = None
    base64: bytes | None = None
    head: bytes | None = None
    name: str | None = None
    protocol: int = PROTOCOL

    def __post_init__(self) -> None:
        if self.protocol != PROTOCOL:
            raise ValueError(f"this worker speaks protocol {PROTOCOL}, not {self.protocol}")
        if [self.path, self.path_base64, self.base64, self.head].count(None) != 3:
            raise ValueError("give exactly one of path, path_base64, base64 and head")
        if self.name is not None and self.base64 is None:
            raise ValueError("name goes only with base64")
        if isinstance(self.id, str) and len(self.id) > MAX_ID_CHARACTERS:
            raise ValueError(f"the id is past the limit of {MAX_ID_CHARACTERS} characters")

    def item(self) -> str | bytes | IO[bytes]:
        if self.base64 is not None:
            return named(self.base64, self.name)
        return name_from_bytes(self.path_base64 or b"") if self.path is None else self.path


def named(content: bytes, name: str | None) -> bytes | IO[bytes]:
    """An item whose record shows `name` as its path."""
    if name is None:
        return content
    file = io.BytesIO(content)
    file.name = name
    return file


_decode = msgspec.json.Decoder(Request).decode


def read_requests(pipe: io.BufferedReader) -> Iterator[list[tuple[int, Request | Reply]]]:
    """The lines that have come so far: each one's number, and its request or a refusal."""
    numbers = count(1)
    while arrived := pipe.peek():
        lines = islice(numbers, min(arrived.count(b"\n") or 1, _GROUP_LINES))
        yield [(number, request) for number in lines if (request := _read(pipe, number))]


def _read(pipe: io.BufferedReader, number: int) -> Request | Reply | None:
    """None for a blank line."""
    line = pipe.readline(MAX_LINE_BYTES + 1)
    if len(line) > MAX_LINE_BYTES:
        while line and not line.endswith(b"\n"):
            line = pipe.readline(1 << 20)
        limit = f"the line is past the limit of {MAX_LINE_BYTES >> 20} MiB; send a path"
        return Reply(None, number, limit)
    line = line.removeprefix(codecs.BOM_UTF8)
    return _parse(line, number) if line and not line.isspace() else None


def _parse(line: bytes, number: int) -> Request | Reply:
    try:
        return _decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        is_wide = b"\0" in line[:4]
        cause = "requests must be UTF-8" if is_wide or isinstance(error, UnicodeError) else error
        refusal = Reply(None, number, f"malformed request: {cause}"[:500])
    # The standard parser takes more, such as the half surrogate pair of an odd file name.
    with suppress(ValueError, TypeError, KeyError, msgspec.DecodeError, RecursionError):
        id = json.loads(line.decode(errors="replace"))["id"]
        refusal.id = msgspec.json.decode(msgspec.json.encode(id), type=Id)
    return refusal
