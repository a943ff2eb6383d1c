"""Cases that an earlier release wrote: reading them as they are, and bringing them up to date."""

import sqlite3
from collections import Counter

from facesieve.engine import locator
from facesieve.engine.case.places import place_of

MARKED_SUPERSEDED = "json_set(record, '$.superseded', json('true'))"
_HAS_NEWER = (
    "locator NOT LIKE '<%' AND EXISTS (SELECT 1 FROM main.records AS newer "
    "WHERE newer.locator = records.locator AND newer.version > records.version)"
)
_FORMAT = "json_extract(record, '$.format')"
# What the releases that wrote format 1 could get wrong while looking clean.
_DISKS = f"{_FORMAT} IN ('disk', 'ewf', 'iso')"
_SUSPECTS = (
    f"{_DISKS} OR {_FORMAT} IN ('heic', 'pdf') OR ({_FORMAT} = 'zip' AND path LIKE '%.aff4')"
)


def view_format_1(db: sqlite3.Connection) -> None:
    """Let a case that cannot be written be read like one of today's."""
    db.execute(
        "CREATE TEMP VIEW records AS SELECT id, id AS place, locator, path, status, faces, "
        f"best_score, superseded, iif(superseded, {MARKED_SUPERSEDED}, record) AS record "
        f"FROM (SELECT *, {_HAS_NEWER} AS superseded FROM main.records)"
    )


def migrate_format_1(db: sqlite3.Connection) -> None:
    """Inside the caller's transaction."""
    db.execute("ALTER TABLE records ADD COLUMN place BLOB")
    db.execute("ALTER TABLE records ADD COLUMN superseded INTEGER NOT NULL DEFAULT 0")
    db.execute(
        f"UPDATE records SET superseded = 1, record = {MARKED_SUPERSEDED} WHERE {_HAS_NEWER}"
    )
    db.execute(  # content that is not on disk is now known by its hash
        "UPDATE records SET stamp = coalesce((SELECT json_extract(record, '$.sha256') "
        "FROM records AS top WHERE top.stamp = records.stamp AND top.locator = "
        "substr(records.locator, 1, instr(records.locator || '#', '#') - 1)), stamp) "
        "WHERE locator LIKE '<%'"
    )
    _give_places(db)
    db.execute("CREATE INDEX records_by_place ON records (place)")
    for (disk,) in db.execute(f"SELECT locator FROM records WHERE {_DISKS}").fetchall():
        inside = "locator > ?1 || '#' AND locator < ?1 || '$' AND NOT superseded"
        db.execute(f"UPDATE records SET retry = 1 WHERE {inside}", [disk])
    try_again(db, _SUSPECTS)


def settle_carving(db: sqlite3.Connection, carve: bool) -> None:
    """A case from before carving takes the choice of the run that resumes it."""
    db.execute("INSERT INTO manifest VALUES ('carve', ?)", ["true" if carve else "false"])
    if carve:
        try_again(db, "status != 'ok'")


def try_again(db: sqlite3.Connection, condition: str) -> None:
    """Mark the current records that meet a condition, and the containers around them."""
    db.execute(f"UPDATE records SET retry = 1 WHERE NOT superseded AND ({condition})")
    marked = db.execute("SELECT locator FROM records WHERE retry AND NOT superseded")
    around = {container for (where,) in marked for container in locator.containers(where)}
    update = "UPDATE records SET retry = 1 WHERE locator = ? AND NOT superseded"
    db.executemany(update, ((container,) for container in around))


def _give_places(db: sqlite3.Connection) -> None:
    """Number files and members in the order in which each was first met."""
    containers: dict[tuple[str, str], tuple[int, ...]] = {}  # the only locators that are kept
    counts: Counter[tuple[str, str]] = Counter()

    def numbers(where: str, content: str, is_container: bool = False) -> tuple[int, ...]:
        if found := containers.get((where, content)):
            return found
        parent = (where.rpartition("#")[0], content) if "#" in where else ("", "")
        around = numbers(*parent, is_container=True) if "#" in where else ()
        counts[parent] += 1
        if is_container:
            containers[where, content] = (*around, counts[parent])
        return (*around, counts[parent])

    firsts = (
        "SELECT locator, iif(locator LIKE '<%', coalesce(stamp, ''), '') AS content, EXISTS ("
        "SELECT 1 FROM records AS member WHERE member.locator > records.locator || '#' "
        "AND member.locator < records.locator || '$') FROM records "
        "GROUP BY locator, content ORDER BY min(id)"
    )
    update = "UPDATE records SET place = ? WHERE locator = ? AND ?3 IN ('', stamp)"
    for where, content, is_container in db.execute(firsts):
        file, *position = numbers(where, content, is_container)
        db.execute(update, [place_of(file, tuple(position)), where, content])
