import hashlib

import psutil
import pytest

from facesieve import Case, Record, RunError
from facesieve.engine import locator
from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.revisit import pool
from support.made_cases import write_case
from support.scans import make_folder, scan, tarred, zipped


def record_of(path):
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    size = path.stat().st_size
    return Record(path.name, "ok", size=size, sha256=digest, locator=locator.escape(str(path)))


def loose(folder, **files):
    make_folder(folder, files)
    return [record_of(folder / name) for name in files]


@pytest.fixture
def visit(tmp_path):
    def run(records, log=str(tmp_path / "log"), **options):
        with Case(write_case(tmp_path / "case.db", [])) as case:
            job = "support.echo_job"
            visits = pool.revisit(case, records, job, log, tuple[bytes, int], **options)
            return sorted(visits, key=lambda visit: visit.number)

    run.count = lambda event: (tmp_path / "log").read_text().count(event)
    yield run
    assert not [
        child for child in psutil.Process().children() if "echo_job" in str(child.cmdline())
    ]


def test_identical_files_are_done_once_and_a_changed_one_gives_way_to_its_twin(tmp_path, visit):
    records = loose(tmp_path, a=b"1", b=b"1", c=b"2", d=b"2", e=b"3")
    (tmp_path / "c").write_bytes(b"other")
    (tmp_path / "e").unlink()
    records += [Record("cut", "partial", locator="/cut"), Record("x", "ok", locator="<bytes>")]
    visits = visit(records, workers=1)
    assert [v.answer and v.answer[0] for v in visits] == [b"1", b"1", None, b"2", None, None, None]
    assert [v.record for v in visits] == records
    for number, words in {2: "has changed", 4: "No such|cannot find", 5: "no hash"}.items():
        assert any(each in visits[number].error for each in words.split("|"))
    assert visit.count("work") == 2


@pytest.mark.slow
@pytest.mark.parametrize("fate", [b"SEGFAULT", b"SLEEP"])
def test_a_crash_or_a_hang_costs_one_file(tmp_path, visit, monkeypatch, fate):
    monkeypatch.setattr(pool, "SILENCE_S", 3)
    visits = visit(loose(tmp_path, a=b"1", b=fate, c=b"2"), workers=1)
    assert [v.error for v in visits] == [None, pool.CRASHED, None]


@pytest.mark.slow
def test_the_runs_own_errors_stop_it(tmp_path, visit):
    with pytest.raises(RunError, match="disk is full"):
        visit(loose(tmp_path, a=b"SLEEP", b=b"FULL"), workers=2)
    with pytest.raises(RunError, match="no log"):
        visit(loose(tmp_path, a=b"1"), log="")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pack", "unpacked"), [(lambda files: tarred(files, "gz"), 1), (zipped, 0)]
)
def test_an_archive_is_read_once_and_feeds_every_child(tmp_path, visit, pack, unpacked):
    deep = zipped({f"{n}.zip": zipped({"leaf": b"leaf%d" % n}) for n in range(6)})
    files = {"deep.zip": deep} | {f"{n}": b"SLOW%d" % n for n in range(60)}
    records = scan(make_folder(tmp_path / "evidence", {"archive": pack(files)}), workers=1)
    visits = visit(records, workers=2)
    assert [hashlib.sha256(v.answer[0]).hexdigest() for v in visits] == [r.sha256 for r in records]
    assert len({v.answer[1] for v in visits}) == 2
    assert visit.count("unpack") == unpacked


@pytest.mark.slow
def test_long_work_is_no_hang_and_a_large_file_must_not_change_during_it(
    tmp_path, visit, monkeypatch
):
    monkeypatch.setattr(pool, "SILENCE_S", 3)
    records = loose(tmp_path, a=b"LONG", b=b"GROW" + bytes(SMALL_BYTES))
    long, grown = visit(records, workers=1)
    assert (long.error, grown.error) == (None, "the file has changed since it was scanned")
