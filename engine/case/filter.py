"""Choosing a case's records."""

import re
import sqlite3
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import msgspec

from facesieve.engine.case import leads
from facesieve.engine.case.marks import STATES, Marks
from facesieve.engine.record import STATUSES, Record
from facesieve.export.errors import ConfigError

# A file's best match, of the scan's own and the kept searches'.
BEST_MATCH = (
    f"CASE WHEN faces THEN (SELECT max(match) FROM (SELECT {leads.BEST_HIT} AS match UNION ALL "
    "SELECT json_extract(value, '$.match') FROM json_each(record, '$.faces') "
    "WHERE shows_scan_matches())) END"
)
_SIDE = "(json_extract(value, '$.box[{}]') - json_extract(value, '$.box[{}]'))"
_HAS_A_FACE_OF_AREA = (
    "faces AND EXISTS (SELECT 1 FROM json_each(record, '$.faces') "
    f"WHERE {_SIDE.format(2, 0)} * {_SIDE.format(3, 1)} >= ?)"
)
# With a slash at each end, and with containers as folders, whole names are easy to look for.
_NAMES = "'/' || replace(folded(path), '!/', '/') || '/'"
_NAMES_ON_DISK = "'/' || replace(folded(json_extract(record, '$.locator')), '#', '/') || '/'"


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Which records to read. The conditions that are set must all hold.

    Patterns take `*`, `?` and `[...]`. They ignore letter case, the kind of slash, and how accents
    are encoded.
    """

    statuses: Collection[str] = ()
    formats: Collection[str] = ()
    min_faces: int = 0
    min_score: float | None = None  # of the file's best face
    min_match: float | None = None  # likewise
    min_face_size: float | None = None  # in pixels: the side of a square with the box's area
    path_glob: str | None = None  # over the whole path
    exclude: Collection[str] = ()  # files, folders or containers, at any depth, and all in them
    marked: Collection[str] = ()  # any of "relevant", "dismissed" and "unmarked"
    deleted: bool | None = None
    carved: bool | None = None
    superseded: bool | None = None

    def __post_init__(self) -> None:
        for name in ("statuses", "formats", "exclude", "marked"):
            if isinstance(text := getattr(self, name), str):
                object.__setattr__(self, name, (text,))
        for given, known in ((self.statuses, STATUSES), (self.marked, STATES)):
            if unknown := sorted(set(given) - set(known)):
                raise ConfigError(f"choose from {', '.join(known)}, not {unknown[0]!r}")

    def sql(self) -> tuple[str, list[object]]:
        """For a connection that `add_functions` has prepared."""
        conditions: list[tuple[str, Collection[object]]] = [("1", ())]
        for column, choices in (
            ("status", self.statuses),
            ("json_extract(record, '$.format')", self.formats),
        ):
            if choices:
                conditions.append(_among(column, choices))
        area = None if self.min_face_size is None else self.min_face_size**2
        for condition, value in (
            ("faces >= ?", self.min_faces or None),
            ("best_score >= ?", self.min_score),
            (f"{BEST_MATCH} >= ?", self.min_match),
            (_HAS_A_FACE_OF_AREA, area),
            ("folded(path) GLOB folded(?)", self.path_glob),
            ("json_extract(record, '$.deleted') = ?", self.deleted),
            ("coalesce(json_extract(record, '$.carved'), 0) = ?", self.carved),
            ("superseded = ?", self.superseded),
        ):
            if value is not None:
                conditions.append((condition, [value]))
        conditions += (outside for pattern in self.exclude for outside in _outside(pattern))
        if self.marked:
            conditions.append(_among("marked(record)", self.marked))
        return " AND ".join(c for c, _ in conditions), [v for _, some in conditions for v in some]

    def in_words(self) -> list[str]:
        """A phrase for each condition that is set."""
        phrases = {
            "statuses": f"status {' or '.join(self.statuses)}",
            "formats": f"format {' or '.join(self.formats)}",
            "min_faces": f"{self.min_faces} or more faces",
            "min_score": f"a face that scores {self.min_score} or more",
            "min_match": f"a face that matches by {self.min_match} or more",
            "min_face_size": f"a face of {self.min_face_size or 0:g} pixels or more",
            "path_glob": f"a path that fits {self.path_glob}",
            "exclude": f"not in {' or '.join(self.exclude)}",
            "marked": " or ".join(m if m == "unmarked" else f"marked {m}" for m in self.marked),
            "deleted": "deleted" if self.deleted else "not deleted",
            "carved": "carved" if self.carved else "not carved",
            "superseded": "superseded" if self.superseded else "not superseded",
        }
        return [text for name, text in phrases.items() if _is_set(self, name)]


EVERYTHING = Filter()


def add_functions(db: sqlite3.Connection, marks: Callable[[], Marks]) -> None:
    decode = msgspec.json.Decoder(Record).decode
    db.create_function("folded", 1, folded, deterministic=True)
    db.create_function("marked", 1, lambda line: marks().state(decode(line)), deterministic=True)


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path.lower()).replace("\\", "/")


def _outside(pattern: str) -> Iterator[tuple[str, Collection[object]]]:
    """As a pattern and as typed. An absolute one also fits evidence that was named otherwise."""
    given = folded(f"{pattern}/").replace("!/", "/")
    names = f"/{given.removeprefix('./').removeprefix('*/').strip('/')}/"
    for path in (_NAMES, _NAMES_ON_DISK) if re.match("(.:)?/", given) else (_NAMES,):
        yield f"NOT ({path} GLOB ? OR instr({path}, ?))", [f"*{names}*", names]


def _is_set(where: Filter, name: str) -> bool:
    value, default = getattr(where, name), getattr(EVERYTHING, name)
    return value is not None if default is None else bool(value)


def _among(column: str, choices: Collection[str]) -> tuple[str, Collection[object]]:
    return f"{column} IN ({', '.join('?' * len(choices))})", choices
