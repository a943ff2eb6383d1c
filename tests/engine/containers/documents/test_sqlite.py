import base64
import plistlib
import random
import sqlite3
import zlib
from contextlib import closing

import pytest

from facesieve.engine.containers.opener import Opener
from facesieve.engine.errors import Refused
from support.documents import database, files, kind_of, opened, photo, survivors, unpacked

PHOTOS = [photo(seed, side) for seed, side in enumerate((8, 40, 60, 100, 150, 300))]


def holds(content, picture):
    return [member for member, data in unpacked(content) if picture in data]


@pytest.mark.parametrize("size", [512, 4096, 65536])
@pytest.mark.parametrize("vacuum", ["none", "full"])
def test_blobs_are_those_that_sqlite_stored(size, vacuum):
    values = [*PHOTOS, "words " * 3000, random.Random(0).randbytes(9000), 7, None]
    setup = [f"pragma page_size={size}", f"pragma auto_vacuum={vacuum}"]
    expected = {f"t/row-{row}/column-2": one for row, one in enumerate(PHOTOS, 1)}
    assert files(database(values, setup=setup)) == expected


def test_a_table_without_row_numbers_keeps_rows_in_its_inner_pages():
    photos = [photo(seed, 30) for seed in range(40)]
    copy = ["create table u(id primary key, value) without rowid"]
    copy += ["insert into u select rowid, value from t"]
    found = files(database(photos, *copy))
    assert sorted(found[name] for name in found if name.startswith("u/")) == sorted(photos)


def test_a_header_that_spans_pages():
    wide = f"create table u({', '.join(f'c{n}' for n in range(900))})"
    fill = "insert into u(c899) select value from t"
    found = files(database(PHOTOS[3:4], wide, fill, setup=["pragma page_size=512"]))
    assert found["u/row-1/column-900"] == PHOTOS[3]


def test_plain_rows_give_no_members():
    assert files(database([f"row {n} " * (n % 60) for n in range(3000)])) == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16le", "utf-16be"])
def test_a_picture_inside_a_value(encoding):
    text, wrapped = (
        base64.b64encode(PHOTOS[3]),
        plistlib.dumps([PHOTOS[4]], fmt=plistlib.FMT_BINARY),
    )
    found = files(database([text.decode(), wrapped], setup=[f"pragma encoding='{encoding}'"]))
    assert list(found.values()) == [text.decode().encode(encoding), wrapped]


@pytest.mark.parametrize("rows", ["% 2", "between 2 and 30", "> 0"])
@pytest.mark.parametrize("side", [40, 130])
def test_deleted_rows(rows, side):
    photos = [photo(seed, side + seed) for seed in range(32)]
    # The first page to be freed is written over, so that is one of no interest.
    free = ["create table u(a)", "drop table u", f"delete from t where rowid {rows}"]
    content = database(photos, *free)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(content)
        live = {value for (value,) in connection.execute("select value from t")}
    found = unpacked(content)
    assert {data for member, data in found if not member.deleted} == live
    # A deleted row may be written over. These still have their first and last bytes.
    whole = [one for one in set(photos) - live if one[:480] in content and one[-99:] in content]
    assert whole
    for picture in whole:
        assert sum(picture in data for member, data in found if member.deleted) == 1
    assert not any(one in data for member, data in found if member.deleted for one in live)


def test_a_dropped_table():
    content = database(PHOTOS * 3, "create table u(a)", "drop table u", "drop table t")
    assert all(holds(content, picture) for picture in PHOTOS)
    assert all(member.deleted for member, _ in unpacked(content))


def logged(tmp_path, mode, *statements):
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
        connection.execute(f"pragma journal_mode={mode}")
        connection.execute("pragma secure_delete=on")
        connection.execute("create table t(value)")
        for statement, *values in statements:
            connection.execute(statement, values)
        return (tmp_path / ("a.db-wal" if mode == "wal" else "a.db-journal")).read_bytes()


def test_a_log_gives_each_version_once(tmp_path):
    changes = [("insert into t values(?)", one) for one in PHOTOS]
    changes += [("update t set value = ? where rowid = 5", photo(seed, 150)) for seed in (7, 8)]
    log = logged(tmp_path, "wal", *changes, ("delete from t",))
    assert kind_of(log).format == "sqlite-wal"
    assert sorted(files(log).values()) == sorted([*PHOTOS, photo(7, 150), photo(8, 150)])


def test_frames_from_before_a_checkpoint(tmp_path):
    changes = [("insert into t values(?)", one) for one in ("a" * 30000, PHOTOS[4])]
    changes += [("pragma wal_checkpoint",), ("create table u(a)",)]
    assert PHOTOS[4] in files(logged(tmp_path, "wal", *changes)).values()


@pytest.mark.parametrize("end", [[], [("commit",)]], ids=["hot", "kept"])
@pytest.mark.parametrize("cache", [2000, 5])
def test_a_journal_gives_the_rows_from_before(tmp_path, end, cache):
    changes = [("insert into t values(?)", one) for one in PHOTOS]
    changes += [(f"pragma cache_size={cache}",), ("begin",), ("delete from t where rowid",), *end]
    journal = logged(tmp_path, "persist", *changes)
    assert kind_of(journal).format == "sqlite-journal"
    assert all(holds(journal, picture) for picture in PHOTOS)


def test_a_damaged_tree_gives_its_leaves():
    photos = [photo(seed, 70) for seed in range(20)]
    content = bytearray(database(photos))
    content[4096:8192] = bytes(4096)
    found, errors = survivors(bytes(content))
    assert set(found) == set(photos)
    assert "page 2 of the database is damaged" in str(errors)


def test_a_database_that_is_cut_short():
    found, errors = survivors(database(PHOTOS)[:-20000])
    assert set(PHOTOS[:5]) <= set(found)
    assert "cut short" in str(errors)


def test_reopening_leaves_nothing_beside_the_database(tmp_path):
    (tmp_path / "a.db").write_bytes(content := database(PHOTOS))
    with Opener() as opener:
        key = list(opened(content).members())[-1].key
        assert opener.reopen(f"{tmp_path / 'a.db'}#{key}").read() == PHOTOS[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]


def test_a_deleted_picture_that_begins_like_a_live_one():
    live, gone = (photo(seed, 64).ljust(8200, b"\0") for seed in (1, 2))
    free = ["create table u(a)", "drop table u", "delete from t where rowid = 2"]
    assert [one.deleted for one in holds(database([live, gone], *free), gone)] == [True]


def test_a_compressed_value():
    values = [zlib.compress(one) for one in (PHOTOS[0], PHOTOS[4], random.Random(0).randbytes(999))]
    assert list(files(database(values)).values()) == [PHOTOS[0], PHOTOS[4]]


def test_the_log_of_an_encrypted_database_is_refused(tmp_path):
    log = bytearray(logged(tmp_path, "wal", ("insert into t values(?)", PHOTOS[4])))
    for at in range(56, len(log), 24 + 4096):
        log[at : at + 4096] = random.Random(at).randbytes(4096)
    _, (error,) = survivors(bytes(log))
    assert isinstance(error, Refused)


@pytest.mark.parametrize("checkpoint", ["", "pragma wal_checkpoint(truncate)"])
def test_a_blob_that_was_written_in_place(tmp_path, checkpoint):
    with closing(sqlite3.connect(tmp_path / "a", isolation_level=None)) as connection:
        connection.executescript("pragma journal_mode=wal; create table t(value)")
        connection.execute("insert into t values(zeroblob(?))", [len(PHOTOS[4])])
        connection.execute(checkpoint)
        with connection.blobopen("t", "value", 1) as blob:
            blob.write(PHOTOS[4])
        assert list(files((tmp_path / "a-wal").read_bytes()).values()) == [PHOTOS[4]]
