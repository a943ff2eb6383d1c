"""Records as CSV for a spreadsheet: a row for each face, and one for each file with none."""

from collections.abc import Iterable
from datetime import datetime
from typing import TextIO

from facesieve.engine.case import known_track
from facesieve.engine.record import Record
from facesieve.export.terminal import printable

_FILE_COLUMNS = ("path", "status", "error", "format", "size", "md5", "sha1", "sha256")
_PICTURE_COLUMNS = ("width", "height", "faces")
_FACE_COLUMNS = ("face", "x1", "y1", "x2", "y2", "score", "match", "frame", "time_s", "rotation")
_LAST_COLUMNS = ("frames", "smallest_face", "modified", "created", "deleted", "locator")
# Every release's header begins with these. New columns go after them.
FIRST_COLUMNS = (*_FILE_COLUMNS, *_PICTURE_COLUMNS, *_FACE_COLUMNS, *_LAST_COLUMNS, "path_base64")
COLUMNS = (*FIRST_COLUMNS, "track", "superseded", "carved", "reference", "doubt")
_NO_FACE = "," * (len(_FACE_COLUMNS) - 1)
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def is_csv(head: bytes) -> bool:
    return head.removeprefix(b"\xef\xbb\xbf").startswith(",".join(FIRST_COLUMNS).encode())


def write_csv(records: Iterable[Record], file: TextIO) -> None:
    """`file` is opened with `newline=""`. Rows are joined here: `csv` takes twice as long."""
    file.write(",".join(COLUMNS) + "\r\n")
    for r in records:
        first = (
            f"{text_cell(r.path)},{r.status},{text_cell(r.error)},{r.format or ''},"
            f"{_number(r.size)},{r.md5 or ''},{r.sha1 or ''},{r.sha256 or ''},"
            f"{r.width or ''},{r.height or ''},{len(r.faces)}"
        )
        last = (
            f"{r.frames},{r.smallest_face or ''},{_time(r.modified)},{_time(r.created)},"
            f"{'true' if r.deleted else 'false'},{text_cell(r.locator)},{text_cell(r.path_base64)}"
        )
        end = ("true" if r.superseded else "false") + (",true" if r.carved else ",false")
        if not r.faces:
            file.write(f"{first},{_NO_FACE},{last},,{end},,\r\n")
        for number, face in enumerate(r.faces):
            x1, y1, x2, y2 = face.box
            file.write(
                f"{first},{number},{x1},{y1},{x2},{y2},{face.score},{_number(face.match)},"
                f"{face.frame},{_number(face.time_s)},{face.rotation},{last},"
                f"{_number(known_track(face))},{end},"
                f"{text_cell(face.reference or None)},{face.doubt or ''}\r\n"
            )


def text_cell(text: str | None) -> str:
    """A cell that a spreadsheet takes as text, and that is safe to print."""
    if not text:
        return ""
    text = printable(text)
    if text.lstrip().startswith(_FORMULA_STARTS):
        text = "'" + text
    # Semicolons too: they part the cells in much of the world.
    if "," in text or '"' in text or ";" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _number(number: float | None) -> float | str:
    return "" if number is None else number


def _time(time: datetime | None) -> str:
    return time.isoformat() if time else ""
