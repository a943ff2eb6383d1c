"""A packed copy of the embeddings in a case's records, so that a search parses no JSON.

Each block stands for a run of rows. A trigger drops it when any of them changes, and a block that
is missing is made from the records again.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec

from facesieve.engine.recognition.table import FaceTable, face_tables
from facesieve.engine.record import Record

Query = Callable[[str, Sequence[object]], Iterable[Any]]

BLOCK = 2048  # records
_TRIGGER = (
    "CREATE TRIGGER IF NOT EXISTS embeddings_{0} AFTER {1} ON records "
    f"BEGIN DELETE FROM embeddings WHERE block = {{2}}.id / {BLOCK}; END"
)
_TABLES = (
    "CREATE TABLE IF NOT EXISTS embeddings "
    "(block INTEGER NOT NULL, faces BLOB NOT NULL, vectors BLOB NOT NULL)",
    "CREATE INDEX IF NOT EXISTS embeddings_by_block ON embeddings (block)",
    _TRIGGER.format("added", "INSERT", "NEW"),
    _TRIGGER.format("changed", "UPDATE OF superseded, record", "OLD"),
    _TRIGGER.format("dropped", "DELETE", "OLD"),
)


def missing_blocks(query: Query) -> list[int]:
    [(last,)] = query("SELECT coalesce(max(id), 0) FROM records", ())
    packed = set()
    if list(query("SELECT 1 FROM sqlite_master WHERE name = 'embeddings'", ())):
        packed = {block for (block,) in query("SELECT block FROM embeddings", ())}
    return [block for block in range(last // BLOCK + 1) if block not in packed]


def pack(db: sqlite3.Connection, fps: float, progress: Callable[[], object] = lambda: None) -> None:
    """Store the blocks that are missing, inside the caller's transaction."""
    for statement in _TABLES:
        db.execute(statement)
    for block in missing_blocks(db.execute):
        for table in list(_from_records(db.execute, block, fps)) or [FaceTable(b"", b"")]:
            insert = "INSERT INTO embeddings VALUES (?, ?, ?)"
            db.execute(insert, [block, table.faces, table.embeddings])
        progress()


def stored_tables(query: Query, fps: float) -> Iterator[FaceTable]:
    """Every face of the current records, whether or not its block is stored."""
    for block in missing_blocks(query):
        yield from _from_records(query, block, fps)
    if list(query("SELECT 1 FROM sqlite_master WHERE name = 'embeddings'", ())):
        stored = query("SELECT faces, vectors FROM embeddings WHERE length(faces)", ())
        yield from (FaceTable(*row) for row in stored)


def _from_records(query: Query, block: int, fps: float) -> Iterator[FaceTable]:
    rows = query(
        "SELECT id, CAST(record AS BLOB) FROM records "
        "WHERE id BETWEEN ? AND ? AND faces AND NOT superseded",
        (block * BLOCK, (block + 1) * BLOCK - 1),
    )
    decode = msgspec.json.Decoder(Record).decode
    return face_tables(((id, decode(line)) for id, line in rows), fps)
