"""Working tables that would otherwise make memory grow with the number of files."""

import sqlite3
from collections.abc import Iterable
from typing import Any

from facesieve.export.errors import RunError


class Scratch:
    """A table that moves to an unlinked temporary file once it outgrows a megabyte."""

    def __init__(self, table: str) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._db.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024; {table}; BEGIN"
        )

    def execute(self, statement: str, values: Any = ()) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise _no_room(error) from error

    def executemany(self, statement: str, rows: Iterable[Any]) -> None:
        try:
            self._db.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            raise _no_room(error) from error

    def close(self) -> None:
        self._db.close()


def _no_room(error: sqlite3.Error) -> RunError:
    return RunError(
        f"cannot write in the temporary folder ({error}); "
        "make room there, or name another with TMPDIR (TMP on Windows)"
    )
