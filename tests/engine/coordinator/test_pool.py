"""Workers are really killed, stalled and starved here."""

import os
import signal
import sys

import psutil
import pytest

from facesieve import RunError, Scanner
from facesieve.engine.coordinator import traversal
from support.scans import (
    alive,
    faulty_workers,  # noqa: F401
    make_folder,
    picture,
    posix_only,
    scan,
    start_command,
    statuses,
    tarred,
    wait_until,
    workers,
    zipped,
)

pytestmark = pytest.mark.usefixtures("faulty")
slow = pytest.mark.slow


@posix_only
@pytest.mark.parametrize(
    ("fault", "cause", "limit"),
    [
        ("SEGFAULT", "crashed", {}),
        ("SPIN", "timed out", {"timeout": 2}),
        pytest.param("SLEEP", "timed out", {"timeout": 2}, marks=slow),
        pytest.param("HOARD", "out of memory", {"max_memory": 0.25}, marks=slow),
    ],
)
def test_a_fault_costs_only_its_own_file(tmp_path, fault, cause, limit):
    files = {f"{n:02}": picture(fault if n in (20, 30) else n) for n in range(40)}
    records = scan(make_folder(tmp_path, {"a.tar.gz": tarred(files, "gz")}), **limit)
    failed = [record for record in records if record.status == "failed"]
    assert list(statuses(failed)) == ["20", "30"]
    assert all(cause in record.error and record.sha256 for record in failed)
    assert sum(len(record.faces) for record in records) == 38
    assert not workers()


@posix_only
@slow
@pytest.mark.parametrize("number", ["SIGKILL", "SIGSTOP"])
def test_a_worker_lost_through_no_fault_costs_nothing(tmp_path, number):
    files = {f"{n:04}": picture(f"SLOW {n}") if n % 100 == 0 else b"%d" % n for n in range(3000)}
    evidence = make_folder(tmp_path, {"a.tar.gz": tarred(files, "gz")})
    records = []
    with Scanner("mtcnn", workers=2, timeout=8) as scanner:
        for record in scanner.scan(evidence):
            if len(records) == 300:
                for worker in workers():
                    worker.send_signal(getattr(signal, number))
            records.append(record)
    assert records == scan(evidence, workers=1)
    assert "failed" not in statuses(records).values()


@slow
def test_a_long_video_is_not_a_hang_and_holds_up_no_other_file(tmp_path, faulty):
    files = {f"a{n:03}": b"" for n in range(500)} | {f"b{n}": picture(f"LONG{n}") for n in range(4)}
    records = scan(make_folder(tmp_path, files), timeout=1.5)
    assert [(record.status, record.frames) for record in records[500:]] == [("ok", 20)] * 4
    assert [face.frame for face in records[-1].faces] == list(range(20))
    assert len(set(faulty.pids("find"))) >= 2


def test_slow_files_in_a_batch_of_quick_ones_are_shared_out(tmp_path, faulty):
    files = {f"{n:04}": b"" for n in range(3000)}
    files |= {f"{n:04}": picture(f"SLOW{n}") for n in range(2600, 2680)}
    records = scan(make_folder(tmp_path, files), workers=2)
    assert [record.status for record in records[2600:2680]] == ["ok"] * 80
    assert (len(faulty.pids("find")), len(set(faulty.pids("find")))) == (80, 2)


@pytest.mark.parametrize(("fault", "cause"), [("import", "no such library"), ("load", "")])
def test_a_worker_that_cannot_start_stops_the_run(monkeypatch, fault, cause):
    monkeypatch.setenv("FAULTY_START", fault)
    with pytest.raises(RunError, match=f"a worker could not start.*{cause}"):
        scan(picture(1), workers=1)


def test_a_missing_interpreter_stops_the_run(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(RunError, match="could not start"):
        scan(b"x")


def test_a_broken_runtime_stops_the_run_instead_of_finding_nothing():
    with pytest.raises(RunError, match="NaN"):
        scan([picture(1), picture("NAN")])


def test_identical_content_is_inferred_once_and_reported_everywhere(tmp_path, faulty):
    files = {f"{n:03}": picture("SLOW" + "x" * (n % 3)) for n in range(90)}
    records = scan(make_folder(tmp_path, files | {"z.zip": zipped(files)}))[:-1]
    assert len(faulty.pids("find")) == 3
    assert len(records) == 180
    assert all(record.faces[0].box[2] == record.size for record in records)


def test_a_file_torn_after_a_frame_is_partial():
    [record] = scan(picture("TORN"))
    assert (record.status, record.error, len(record.faces)) == ("partial", "torn", 1)


@slow
def test_a_tiny_window_changes_nothing(tmp_path, monkeypatch):
    inner = zipped({str(n): picture(n) for n in range(30)})
    outer = tarred({str(n): inner if n % 200 == 0 else b"" for n in range(700)}, "gz")
    evidence = make_folder(tmp_path, {"a": picture("SLOW"), "b": outer, "c": inner, "d": b""})
    expected = scan(evidence, workers=1)
    monkeypatch.setattr(traversal, "WINDOW", 8)
    assert scan(evidence, workers=3) == expected


@slow
def test_work_runs_only_so_far_ahead_of_a_slow_file(monkeypatch):
    monkeypatch.setattr(traversal, "WINDOW", 200)
    numbers = iter(range(10**9))
    with Scanner("mtcnn", workers=2) as scanner:
        next(scanner.scan(b"x" if n else picture("LONG") for n in numbers))
    assert next(numbers) <= 200


def test_a_read_only_installation_keeps_its_kernels_in_the_cache(monkeypatch):
    access = os.access
    monkeypatch.setattr(os, "access", lambda p, mode: "kernels" not in str(p) and access(p, mode))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    with Scanner("mtcnn", workers=1) as scanner:
        scanner.detect(picture(1))
        [worker] = workers()
        assert worker.environ()["NUMBA_CACHE_DIR"].startswith(os.environ["FACESIEVE_CACHE"])


@pytest.mark.parametrize("cores", [1, 64], ids=["inferred inline", "queued"])
def test_faults_are_met_alike_whether_or_not_every_core_has_a_worker(monkeypatch, cores):
    monkeypatch.setattr("facesieve.engine.coordinator.session.usable_cores", lambda: cores)
    items = [picture(text) for text in ("TORN", "SEGFAULT", 1, "LONG")]
    records = scan(items, workers=1)
    assert [r.status for r in records] == ["partial", "failed", "ok", "ok"]
    assert [face.frame for face in records[-1].faces] == list(range(20))
    with pytest.raises(RunError, match="NaN"):
        scan(picture("NAN"), workers=1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's process limits")
def test_one_file_starts_one_confined_worker():
    with Scanner("mtcnn", workers=8) as scanner:
        assert not workers()
        list(scanner.scan(picture(1)))
        [worker] = workers()
        assert worker.rlimit(psutil.RLIMIT_CORE) == (0, 0)
        assert worker.environ()["OMP_NUM_THREADS"] == "1"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can end a frozen worker")
@slow
def test_a_frozen_worker_dies_with_its_parent(tmp_path, faulty):
    with start_command(make_folder(tmp_path, {"a": picture("SPIN")})) as command:
        worker = psutil.Process(wait_until(lambda: faulty.pids("spin"))[0])
        command.kill()
    wait_until(lambda: not alive(worker), 30)
