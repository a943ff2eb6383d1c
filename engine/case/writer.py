"""Creating a case, adding to it, and resuming it."""

import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from facesieve.engine import case, locator
from facesieve.engine.case import case_errors
from facesieve.engine.case.amend import bring_up_to_date, lock, now
from facesieve.engine.case.manifest import PER_RUN, Manifest, check_agrees
from facesieve.engine.case.rows import RowWriter
from facesieve.engine.case.upgrades import settle_carving, try_again
from facesieve.engine.files.mounts import is_local
from facesieve.engine.files.paths import real_path, system_path
from facesieve.engine.files.stamps import stamp_of
from facesieve.engine.record import Record, Status
from facesieve.engine.task import CaseRow, Task

_COMMIT_S = 0.25
# A write-ahead log needs memory that all its users share, so over a network it can be corrupted.
_ON_A_LOCAL_DISK = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
_ELSEWHERE = "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL"


def stored_manifest(path: Path) -> Manifest | None:
    """The manifest of the case at `path` as of its last run, if one was begun there."""
    if not os.path.isfile(system_path(str(path))):
        return None
    with closing(case.connect(path, "rw")) as db, case_errors(path):
        return _latest_manifest(db) if case.check_format(db, path) else None


def is_case(head: bytes) -> bool:
    """A first look. One that was killed as it was created is not yet marked as ours."""
    marks = (case.APPLICATION_ID.to_bytes(4), bytes(4))
    return head.startswith(b"SQLite format 3\0") and head[68:72] in marks


class CaseWriter:
    """One run on a case. Rows are committed in order, so a case always holds a whole prefix."""

    def __init__(self, path: Path, manifest: Manifest, details: dict[str, Any]) -> None:
        self.path, self._manifest = path, manifest
        self._details = {key: manifest[key] for key in PER_RUN if key in manifest} | details
        self._committed = time.monotonic()
        self._turn = threading.Lock()  # the pool's threads call `is_done`
        real = real_path(str(path))
        with ExitStack() as stack, case_errors(path):
            lock(path, stack)
            _create_private(Path(system_path(real)))
            self._db = db = stack.enter_context(closing(case.connect(path, "rw")))
            format = case.check_format(db, path)
            stored = _latest_manifest(db) if format else None
            if stored:
                check_agrees(path, stored, manifest)
            db.executescript(f"{_ON_A_LOCAL_DISK if is_local(real) else _ELSEWHERE}; BEGIN")
            if stored:
                self._take_up(format, stored.get("versions") != manifest.get("versions"))
                if "carve" not in stored and "carve" in manifest:
                    settle_carving(db, manifest["carve"])
            else:
                self._create(manifest)
            self.resumed = bool(db.execute("SELECT 1 FROM records LIMIT 1").fetchall())
            insert = "INSERT INTO runs (started, details) VALUES (?, ?)"
            self._run = db.execute(insert, [now(), _json(self._details)]).lastrowid or 0
            db.execute("COMMIT")
            db.execute("PRAGMA busy_timeout = 0")
            self._rows = RowWriter(db, self._run)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._turn, self._resources:
            with suppress(sqlite3.Error):  # on a full disk the last commit stands
                self._end(finished=False)
            with suppress(sqlite3.Error):  # back to one file, which opens on read-only media
                self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")

    def finish(self) -> None:
        with self._turn, case_errors(self.path):
            if self._manifest["settings"].get("store_embeddings"):
                from facesieve.engine.case.embeddings import pack  # which needs NumPy

                if not self._db.in_transaction:
                    self._db.execute("BEGIN")
                pack(self._db, self._manifest["fps"])
            self._end(finished=True)

    def is_done(self, task: Task, position: tuple[int, ...]) -> Status | None:
        """Its status, if the case has this file as it is now, with nothing to try again."""
        try:
            stamp = task.stamp or stamp_of(task.origin)
        except OSError:
            return None
        with self._turn, case_errors(self.path):
            return self._rows.is_done(task.locator, stamp, position)

    def write(self, rows: Sequence[CaseRow]) -> list[Record]:
        """Gives the records, less those that this run has met before. Call it often: it commits."""
        db = self._db
        with self._turn, case_errors(self.path):
            if rows and not db.in_transaction:
                db.execute("BEGIN")
            kept = [row.record for row in rows if self._rows.add(row)]
            if db.in_transaction and time.monotonic() - self._committed > _COMMIT_S:
                self._commit_unless_read()
        return kept

    def _commit_unless_read(self) -> None:
        """On a share a reader holds commits up. The scan goes on, and they follow."""
        self._committed = time.monotonic()
        try:
            self._db.execute("COMMIT")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise

    def _take_up(self, format: int, is_other_software: bool) -> None:
        bring_up_to_date(self._db, format)
        if is_other_software:
            try_again(self._db, "status IN ('failed', 'refused', 'partial')")
        self._forget_readable_folders()

    def _create(self, manifest: Manifest) -> None:
        for statement in case.TABLES.split(";"):
            self._db.execute(statement)
        self._db.execute(f"PRAGMA application_id = {case.APPLICATION_ID}")
        self._db.execute(f"PRAGMA user_version = {case.VERSION}")
        entries = ({"case_format": case.VERSION, "created": now()} | manifest).items()
        self._db.executemany(
            "INSERT INTO manifest VALUES (?, ?)", ((k, _json(v)) for k, v in entries)
        )

    def _forget_readable_folders(self) -> None:
        """A folder has a record only while it cannot be read, and this run will now read it."""
        query = "SELECT id, locator FROM records WHERE retry AND stamp IS NULL"
        roots = [os.path.join(root, "") for root in self._details["evidence"]]
        for id, where in self._db.execute(query).fetchall():
            if "#" not in where and os.path.join(where, "").startswith(tuple(roots)):
                with (
                    suppress(OSError, ValueError),
                    os.scandir(system_path(locator.split(where)[0])),
                ):
                    self._db.execute("DELETE FROM records WHERE id = ?", [id])

    def _end(self, finished: bool) -> None:
        self._db.execute(f"PRAGMA busy_timeout = {case.BUSY_S * 1000}")
        update = "UPDATE runs SET finished = coalesce(finished, ?), details = ? WHERE id = ?"
        self._db.execute(update, [now() if finished else None, _json(self._details), self._run])
        self._db.commit()


def _latest_manifest(db: sqlite3.Connection) -> Manifest:
    manifest = case.read_manifest(db)
    for (text,) in db.execute("SELECT details FROM runs ORDER BY id DESC LIMIT 1"):
        manifest |= {k: v for k, v in msgspec.json.decode(text).items() if k in PER_RUN}
    return manifest


def _create_private(path: Path) -> None:
    """Never opens an existing file: on POSIX, closing it would drop this process's locks on it."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    with suppress(OSError):
        if not path.stat().st_size:
            path.chmod(0o600)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
