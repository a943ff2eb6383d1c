"""Creating a case, adding to it, and resuming it."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import msgspec

from facesieve.engine import case, locator
from facesieve.engine.case import case_errors
from facesieve.engine.opener import stamp_of
from facesieve.engine.pipeline.messages import Task
from facesieve.engine.pipeline.traversal import Row
from facesieve.engine.record import Record
from facesieve.export.errors import ConfigError

# A resumed case must agree with the settings and these other parts of its manifest.
_DECISIVE = ("model_sha256", "fps", "skip_hashes", "matching")
_COMMIT_S = 0.25
_COLUMNS = "run, stamp, retry, path, status, faces, best_score, record"
_INSERT = (
    f"INSERT INTO records ({_COLUMNS}, locator, version) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT), ?, ?)"
)
_REPLACE = f"UPDATE records SET ({_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?, CAST(? AS TEXT)) WHERE id = ?"
_LATEST = "FROM records WHERE locator = ? ORDER BY version DESC LIMIT 1"


def stored_manifest(path: Path) -> dict[str, Any] | None:
    """The manifest of the case at `path`, if one was begun there."""
    if not path.is_file():
        return None
    with closing(case.connect(path, "rw")) as db, case_errors(path):
        return case.read_manifest(db) if case.check_format(db, path) else None


def is_case(head: bytes) -> bool:
    """A first look. One that was killed as it was created is not yet marked as ours."""
    marks = (case.APPLICATION_ID.to_bytes(4), bytes(4))
    return head.startswith(b"SQLite format 3\0") and head[68:72] in marks


def check_agrees(path: Path, stored: dict[str, Any], manifest: dict[str, Any]) -> None:
    old, new = _decisive(stored), _decisive(msgspec.json.decode(msgspec.json.encode(manifest)))
    differences = [
        f"{key} {old[key]}, not {new.get(key)}" for key in old if old[key] != new.get(key)
    ]
    if differences:
        raise ConfigError(
            f"the case {path} was made with {'; '.join(differences)}. "
            "Give the same settings to resume it, or start a new case"
        )


class CaseWriter:
    """One run on a case. Rows are committed in order, so a case always holds a whole prefix."""

    def __init__(self, path: Path, manifest: dict[str, Any], details: dict[str, Any]) -> None:
        self.path, self._details = path, details
        self._committed = time.monotonic()
        with ExitStack() as stack, case_errors(path):
            _lock(path, stack)
            _create_private(Path(os.path.realpath(path)))
            self._db = stack.enter_context(closing(case.connect(path, "rw")))
            exists = case.check_format(self._db, path)
            if exists:
                check_agrees(path, case.read_manifest(self._db), manifest)
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN")
            if not exists:
                self._create(manifest)
            self.resumed = bool(self._db.execute("SELECT 1 FROM records LIMIT 1").fetchall())
            self._forget_readable_folders()
            insert = "INSERT INTO runs (started, details) VALUES (?, ?)"
            self._run = self._db.execute(insert, [_now(), _json(details)]).lastrowid
            self._db.execute("COMMIT")
            # For `is_done`, which the pool's threads call.
            self._reader = stack.enter_context(closing(case.connect(path, "rw")))
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._resources:
            self._reader.close()
            with suppress(sqlite3.Error):  # on a full disk the last commit stands
                self._end(finished=False)
            with suppress(sqlite3.Error):  # back to one file, which opens on read-only media
                self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")

    def finish(self) -> None:
        with case_errors(self.path):
            self._end(finished=True)

    def is_done(self, task: Task) -> bool:
        """Whether the case has this file, as it is now, with nothing to try again."""
        with case_errors(self.path):
            row = self._reader.execute(f"SELECT stamp, retry {_LATEST}", [task.locator]).fetchall()
        if not row or row[0][1]:
            return False
        try:
            return bool(row[0][0] == (task.stamp or stamp_of(os.stat(task.origin))))
        except OSError:
            return False

    def write(self, rows: Sequence[Row]) -> list[Record]:
        """Gives the records, less those that this run has met before. Call it often: it commits."""
        db = self._db
        with case_errors(self.path):
            if rows and not db.in_transaction:
                db.execute("BEGIN")
            kept = []
            for row in rows:
                values = self._values(row)
                try:
                    db.execute(_INSERT, (*values, row.record.locator, 0))
                except sqlite3.IntegrityError:
                    if not self._write_again(row, values):
                        continue
                kept.append(row.record)
            if db.in_transaction and time.monotonic() - self._committed > _COMMIT_S:
                db.execute("COMMIT")
                self._committed = time.monotonic()
        return kept

    def _write_again(self, row: Row, values: tuple[object, ...]) -> bool:
        """Replace the locator's record, unless the file has changed: then both stay."""
        record = row.record
        query = f"SELECT id, version, run, record {_LATEST}"
        [(id, version, run, text)] = self._db.execute(query, [record.locator])
        old = msgspec.json.decode(text, type=Record)
        if old.sha256 is None and version:  # an error since an earlier result, to compare with
            self._db.execute("DELETE FROM records WHERE id = ?", [id])
            return self._write_again(row, values)
        if old.sha256 is None or _content(old) == _content(record):
            if run != self._run:
                self._db.execute(_REPLACE, (*values, id))
            return bool(run != self._run)
        self._db.execute(_INSERT, (*values, record.locator, version + 1))
        return True

    def _values(self, row: Row) -> tuple[object, ...]:
        record = row.record
        best = max(face.score for face in record.faces) if record.faces else None
        summary = record.path, record.status, len(record.faces), best
        return self._run, row.stamp, int(row.retry), *summary, _encode(record)

    def _create(self, manifest: dict[str, Any]) -> None:
        for statement in case.TABLES.split(";"):
            self._db.execute(statement)
        self._db.execute(f"PRAGMA application_id = {case.APPLICATION_ID}")
        self._db.execute(f"PRAGMA user_version = {case.VERSION}")
        entries = ({"case_format": case.VERSION, "created": _now()} | manifest).items()
        self._db.executemany(
            "INSERT INTO manifest VALUES (?, ?)", ((k, _json(v)) for k, v in entries)
        )

    def _forget_readable_folders(self) -> None:
        """A folder has a record only while it cannot be read, and this run will now read it."""
        query = "SELECT id, locator FROM records WHERE retry AND stamp IS NULL"
        roots = [os.path.join(root, "") for root in self._details["evidence"]]
        for id, where in self._db.execute(query).fetchall():
            if "#" not in where and os.path.join(where, "").startswith(tuple(roots)):
                with suppress(OSError, ValueError), os.scandir(locator.split(where)[0]):
                    self._db.execute("DELETE FROM records WHERE id = ?", [id])

    def _end(self, finished: bool) -> None:
        update = "UPDATE runs SET finished = coalesce(finished, ?), details = ? WHERE id = ?"
        self._db.execute(update, [_now() if finished else None, _json(self._details), self._run])
        self._db.commit()


_encode = msgspec.json.Encoder().encode


def _content(record: Record) -> tuple[object, ...]:
    name = record.path.rpartition("!/")[2] if "#" in record.locator else None
    return record.sha256, record.modified, name


def _decisive(manifest: dict[str, Any]) -> dict[str, Any]:
    settings = dict(manifest["settings"], match=None)  # photos count by hash, not by path
    return settings | {key: manifest.get(key) for key in _DECISIVE}


def _lock(path: Path, stack: ExitStack) -> None:
    """One writer at a time. The system releases the lock however its holder ends."""
    lock = Path(os.path.realpath(path) + "-lock")
    _create_private(lock)
    db = case.connect(lock, "rwc")
    try:
        db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        db.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise ConfigError(f"another scan is writing to the case {path}") from None

    @stack.callback
    def release() -> None:
        db.close()
        with suppress(OSError):
            if not lock.stat().st_size:
                lock.unlink()


def _create_private(path: Path) -> None:
    """Never opens an existing file: on POSIX, closing it would drop this process's locks on it."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    with suppress(OSError):
        if not path.stat().st_size:
            path.chmod(0o600)


def _json(value: object) -> str:
    return _encode(value).decode()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
