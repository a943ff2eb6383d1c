"""The searches and the groups that a case keeps. Each is a lead, never an identification.

The tables are made when they are first written. What they say of a superseded record is not read.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import msgspec

_TABLES = """
CREATE TABLE IF NOT EXISTS searches (
    id INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT NOT NULL, details TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS hits (
    search INTEGER NOT NULL, record INTEGER NOT NULL, face INTEGER NOT NULL,
    start_s REAL, end_s REAL, match REAL NOT NULL, reference TEXT NOT NULL, doubt TEXT,
    PRIMARY KEY (search, record, face)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS hits_by_record ON hits (record);
CREATE TABLE IF NOT EXISTS groupings (details TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS members (
    person INTEGER NOT NULL, rank INTEGER NOT NULL, record INTEGER NOT NULL,
    face INTEGER NOT NULL, start_s REAL, end_s REAL,
    PRIMARY KEY (person, rank)
) WITHOUT ROWID
"""
_SIGHTING = (
    "kept.record, locator, path, json_extract(records.record, '$.sha256'), face, start_s, end_s"
)
_CURRENT = "AS kept CROSS JOIN records ON records.id = kept.record AND NOT superseded"
BEST_HIT = "(SELECT max(match) FROM shown WHERE shown.record = records.id)"


class Sighting(msgspec.Struct, gc=False):
    """One appearance in one file, and the face that stands for it."""

    record: int  # the record's row in the case
    locator: str
    path: str
    sha256: str | None
    face: int  # its number in `record.faces`, from 0
    start_s: float | None  # None in a still
    end_s: float | None


class Hit(Sighting, gc=False):
    """`face` is the one of the appearance that matched best."""

    match: float  # the cosine
    reference: str  # the `name` of the photo that it matched best
    doubt: str | None  # "too small", "too turned", or both: the threshold does not hold for it


class Reference(msgspec.Struct, frozen=True):
    """A photo of the person who was looked for."""

    name: str  # "photo.jpg", or "person/photo.jpg" for one in a folder
    sha256: str
    box: tuple[float, float, float, float]  # of the face that was used


class Comparison(msgspec.Struct, kw_only=True):
    """How a case's faces were compared, and which."""

    created: str  # UTC
    embedder: str
    embedder_sha256: str
    precision: str
    threshold: float | None  # None if the embedder has none
    last_record: int  # a later scan's records have higher rows, and were not compared
    faces: int  # how many were compared
    unread: dict[str, str] = {}  # by locator, why a file with faces could not be compared


class Search(Comparison, kw_only=True):
    person: str
    references: list[Reference]
    false_match_rate: float | None = None  # at the threshold
    floor: float | None = None  # hits that score less were not kept; None if all were
    id: int = 0


class Group(msgspec.Struct):
    """Appearances that look like one person."""

    number: int  # from 1, for the group in the most files
    members: list[Sighting]  # the clearest first

    @property
    def files(self) -> list[str]:
        """The path of each file, copies included."""
        return list({member.record: member.path for member in self.members}.values())

    @property
    def distinct_files(self) -> int:
        """Copies of one file count once."""
        return len({member.sha256 or member.record for member in self.members})


# A row to keep: record, face, start_s and end_s; and for a hit, match, reference and doubt.
MemberRow = tuple[int, int, float | None, float | None]
HitRow = tuple[int, int, float | None, float | None, float, str, str | None]


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchall())


def read_searches(db: sqlite3.Connection) -> list[Search]:
    if not has_table(db, "searches"):
        return []
    rows = db.execute("SELECT id, details FROM searches ORDER BY id")
    return [
        msgspec.structs.replace(msgspec.json.decode(details, type=Search), id=id)
        for id, details in rows
    ]


def read_hits(db: sqlite3.Connection, search: Search) -> Iterator[Hit]:
    query = (
        f"SELECT {_SIGHTING}, match, reference, doubt FROM hits {_CURRENT} WHERE search = ? "
        "ORDER BY doubt IS NOT NULL, match DESC, kept.record, face"
    )
    return (Hit(*row) for row in db.execute(query, [search.id]))


def read_grouping(db: sqlite3.Connection) -> Comparison | None:
    rows = db.execute("SELECT details FROM groupings") if has_table(db, "groupings") else []
    return next((msgspec.json.decode(details, type=Comparison) for (details,) in rows), None)


def read_groups(db: sqlite3.Connection) -> Iterator[Group]:
    if has_table(db, "members"):
        query = f"SELECT person, {_SIGHTING} FROM members {_CURRENT} ORDER BY person, rank"
        for number, rows in groupby(db.execute(query), lambda row: row[0]):
            yield Group(number, [Sighting(*row[1:]) for row in rows])


def show_hits(db: sqlite3.Connection, person: str | None) -> bool:
    """Let `BEST_HIT` and `with_hits` see every search, or one person's. False if there is none."""
    ids = [str(search.id) for search in read_searches(db) if person in (None, search.person)]
    kept = f"SELECT * FROM hits WHERE +search IN ({', '.join(ids)})"
    db.execute(
        f"CREATE TEMP VIEW shown AS {kept if ids else 'SELECT NULL AS record, NULL AS match'}"
    )
    return bool(ids)


def with_hits(db: sqlite3.Connection, id: int, line: bytes, alone: bool) -> bytes:
    """A record's JSON with each face's best hit as its match. `alone` hides the scan's own."""
    query = "SELECT face, match, reference, doubt FROM shown WHERE record = ? ORDER BY match"
    hits = db.execute(query, [id]).fetchall()
    if not (hits or alone):
        return line
    record = msgspec.json.decode(line)
    for face in record["faces"] if alone else ():
        _set_match(face, None, None, None)
    for number, match, reference, doubt in hits:
        face = record["faces"][number]
        if face.get("match") is None or match >= face["match"]:
            _set_match(face, match, reference, doubt)
    return msgspec.json.encode(record)


def keep_search(db: sqlite3.Connection, search: Search, hits: Iterable[HitRow]) -> int:
    """Inside the caller's transaction. It replaces only a search that it repeats. Gives its id."""
    _create(db)
    for earlier in read_searches(db):
        if _question(earlier) == _question(search):
            db.execute("DELETE FROM hits WHERE search = ?", [earlier.id])
            db.execute("DELETE FROM searches WHERE id = ?", [earlier.id])
    insert = "INSERT INTO searches (person, details) VALUES (?, CAST(? AS TEXT))"
    id = db.execute(insert, [search.person, msgspec.json.encode(search)]).lastrowid or 0
    db.executemany(f"INSERT INTO hits VALUES ({id}, ?, ?, ?, ?, ?, ?, ?)", hits)
    return id


def keep_groups(
    db: sqlite3.Connection, grouping: Comparison, groups: Iterable[Sequence[MemberRow]]
) -> None:
    """Inside the caller's transaction. They replace the earlier groups."""
    _create(db)
    db.execute("DELETE FROM groupings")
    db.execute("DELETE FROM members")
    db.execute("INSERT INTO groupings VALUES (CAST(? AS TEXT))", [msgspec.json.encode(grouping)])
    db.executemany(
        "INSERT INTO members VALUES (?, ?, ?, ?, ?, ?)",
        (
            (number, rank, *member)
            for number, members in enumerate(groups, 1)
            for rank, member in enumerate(members)
        ),
    )


def _set_match(
    face: dict[str, object], match: float | None, reference: str | None, doubt: str | None
) -> None:
    face.update(match=match, reference=reference, doubt=doubt)
    for name in ("reference", "doubt"):
        if face[name] is None:
            del face[name]


def _question(search: Search) -> object:
    return search.person, search.references, search.embedder_sha256


def _create(db: sqlite3.Connection) -> None:
    for statement in _TABLES.split(";"):
        db.execute(statement)
