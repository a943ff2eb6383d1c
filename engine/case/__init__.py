"""The case file: its format, and reading it. docs/records.md describes the tables."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import msgspec

from facesieve.engine import locator
from facesieve.engine.case import leads
from facesieve.engine.case.filter import BEST_MATCH, EVERYTHING, add_functions
from facesieve.engine.case.filter import Filter as Filter
from facesieve.engine.case.marks import Mark, Marks, case_id
from facesieve.engine.case.upgrades import view_format_1
from facesieve.engine.files.paths import system_path
from facesieve.engine.medium import VIDEO_FORMATS
from facesieve.engine.record import STATUSES, Face, Record
from facesieve.export.errors import ConfigError, RunError

APPLICATION_ID = int.from_bytes(b"FSVE")
VERSION = 2
BUSY_S = 60  # on a network share, readers and the writer wait for each other
TABLES = """
CREATE TABLE manifest (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started TEXT NOT NULL, finished TEXT, details TEXT NOT NULL
);
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    locator TEXT NOT NULL,
    version INTEGER NOT NULL,
    run INTEGER NOT NULL,
    stamp TEXT,
    retry INTEGER NOT NULL,
    path TEXT NOT NULL,
    status TEXT NOT NULL,
    faces INTEGER NOT NULL,
    best_score REAL,
    record TEXT NOT NULL,
    place BLOB,
    superseded INTEGER NOT NULL DEFAULT 0,
    UNIQUE (locator, version)
);
CREATE INDEX records_by_place ON records (place)
"""


UNKNOWN_TRACK = -1  # of a face in a video that release 0.2.1 or earlier scanned

# Numbers sort from the largest, with the files that lack one last.
ORDERS = {
    "scan": "place, id",
    "path": "path, place",
    "faces": "faces DESC, place",
    "score": "best_score DESC, place",
    "match": f"{BEST_MATCH} DESC, place",
    "size": "json_extract(record, '$.size') DESC, place",
}


def known_track(face: Face) -> int | None:
    return None if face.track == UNKNOWN_TRACK else face.track


class Totals(msgspec.Struct):
    """Of the current records. `statuses` has every status, and adds up to `files`."""

    files: int = 0
    statuses: dict[str, int] = msgspec.field(default_factory=lambda: dict.fromkeys(STATUSES, 0))
    files_with_faces: int = 0
    faces: int = 0
    superseded: int = 0  # earlier records, which count nowhere else


class Case:
    """A case, open for reading. It shows one moment, even while a scan adds to it.

    Records come in one of `ORDERS`, by default that of the scan. A face's `match` is its best
    in the scan or in any kept search. With a `person`, only the searches for that person count.
    """

    def __init__(
        self, path: str | os.PathLike[str], order: str = "scan", person: str | None = None
    ) -> None:
        self.path, self.order, self.person = Path(path), order, person
        if not os.path.isfile(system_path(os.fspath(path))):
            raise ConfigError(f"there is no case file at {path}")
        self._db = connect(self.path, "ro")
        try:
            self._db.execute("BEGIN")
            if not (format := check_format(self._db, self.path)):
                raise ConfigError(f"{path} is empty, not a facesieve case")
            if format == 1:
                view_format_1(self._db)
            self._marks: Marks | None = None
            add_functions(self._db, self.marks)
            self._has_hits = leads.show_hits(self._db, person)
            self._db.create_function(
                "shows_scan_matches", 0, lambda: person is None, deterministic=True
            )
            if person is not None and not self._has_hits:
                known = ", ".join(sorted({search.person for search in self.searches()}))
                others = f", only for {known}" if known else ""
                raise ConfigError(f"{path} keeps no search for {person!r}{others}")
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def manifest(self) -> dict[str, Any]:
        """What decided the results, and under `runs` each run's times, evidence and versions."""
        with case_errors(self.path):
            runs = self._db.execute("SELECT started, finished, details FROM runs ORDER BY id")
            return read_manifest(self._db) | {
                "runs": [
                    {"started": started, "finished": finished} | msgspec.json.decode(details)
                    for started, finished, details in runs
                ]
            }

    def evidence(self) -> list[str]:
        """The absolute paths that were scanned, for keeping outputs out of them."""
        runs = self.manifest()["runs"]
        return [locator.split(root)[0] for run in runs for root in run["evidence"]]

    def totals(self, where: Filter = EVERYTHING) -> Totals:
        totals = Totals()
        counts = ("1", "faces > 0", "faces", *(f"status = '{status}'" for status in STATUSES))
        columns = ", ".join(f"total({count}) FILTER (WHERE NOT superseded)" for count in counts)
        for row in self._select(f"total(superseded), {columns}", where):
            totals.superseded, totals.files, totals.files_with_faces, totals.faces, *by_status = (
                map(int, row)
            )
            totals.statuses.update(zip(STATUSES, by_status, strict=True))
        return totals

    def lines(self, where: Filter = EVERYTHING) -> Iterator[bytes]:
        """Each record's JSON, with no line end."""
        return (line for _, line in self._numbered_lines(where, self.order))

    def records(self, where: Filter = EVERYTHING) -> Iterator[Record]:
        return (record for _, record in self.numbered(where))

    def numbered(
        self, where: Filter = EVERYTHING, order: str | None = None
    ) -> Iterator[tuple[int, Record]]:
        """Each record after its row, by which hits and groups name it."""
        decode = msgspec.json.Decoder(Record).decode
        for id, line in self._numbered_lines(where, order or self.order):
            record = decode(line)
            if record.format in VIDEO_FORMATS and b'"track":' not in line:
                for face in record.faces:
                    face.track = UNKNOWN_TRACK
            yield id, record

    def marks(self) -> Marks:
        """The examiner's marks that the case has taken in."""
        if self._marks is None:
            rows = self.rows("marks", "SELECT mark FROM marks")
            marks = (msgspec.json.decode(text, type=Mark) for (text,) in rows)
            self._marks = Marks(case_id(self.manifest()), marks)
        return self._marks

    def last_record(self) -> int:
        """The row of the record that was added last. It grows with each scan that adds any."""
        with case_errors(self.path):
            return int(self._db.execute("SELECT max(id) FROM records").fetchone()[0] or 0)

    def searches(self) -> list[leads.Search]:
        """What `find` has looked for, the earliest first."""
        with case_errors(self.path):
            return leads.read_searches(self._db)

    def hits(self, search: leads.Search) -> Iterator[leads.Hit]:
        """The best first, with those that have a `doubt` after all the others."""
        with case_errors(self.path):
            yield from leads.read_hits(self._db, search)

    def grouping(self) -> leads.Comparison | None:
        """How `people` last grouped the faces, if it has."""
        with case_errors(self.path):
            return leads.read_grouping(self._db)

    def groups(self) -> Iterator[leads.Group]:
        """The group in the most files comes first."""
        with case_errors(self.path):
            yield from leads.read_groups(self._db)

    def causes(self, where: Filter, most: int) -> list[tuple[str, int]]:
        """The commonest errors, and how many records have each."""
        columns = "json_extract(record, '$.error'), count(*)"
        return list(self._select(columns, where, f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {most:d}"))

    def rows(self, table: str, query: str, values: Sequence[object] = ()) -> Iterator[Any]:
        """A query on a table that `amend.amending` adds. A case without the table has no rows."""
        with case_errors(self.path):
            if self._db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall():
                yield from self._db.execute(query, values)

    def _numbered_lines(self, where: Filter, order: str) -> Iterator[tuple[int, bytes]]:
        if order == "scan":
            rows = self._select("id, CAST(record AS BLOB)", where, f"ORDER BY {ORDERS['scan']}")
        else:
            rows = self._sorted_lines(where, order)
        alone = self.person is not None
        with case_errors(self.path):
            for id, line in rows:
                yield id, leads.with_hits(self._db, id, line, alone) if self._has_hits else line

    def _sorted_lines(self, where: Filter, order: str) -> Iterator[tuple[int, bytes]]:
        """Only row numbers are sorted, so that no record passes through a temporary file."""
        query = "SELECT id, CAST(record AS BLOB) FROM records WHERE id = ?"
        with case_errors(self.path):
            for number in self._select("id", where, f"ORDER BY {ORDERS[order]}"):
                yield self._db.execute(query, number).fetchone()

    def _select(self, columns: str, where: Filter, order: str = "") -> Iterator[Any]:
        condition, values = where.sql()
        if where.marked:
            self.marks()  # read now, and not in the middle of the query
        with case_errors(self.path):
            query = f"SELECT {columns} FROM records WHERE {condition} {order}"
            cursor = self._db.execute(query, values)
            while rows := cursor.fetchmany(256):
                yield from rows


def connect(path: Path, mode: str) -> sqlite3.Connection:
    with case_errors(path):
        uri = f"file:{quote(os.fsencode(system_path(str(path.absolute()))), safe='')}?mode={mode}"
        return sqlite3.connect(
            uri, timeout=BUSY_S, uri=True, isolation_level=None, check_same_thread=False
        )


def check_format(db: sqlite3.Connection, path: Path) -> int:
    """The format of a case that we can read, or 0 for an empty database. Refuses anything else."""
    with case_errors(path):
        [(application,)] = db.execute("PRAGMA application_id")
        [(version,)] = db.execute("PRAGMA user_version")
        [(tables,)] = db.execute("SELECT count(*) FROM sqlite_master")
    if (application, tables) == (0, 0):
        return 0
    if application != APPLICATION_ID:
        raise ConfigError(f"{path} is not a facesieve case")
    if version > VERSION:
        raise ConfigError(f"{path} was written by a newer facesieve (case format {version})")
    return int(version)


def read_manifest(db: sqlite3.Connection) -> dict[str, Any]:
    rows = db.execute("SELECT key, value FROM manifest ORDER BY rowid")
    return {key: msgspec.json.decode(value) for key, value in rows}


@contextmanager
def case_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ours."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_NOTADB:
            raise ConfigError(f"{path} is not a facesieve case") from error
        if code == sqlite3.SQLITE_READONLY_ROLLBACK:
            raise RunError(f"a scan was killed while writing {path}; resume it first") from error
        raise RunError(f"case file {path}: {error}") from error
