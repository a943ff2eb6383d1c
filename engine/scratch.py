"""Working tables that would otherwise make memory grow with the number of files."""

import sqlite3


def scratch_database(table: str) -> sqlite3.Connection:
    """A table that moves to an unlinked temporary file once it outgrows a megabyte."""
    db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024; {table}; BEGIN")
    return db
