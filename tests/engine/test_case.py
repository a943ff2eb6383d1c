import hashlib
import os
import sqlite3
from contextlib import closing

import pytest

from facesieve import ConfigError, Scanner
from facesieve.engine.case import Case, Filter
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
    *kept, added = scan(evidence, case=path)
    assert kept == first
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


@pytest.mark.parametrize("other", [{"threshold": 0.123}, {"max_side": 320}, {"fps": 2}])
def test_other_settings_are_refused(path, other):
    scan([], case=path)
    with pytest.raises(ConfigError, match=f"was made with {next(iter(other))} "):
        scan([], case=path, **other)


def test_a_second_writer_is_refused_but_a_reader_is_not(evidence, path):
    with Scanner("mtcnn", case=path) as scanner:
        records = scanner.scan(evidence)
        next(records)
        with pytest.raises(ConfigError, match="another scan is writing"):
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
