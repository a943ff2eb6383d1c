"""What happened to one file, and the faces that were found in it."""

import base64
import sys
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, get_args

import msgspec

SCHEMA = 1

Status = Literal["ok", "partial", "container", "not_media", "skipped", "refused", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Face(msgspec.Struct, gc=False):
    """Positions are in pixels of the full-size picture, as a viewer shows it."""

    box: tuple[float, float, float, float]  # x1, y1, x2, y2, clipped to the picture
    score: float
    landmarks: list[tuple[float, float]]  # eyes, nose, mouth corners; empty for some detectors
    frame: int = 0  # the frame or page, from 0
    time_s: float | None = None
    rotation: int = 0  # turning the picture this many degrees anticlockwise sets the face upright
    match: float | None = None  # the best cosine with a reference photo, when there are any
    track: int = 0  # the video track, from 0
    embedding: list[float] | msgspec.UnsetType = msgspec.UNSET  # stored only on request
    reference: str | msgspec.UnsetType = msgspec.UNSET  # the name of the photo that gave `match`
    doubt: str | msgspec.UnsetType = msgspec.UNSET  # why the threshold does not hold for `match`


class Record(msgspec.Struct, gc=False):
    """One file's result. docs/records.md describes each field."""

    path: str  # always valid Unicode; `exact_path` is the name as it was found
    status: Status
    error: str | None = None
    format: str | None = None
    size: int | None = None
    md5: str | None = None
    sha1: str | None = None
    sha256: str | None = None
    width: int | None = None
    height: int | None = None
    faces: list[Face] = []
    frames: int = 0  # how many pictures, pages or video frames were scanned
    smallest_face: float | None = None  # the least side looked for, in pixels
    modified: datetime | None = None  # UTC; naive where the container stores no zone
    created: datetime | None = None
    deleted: bool = False
    locator: str = ""  # the file's identity: see locator.py
    path_base64: str | None = None  # the bytes of the path, where they are not UTF-8
    id: Any = None  # the caller's own
    schema: int = SCHEMA
    looks_encrypted: bool = False  # large, in no known format, and with even bytes
    carved: bool = False  # found by its content alone, or inside a file that was
    superseded: bool = False  # in a case: the file, or a container around it, has changed since

    @property
    def exact_path(self) -> str:
        """The path as `os` functions take it, with any undecodable bytes as surrogates."""
        if self.path_base64 is None:
            return self.path
        return name_from_bytes(base64.b64decode(self.path_base64))

    def to_json(self) -> str:
        """One line, as `--jsonl` writes it."""
        return msgspec.json.encode(self).decode()


def name_to_bytes(name: str) -> bytes:
    try:
        return name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half of a UTF-16 pair, which NTFS allows
        return name.encode("utf-8", "surrogatepass")


def name_from_bytes(name: bytes) -> str:
    if sys.platform == "win32":
        with suppress(UnicodeDecodeError):
            return name.decode("utf-8", "surrogatepass")
    return name.decode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """`text` as valid Unicode: each undecodable byte is spelled \\xNN."""
    return name_to_bytes(text).decode("utf-8", "backslashreplace")


def new_record(path: bytes, locator: str, status: Status, error: str | None = None) -> Record:
    try:
        return Record(path.decode(), status, error, locator=locator)
    except UnicodeDecodeError:
        shown, exact = path.decode("utf-8", "backslashreplace"), base64.b64encode(path).decode()
        return Record(shown, status, error, locator=locator, path_base64=exact)
