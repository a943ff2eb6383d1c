"""The file in which a report saves its marks, and taking it into the case."""

import os
from dataclasses import dataclass, field

import msgspec

from facesieve.engine.case import Case
from facesieve.engine.case.amend import amending, check_amendable
from facesieve.engine.case.marks import Mark, Spot, spot_of
from facesieve.engine.files.paths import AnyPath, system_path
from facesieve.export.errors import ConfigError
from facesieve.export.text import read_text

FORMAT, VERSION = "facesieve marks", 1
MAX_BYTES = 256 << 20

_TABLE = """
CREATE TABLE IF NOT EXISTS marks (
    file TEXT NOT NULL, face TEXT NOT NULL, at REAL NOT NULL, mark TEXT NOT NULL,
    PRIMARY KEY (file, face)
) WITHOUT ROWID
"""
_KEEP_IF_LATER = """
INSERT INTO marks VALUES (?, CAST(? AS TEXT), ?, CAST(? AS TEXT)) ON CONFLICT (file, face)
DO UPDATE SET at = excluded.at, mark = excluded.mark WHERE excluded.at > at
"""


class _Heading(msgspec.Struct):
    format: str
    version: int


class _File(_Heading):
    case: str
    marks: list[Mark]


@dataclass(frozen=True)
class MarksTaken:
    """What came of a marks file."""

    taken: int
    already: int  # the case had the same decision, or a later one
    unplaced: list[Mark] = field(default_factory=list)  # of a file or face that is not in the case


def import_marks(case: AnyPath, file: AnyPath) -> MarksTaken:
    """Take in a file that the case's report saved. Of two decisions, the later one stands."""
    check_amendable(case)
    saved = _read(file)
    with Case(case) as opened:
        if saved.case != opened.marks().case_id:
            raise ConfigError(f"{file} holds the marks of another case, not of {case}")
        placed, unplaced = _place(saved.marks, opened)
    encode = msgspec.json.encode
    with amending(case) as db:
        db.execute(_TABLE)
        rows = ((m.file, encode(m.face), m.at.timestamp(), encode(m)) for m in placed)
        taken = db.executemany(_KEEP_IF_LATER, rows).rowcount
    return MarksTaken(taken, len(placed) - taken, unplaced)


def _read(file: AnyPath) -> _File:
    path = system_path(file)
    if os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES:
        raise ConfigError(f"{file} is over the limit of {MAX_BYTES:,} bytes for a marks file")
    text = read_text(path)
    try:
        heading = msgspec.json.decode(text, type=_Heading)
        if heading.format != FORMAT:
            raise msgspec.ValidationError(f"its format is {heading.format!r}")
        if heading.version > VERSION:
            raise ConfigError(f"{file} is from a newer facesieve (marks format {heading.version})")
        return msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ConfigError(f"{file} is not a marks file as a report saves it: {error}") from error


def _place(marks: list[Mark], case: Case) -> tuple[list[Mark], list[Mark]]:
    """The marks whose file and face the case has, with its own path and hash; and the others."""
    file_id, named = case.marks().file_id, {mark.file for mark in marks}
    found: dict[tuple[str, Spot | None], tuple[str, str | None]] = {}
    for record in case.records():
        if (file := file_id(record)) in named:
            for spot in (None, *map(spot_of, record.faces)):
                found[file, spot] = record.path, record.sha256
    # A mark that the case holds can always be taken back, even if its face has gone.
    found = {(m.file, m.face): (m.path or "", m.sha256) for m in case.marks()} | found
    placed, unplaced = [], []
    for mark in marks:
        path, sha256 = found.get((mark.file, mark.face), (None, None))
        if path is not None and mark.sha256 in (None, sha256):
            placed.append(msgspec.structs.replace(mark, path=path, sha256=sha256))
        elif mark.mark != "unmarked":
            unplaced.append(mark)
    return placed, unplaced
