"""Putting records into a case, in their places, without losing an earlier one.

A new record supersedes whatever had its place. Once a file on disk has all of its new records, a
superseded one is dropped only if a current one says all that it said.
"""

import sqlite3

import msgspec

from facesieve.engine import locator
from facesieve.engine.case.places import displaced_by, file_number, place_of
from facesieve.engine.case.upgrades import MARKED_SUPERSEDED
from facesieve.engine.record import Status
from facesieve.engine.task import CaseRow

_INSERT = (
    "INSERT INTO records (locator, version, place, run, stamp, retry, path, status, faces, "
    "best_score, record) VALUES (?1, {}, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, CAST(?10 AS TEXT))"
)
_INSERT_FIRST = _INSERT.format("0")
_INSERT_NEXT = _INSERT.format(
    "(SELECT coalesce(max(version) + 1, 0) FROM records WHERE locator = ?1)"
)
_ANY_OF_THE_FILE = (
    "SELECT place FROM records WHERE locator >= ?1 AND locator < ?1 || '$' "
    "AND (locator = ?1 OR locator > ?1 || '#') AND (?2 OR stamp IS ?3) LIMIT 1"
)

# Members are compared by name, since one that is inserted moves the keys of those after it.
_NAME = "iif(instr(locator, '#'), substr(path, instr(path, '!/')), '')"
_SHA256 = "json_extract(record, '$.sha256')"
_CONTENT = (
    f"iif({_SHA256} IS NULL, json_extract(record, '$.status', '$.error', '$.size', '$.modified'), "
    "json_extract(record, '$.sha256', '$.modified'))"
)
_IN_THE_FILE = "FROM records WHERE place BETWEEN ?1 AND ?2"
_CURRENT = f"{_IN_THE_FILE} AND NOT superseded"
# A record that is to be tried again displaces no better one.
_WORTH = "iif(retry, (status NOT IN ('failed', 'refused')) + (faces > 0), {settled})"
_DROP_REPEATED = f"""
WITH earlier AS MATERIALIZED (
    SELECT id, {_NAME} AS name, iif(retry AND {_SHA256} IS NULL, '', {_CONTENT}) AS content,
        {_WORTH.format(settled="1 + (faces > 0)")} AS worth
    {_IN_THE_FILE} AND superseded
), current AS MATERIALIZED (
    SELECT {_NAME} AS name, {_CONTENT} AS content, {_WORTH.format(settled=2)} AS worth {_CURRENT}
), best AS (
    SELECT name, content, max(worth) AS worth FROM current GROUP BY name, content
    UNION ALL SELECT name, '', max(worth) FROM current GROUP BY name  -- for what was not read
)
DELETE FROM records WHERE id IN (
    SELECT id FROM earlier JOIN best USING (name, content) WHERE best.worth >= earlier.worth
)
"""

_encode = msgspec.json.Encoder().encode


class RowWriter:
    """One run's writing, inside the caller's transactions. Rows come in a scan's order."""

    def __init__(self, db: sqlite3.Connection, run: int) -> None:
        self._db, self._run = db, run
        [(last,)] = db.execute("SELECT max(place) FROM records")
        self._files = file_number(last or b"")
        self._file: int | None = None  # the number of the file on disk whose rows are coming
        self._is_new = True  # the case had no record of that file

    def is_done(self, where: str, stamp: str, position: tuple[int, ...]) -> Status | None:
        """Its status, if the case has this file as and where it is now, with nothing to retry."""
        query = (
            "SELECT place, status FROM records "
            "WHERE locator = ? AND stamp = ? AND NOT retry AND NOT superseded"
        )
        rows: list[tuple[bytes, Status]] = self._db.execute(query, [where, stamp]).fetchall()
        same = (status for place, status in rows if place == place_of(file_number(place), position))
        return next(same, None)

    def add(self, row: CaseRow) -> bool:
        """False if this run has written the record before, as the file was named twice."""
        file = self._file = self._file or self._number(row)
        is_added = self._is_new or self._make_room(file, row)
        if is_added:
            self._insert(file, row)
        if not row.position:  # a file's own record comes last
            if not self._is_new:
                self._db.execute(_DROP_REPEATED, displaced_by(file, (), 0))
            self._file = None
        return is_added

    def _number(self, row: CaseRow) -> int:
        top = row.record.locator.partition("#")[0]
        values = [top, locator.is_on_disk(top), row.stamp]
        found = self._db.execute(_ANY_OF_THE_FILE, values).fetchall()
        self._is_new = not found
        self._files += self._is_new
        return file_number(found[0][0]) if found else self._files

    def _make_room(self, file: int, row: CaseRow) -> bool:
        first, own = displaced_by(file, row.position, row.members)
        repeated = f"SELECT 1 {_CURRENT} AND run = ?3 AND stamp IS ?4"
        if self._db.execute(repeated, [own, own, self._run, row.stamp]).fetchall():
            return False
        self._db.execute(
            f"UPDATE records SET superseded = 1, record = {MARKED_SUPERSEDED} "
            "WHERE place BETWEEN ? AND ? AND NOT superseded",
            [first, own],
        )
        return True

    def _insert(self, file: int, row: CaseRow) -> None:
        record = row.record
        best = max(face.score for face in record.faces) if record.faces else None
        values = (
            *(record.locator, place_of(file, row.position), self._run, row.stamp, int(row.retry)),
            *(record.path, record.status, len(record.faces), best, _encode(record)),
        )
        try:
            self._db.execute(_INSERT_FIRST, values)
        except sqlite3.IntegrityError:
            self._db.execute(_INSERT_NEXT, values)
