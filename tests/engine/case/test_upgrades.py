"""Cases in format 1, as release 0.2.1 wrote them."""

import json
import sqlite3
from contextlib import closing

import msgspec
import pytest

from facesieve import Filter, Scanner, import_marks
from facesieve.engine.case import Case
from facesieve.engine.files.stamps import stamp_of
from support.made_cases import marks_file
from support.scans import faulty_workers, make_folder, picture, scan, zipped  # noqa: F401

pytestmark = pytest.mark.usefixtures("faulty")

FORMAT_1 = """
PRAGMA application_id = 1179866693;
PRAGMA user_version = 1;
CREATE TABLE manifest (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE runs (id INTEGER PRIMARY KEY, started TEXT NOT NULL, finished TEXT,
    details TEXT NOT NULL);
CREATE TABLE records (id INTEGER PRIMARY KEY, locator TEXT NOT NULL, version INTEGER NOT NULL,
    run INTEGER NOT NULL, stamp TEXT, retry INTEGER NOT NULL, path TEXT NOT NULL,
    status TEXT NOT NULL, faces INTEGER NOT NULL, best_score REAL, record TEXT NOT NULL,
    UNIQUE (locator, version));
"""
SETTINGS = ("detector", "threshold", "max_side", "resize", "single_pass", "thorough", "backend")
SETTINGS += ("precision", "options", "match", "embedder", "store_embeddings")


def write_format_1(path, records):
    with Scanner("mtcnn") as scanner:
        manifest = scanner.manifest | {"case_format": 1, "versions": {"facesieve": "0.2.1"}}
    del manifest["model_files"]
    manifest["settings"] = {key: manifest["settings"][key] for key in SETTINGS}
    manifest["settings"]["threshold"] = 0.77  # a default may move between releases
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(FORMAT_1)
        db.executemany(
            "INSERT INTO manifest VALUES (?, ?)", [(k, json.dumps(v)) for k, v in manifest.items()]
        )
        details = {"versions": manifest["versions"], "evidence": []}
        db.execute("INSERT INTO runs VALUES (1, '2026', '2026', ?)", [json.dumps(details)])
        for number, record in enumerate(records):
            fields, top = json.loads(record.to_json()), record.locator.partition("#")[0]
            del fields["superseded"]
            for face in fields["faces"]:
                del face["track"]
            version = sum(other.locator == record.locator for other in records[:number])
            stamp = f"random {top}" if top.startswith("<") else stamp_of(top.encode())
            summary = record.path, record.status, len(record.faces), 0.9 if record.faces else None
            db.execute(
                "INSERT INTO records VALUES (NULL, ?, ?, 1, ?, 0, ?, ?, ?, ?, ?)",
                [record.locator, version, stamp, *summary, json.dumps(fields)],
            )


@pytest.fixture
def items(tmp_path):
    inner = zipped({"b": picture(2), "video": picture(3), "c": b"text"})
    files = {"a": picture(1), "outer": zipped({"inner": inner, "d": b""}), "z": b"words"}
    return [make_folder(tmp_path / "evidence", files), zipped({"e": picture(4)})]


def test_an_old_case_opens_whole_and_unchanged_with_each_file_counted_once(items, tmp_path):
    records = scan(items)
    earlier = msgspec.structs.replace(records[0], sha256="0" * 64)
    write_format_1(path := tmp_path / "case", [earlier, *records])
    before = path.read_bytes()
    with Case(path) as case:
        earlier.superseded = True
        assert list(case.records()) == [earlier, *records]
        assert (case.totals().files, case.totals().faces) == (len(records), 4)
    assert path.read_bytes() == before
    assert scan(items, case=path) == [earlier, *records]


def test_resuming_an_old_case_scans_what_failed_and_nothing_else(items, tmp_path, faulty):
    records = scan(items)
    failed = {"status": "failed", "error": "open() got an unexpected keyword", "faces": []}
    old = [msgspec.structs.replace(r, **failed) if "!/video" in r.path else r for r in records]
    write_format_1(path := tmp_path / "case", old)
    inferred = len(faulty.pids("find"))
    assert scan(items, case=path) == records
    assert len(faulty.pids("find")) == inferred + 1
    with Case(path) as case:
        assert (case.manifest()["case_format"], len(case.manifest()["runs"])) == (2, 2)


@pytest.mark.slow
def test_marks_made_on_an_old_case_fit_it_once_it_is_converted(items, tmp_path):
    records = scan(items)
    write_format_1(path := tmp_path / "case", records)
    file = marks_file(path, (records[1], 0, "relevant"))
    assert import_marks(path, file).taken == 1
    assert scan(items, case=path) == records
    assert import_marks(path, file).already == 1
    with Case(path) as case:
        assert case.manifest()["case_format"] == 2
        assert list(case.records(Filter(marked="relevant"))) == [records[1]]
