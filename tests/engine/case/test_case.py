import hashlib
import os
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from facesieve import ConfigError, Scanner
from facesieve.engine.case import Case, Filter
from facesieve.engine.case import writer as case_writer
from facesieve.engine.files.mounts import is_local
from facesieve.export import card as cards
from facesieve.export import ranges
from support.scans import (
    faulty_workers,  # noqa: F401
    make_folder,
    picture,
    posix_only,
    scan,
    statuses,
    zipped,
)

pytestmark = pytest.mark.usefixtures("faulty")


@pytest.fixture
def evidence(tmp_path):
    files = {"a.jpg": picture(1), "b.zip": zipped({"c.jpg": picture(2)}), "d.txt": b"text"}
    return make_folder(tmp_path / "evidence", files)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a case #1?.sqlite" if os.name == "posix" else tmp_path / "a case #1.sqlite"


def test_a_case_holds_the_records_and_the_manifest(evidence, path):
    records = scan(evidence, case=path)
    assert set(path.parent.iterdir()) == {evidence, path}
    with Case(path) as case:
        assert list(case.records()) == records
        totals, manifest = case.totals(), case.manifest()
        assert (totals.files, sum(totals.statuses.values()), totals.faces) == (4, 4, 2)
        assert case.evidence() == [str(evidence)]
        for where, names in [
            (Filter(min_faces=1), ["a.jpg", "c.jpg"]),
            (Filter(min_score=0.95), []),
            (Filter(statuses=["container", "not_media"], formats=["zip"]), ["b.zip"]),
            (Filter(path_glob="*.ZIP!/*", deleted=False), ["c.jpg"]),
        ]:
            assert list(statuses(case.records(where))) == names
    assert manifest["settings"]["detector"] == "mtcnn"
    assert all(manifest[key] for key in ("model_sha256", "precision", "device", "versions"))
    assert manifest["runs"][0]["started"] <= manifest["runs"][0]["finished"]


def test_resuming_repeats_no_work_and_keeps_the_detector(evidence, path, faulty, models):
    first = scan(evidence, case=path)
    with Scanner(case=path) as scanner:  # yunet is installed, and would be the default
        assert list(scanner.scan(evidence)) == first
    assert len(faulty.pids("find")) == 2


@pytest.mark.slow
def test_a_file_named_twice_has_one_record(evidence, path):
    assert scan([evidence, evidence / "b.zip", evidence], case=path) == scan(evidence)


@posix_only
def test_a_changed_file_keeps_both_records_and_an_unchanged_one_only_one(evidence, path):
    first = scan(evidence, case=path)
    before = (evidence / "a.jpg").stat()
    (evidence / "a.jpg").write_bytes(picture(9))  # the same size and, next, the same time
    os.utime(evidence / "a.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    (evidence / "b.zip").chmod(0o400)
    earlier, added, *kept = scan(evidence, case=path)
    assert [earlier, *kept] == [replace(first[0], superseded=True), *first[1:]]
    with Case(path) as case:
        totals = case.totals()
        assert list(case.records(Filter(superseded=False))) == [added, *kept]
    assert (totals.files, totals.faces, totals.superseded) == (4, 2, 1)
    assert (added.locator, added.md5) == (first[0].locator, hashlib.md5(picture(9)).hexdigest())


def test_a_drive_that_was_away_for_one_run_doubles_nothing(evidence, path):
    first = scan([evidence / "d.txt"], case=path)
    away = evidence.rename(evidence.with_name("away"))
    assert [r.status for r in scan([evidence / "d.txt"], case=path)] == ["not_media", "failed"]
    away.rename(evidence)
    assert scan([evidence / "d.txt"], case=path) == first


@pytest.mark.slow
def test_a_passing_failure_is_tried_again_in_its_place(tmp_path, path, faulty):
    inner = zipped({"a": picture(1), "b": picture("UNTIL-FIXED"), "c": picture("TORN")})
    evidence = make_folder(tmp_path / "evidence", {"outer.zip": zipped({"inner.zip": inner})})
    assert statuses(scan(evidence, case=path, workers=1))["b"] == "failed"
    faulty.fix()
    inferred = len(faulty.pids("find"))
    resumed = scan(evidence, case=path)
    assert len(faulty.pids("find")) == inferred + 1
    assert resumed == scan(evidence)


def test_content_that_is_not_on_disk_is_told_apart_by_what_it_holds(path):
    arrays = [np.full((4, width, 3), 9, np.uint8) for width in (5, 6)]
    with Scanner("mtcnn", case=path, workers=1) as scanner:
        for item in (*arrays, arrays[0], b"one", zipped({"a": b""}), zipped({"b": b""}), b"one"):
            records = list(scanner.scan([item]))
    assert [record.width for record in records[:2]] == [5, 6]
    assert [r.path[9:] for r in records[2:]] == ["", "!/a", "", "!/b", ""]
    assert not any(record.superseded for record in records)


def summary(records):
    return [(record.path.rpartition("/")[2], record.superseded) for record in records]


def test_a_replaced_archive_loses_no_record_and_doubles_none(tmp_path, path):
    def locked(files):
        content = bytearray(zipped(files))
        content[content.index(b"PK\x01\x02") + 8] |= 1  # the first member is encrypted
        return content

    kept = {"a": picture(1), "inner": zipped({"b": picture(2)})}
    evidence = make_folder(tmp_path / "e", {"x": locked({"secret": b"", **kept}), "y": b""})
    with Scanner("mtcnn", case=path, workers=1) as scanner:
        assert next(scanner.scan(evidence)).status == "refused"
        list(scanner.scan(evidence))
        make_folder(evidence, {"x": zipped({"new": b"1", "newer": b"2", **kept})})
        grown = list(scanner.scan(evidence))
        make_folder(evidence, {"x": zipped({"a": picture(1)})})
        shrunk = list(scanner.scan(evidence))
    assert summary(grown) == [
        ("secret", True),
        *((name, False) for name in ("new", "newer", "a", "b", "inner")),
        *(("x", True), ("x", False), ("y", False)),
    ]
    assert [name for name, superseded in summary(shrunk) if not superseded] == ["a", "x", "y"]
    assert len(shrunk) == len(grown) + 1


def test_members_precede_their_container_after_it_was_away(evidence, path):
    named = [evidence / "b.zip", evidence / "d.txt"]
    away = evidence.rename(evidence.with_name("away"))
    assert [record.status for record in scan(named, case=path)] == ["failed", "failed"]
    away.rename(evidence)
    assert scan(named, case=path) == scan(named)


def test_a_crash_on_a_second_look_costs_no_face(tmp_path, path, faulty):
    evidence = make_folder(tmp_path / "evidence", {"a": picture("UNTIL-FIXED")})
    faulty.fix()
    [first] = scan(evidence, case=path)
    os.unlink(f"{faulty.log}.fixed")
    os.utime(evidence / "a", ns=(0, (evidence / "a").stat().st_mtime_ns))
    with closing(sqlite3.connect(path)) as db, db:  # Windows has no change time to move
        db.execute("UPDATE records SET stamp = 'other'")
    earlier, failed = scan(evidence, case=path, workers=1)
    assert (earlier.faces, earlier.superseded, failed.status) == (first.faces, True, "failed")


def test_a_mistake_of_ours_is_not_blamed_on_the_file_and_is_tried_again(tmp_path, path, faulty):
    evidence = make_folder(tmp_path / "evidence", {"a": picture("MISTAKE")})
    [failed] = scan(evidence, case=path)
    assert (failed.status, "the file may be sound" in failed.error) == ("failed", True)
    faulty.fix()
    assert [record.status for record in scan(evidence, case=path)] == ["ok"]


def test_other_software_tries_again_what_was_not_scanned(tmp_path, path, faulty, monkeypatch):
    inner = zipped({"a": picture(1), "b": picture("UNREADABLE")})
    evidence = make_folder(tmp_path / "evidence", {"outer": zipped({"inner": inner})})
    first = scan(evidence, case=path)
    faulty.fix()
    assert scan(evidence, case=path) == first
    monkeypatch.setattr("facesieve.engine.recipe.__version__", "99")
    resumed = scan(evidence, case=path)
    assert (statuses(first)["b"], len(faulty.pids("find"))) == ("failed", 2)
    assert resumed == scan(evidence)


def test_an_edited_card_or_new_int8_ranges_are_refused(tmp_path, path, monkeypatch):
    card = shutil.copy(cards.SHIPPED / "mtcnn.yaml", tmp_path / "mine.yaml")

    def resume(detector, **options):
        with Scanner(str(detector), case=path, **options) as scanner:
            list(scanner.scan([]))

    resume(card)
    card.write_text(card.read_text() + "# a remark\n")
    resume(card)
    card.write_text(re.sub(r"smallest_face: \d+", "smallest_face: 33", card.read_text()))
    with pytest.raises(ConfigError, match=r"smallest_face .*, not 33.*detector card"):
        resume(card)

    path.unlink()
    resume("mtcnn", precision="int8")
    [shipped] = ranges.SHIPPED.glob("mtcnn-*.json")
    make_folder(tmp_path / "models", {shipped.name: shipped.read_bytes() + b" "})
    monkeypatch.setenv("FACESIEVE_MODELS", str(tmp_path / "models"))
    with pytest.raises(ConfigError, match="int8 ranges"):
        resume("mtcnn")


def test_on_a_share_there_is_no_write_ahead_log_and_a_reader_stops_nothing(
    evidence, path, monkeypatch
):
    monkeypatch.setattr(case_writer, "is_local", lambda path: False)
    monkeypatch.setattr(case_writer, "_COMMIT_S", 0)
    with Scanner("mtcnn", case=path, workers=1) as scanner:
        records = scanner.scan(evidence)
        first = [next(records)]
        assert not list(path.parent.glob("*-wal"))
        with Case(path) as case:
            assert case.totals().files >= 1
            first += islice(records, 3)
        assert not list(records)
    with Case(path) as case:
        assert list(case.records()) == first


@pytest.mark.parametrize(
    ("kind", "options", "local"),
    [("ext4", "rw", True), ("nfs4", "rw", False), ("cifs", "rw", False), ("NTFS", "remote", False)],
)
def test_the_innermost_mount_decides_what_is_local(tmp_path, monkeypatch, kind, options, local):
    table = [(tmp_path.anchor, "xfs", ""), (tmp_path, kind, options), (f"{tmp_path}/c", "9p", "")]
    mounts = [SimpleNamespace(mountpoint=str(at), fstype=fs, opts=opts) for at, fs, opts in table]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    assert is_local(str(tmp_path / "case")) == local


@pytest.mark.parametrize("other", [{"threshold": 0.123}, {"max_side": 320}, {"fps": 2}])
def test_other_settings_are_refused(path, other):
    scan([], case=path)
    with pytest.raises(ConfigError, match=f"was made with {next(iter(other))} "):
        scan([], case=path, **other)


def test_a_second_writer_is_refused_but_a_reader_is_not(evidence, path):
    with Scanner("mtcnn", case=path) as scanner:
        records = scanner.scan(evidence)
        next(records)
        with pytest.raises(ConfigError, match="another scan or command is writing"):
            scan(evidence, case=path)
        with Case(path) as case:
            assert case.manifest()["runs"][0]["finished"] is None
    assert len(scan(evidence, case=path)) == 4


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("CREATE TABLE messages (text)", "not a facesieve case"),
        ("PRAGMA application_id = 1179866693; PRAGMA user_version = 99", "newer facesieve"),
    ],
)
def test_another_database_is_left_untouched(path, statement, cause):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statement)
    before = path.read_bytes()
    for opening in (Case, lambda path: scan([], case=path)):
        with pytest.raises(ConfigError, match=cause):
            opening(path)
    assert path.read_bytes() == before


def test_a_case_inside_the_evidence_is_refused(evidence):
    for items in ([evidence], iter([evidence])):
        with pytest.raises(ConfigError, match="inside the evidence"):
            scan(items, case=evidence / "case")
        assert len(list(evidence.iterdir())) == 3
