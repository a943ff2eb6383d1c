"""Changing a case that exists: under its lock, and in today's format."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from facesieve.engine import case
from facesieve.engine.case.upgrades import migrate_format_1
from facesieve.engine.files.paths import AnyPath, real_path, system_path
from facesieve.export.errors import ConfigError


@contextmanager
def amending(path: AnyPath) -> Iterator[sqlite3.Connection]:
    """One transaction, which is kept only if the block ends well.

    Close any `Case` on the file first: a reader holds the commit up. Make a table with IF NOT
    EXISTS, and read it with `Case.rows`. Do not use `executescript`, which commits.
    """
    path = Path(path)
    check_amendable(path)
    with ExitStack() as stack, case.case_errors(path):
        lock(path, stack)
        db = stack.enter_context(closing(case.connect(path, "rw")))
        db.execute("BEGIN IMMEDIATE")
        bring_up_to_date(db, case.check_format(db, path))
        yield db
        db.execute("COMMIT")


def check_amendable(path: AnyPath) -> None:
    """Raise ConfigError unless `path` is a case that may be written. Call it before long work."""
    case.Case(path).close()
    real = real_path(path)
    if not all(os.access(system_path(place), os.W_OK) for place in (real, os.path.dirname(real))):
        raise ConfigError(f"cannot write to the case {path}; work on a copy in a folder of yours")


def bring_up_to_date(db: sqlite3.Connection, format: int) -> None:
    """Inside the caller's transaction."""
    if format == 1:
        migrate_format_1(db)
        db.execute(f"PRAGMA user_version = {case.VERSION}")
        db.execute("UPDATE manifest SET value = ? WHERE key = 'case_format'", [case.VERSION])


def lock(path: Path, stack: ExitStack) -> None:
    """One writer at a time. The system releases the lock however its holder ends."""
    from filelock import FileLock, Timeout

    file = system_path(real_path(str(path)) + "-lock")
    lock = FileLock(file, timeout=0, mode=0o600, thread_local=False)
    try:
        stack.enter_context(lock)
    except Timeout:
        raise ConfigError(f"another scan or command is writing to the case {path}") from None

    @stack.callback
    def remove() -> None:
        if sys.platform == "win32":  # which deletes no open file; elsewhere only a holder may
            lock.release()
        with suppress(OSError):
            os.unlink(file)


def now() -> str:
    """The time, as a case stores it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")
