"""Damage to mail, documents and databases gives only the errors that a record can state."""

import sqlite3
import struct
from contextlib import closing

import pytest

from support import documents
from support.documents import kind_of, mutated, photo, survivors

FILES = {"a.jpg": photo(1, 20), "b.bmp": photo(2, 40, "BMP")}
SIGNED = "308006092a864886f70d010702a08030800201013103050000308006092a864886f70d010701a0802480"


def beside_a_database(folder, mode, suffix):
    with closing(sqlite3.connect(folder / "a", isolation_level=None)) as connection:
        connection.executescript(
            f"pragma page_size=512; pragma journal_mode={mode}; create table t(a)"
        )
        connection.executemany("insert into t values(?)", [(one,) for one in FILES.values()])
        connection.executescript("pragma secure_delete=on; delete from t where rowid")
        return (folder / f"a-{suffix}").read_bytes()


MAKERS = {
    "sqlite": lambda folder: documents.database(
        [*FILES.values()] * 3, "delete from t where rowid in (2, 3)", setup=["pragma page_size=512"]
    ),
    "wal": lambda folder: beside_a_database(folder, "wal", "wal"),
    "journal": lambda folder: beside_a_database(folder, "persist", "journal"),
    "eml": lambda folder: bytes(documents.message(FILES)),
    "mbox": lambda folder: documents.mbox([documents.message(FILES)] * 2),
    "dbx": lambda folder: documents.dbx([*FILES.values()]),
    "smime": lambda folder: bytes.fromhex(SIGNED) + b"\x04\x03abc" * 20 + bytes(10),
    "tnef": lambda folder: documents.tnef(FILES),
    "msg": lambda folder: documents.compound(documents.msg_tree(FILES | {"inner": FILES})),
    "xls": lambda folder: documents.compound(
        {"Workbook": struct.pack("<HH", 0xEB, 5000) + FILES["b.bmp"][14:].ljust(5000)}
    ),
    "pst": lambda folder: bytes(documents.Pst().add(FILES).add(FILES, deleted=True)),
}
PUBLIC = [
    "Thumbs.db",
    "pictures.ppt",
    "testWINMAIL.dat",
    "testOneNoteEmbeddedImage.one",
    "testPST.pst",
]


def fuzz(content, rounds):
    whole, harmed = survivors(content), 0
    assert whole[0]
    for seed in range(rounds):
        damaged = mutated(content, seed)
        if kind_of(damaged) == kind_of(content):
            harmed += survivors(damaged) != whole
    assert harmed


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("rounds", [40, pytest.param(1500, marks=pytest.mark.slow)])
def test_made_files(kind, rounds, tmp_path):
    fuzz(MAKERS[kind](tmp_path), rounds)


@pytest.mark.parametrize("name", PUBLIC)
@pytest.mark.parametrize("rounds", [20, pytest.param(300, marks=pytest.mark.slow)])
def test_public_files(data, name, rounds):
    fuzz((data / "public-evidence" / name).read_bytes(), rounds)
