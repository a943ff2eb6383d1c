import csv
import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from facesieve.cli import main
from facesieve.engine.case import Case
from facesieve.export.errors import FacesieveError
from support.scans import (
    alive,
    faulty_workers,  # noqa: F401
    make_folder,
    picture,
    posix_only,
    read_jsonl,
    scan,
    start_command,
    tarred,
    wait_until,
    workers,
    zipped,
)

pytestmark = pytest.mark.usefixtures("faulty")


def run(*arguments):
    return main(["scan", *map(str, arguments)])


@pytest.fixture(autouse=True)
def evidence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_folder(tmp_path / "evidence", {"a.jpg": picture(1), "b.txt": b"text"})


def add_slow_files(evidence, count):
    def some(prefix):
        return {f"{prefix}{n:03}": picture(f"SLOW {prefix}{n}") for n in range(count)}

    archives = {"d.zip": zipped(some("d")), "e.tar.gz": tarred(some("e"), "gz")}
    make_folder(evidence, some("c") | archives)


def committed(path):
    try:
        with Case(path) as case:
            return case.totals().files
    except FacesieveError:
        return 0


def unbroken():
    return [json.loads(record.to_json()) for record in scan("evidence")]


def test_data_goes_to_stdout_and_the_summary_names_the_new_case(capsys):
    assert run("evidence", "--jsonl", "-") == 0
    printed, messages = capsys.readouterr()
    assert [json.loads(line) for line in printed.splitlines()] == unbroken()
    assert "1 face in 1 of 2 files" in messages
    case = messages.rpartition("Case: ")[2].strip()
    assert case.startswith(os.environ["FACESIEVE_HOME"])
    assert committed(case) == 2


@posix_only
def test_outputs_are_private_and_hold_the_whole_case_after_resuming(tmp_path, evidence):
    for added in ({}, {"later.txt": b"more"}):
        make_folder(evidence, added)
        assert run("evidence", "--case", "case", "--jsonl", "out.jsonl", "--csv", "out.csv") == 0
    assert read_jsonl(tmp_path / "out.jsonl") == unbroken()
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [row["status"] for row in rows] == ["ok", "not_media", "not_media"]
    assert {os.stat(name).st_mode & 0o777 for name in ("case", "out.jsonl", "out.csv")} == {0o600}


def test_the_summary_names_the_commonest_causes_and_the_next_command(tmp_path, capsys):
    files = {f"{n}.luks": b"LUKS\xba\xbe%d" % n for n in range(2)} | {"z": b"Salted__"}
    assert main(["scan", str(make_folder(tmp_path / "e", files)), "--case", "my case"]) == 0
    lines = capsys.readouterr().err.splitlines()
    causes = lines[lines.index("The commonest reasons why a file was not scanned:") + 1 :]
    assert ("2 a volume encrypted with LUKS" in causes[0], causes[1][:3]) == (True, "  1")
    assert lines[-2].replace('"', "'") == "Next: facesieve coverage 'my case'"


def test_a_listed_file_that_is_missing_gets_a_record(tmp_path):
    (tmp_path / "list").write_text("evidence/b.txt\nevidence/gone\n")
    assert run("--files-from", "list", "--jsonl", "out") == 0
    assert [record["status"] for record in read_jsonl(tmp_path / "out")] == ["not_media", "failed"]


@posix_only
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name a PATH"),
        ("evidnce", "no file or folder"),
        ("evidence --workers 0", "workers must be"),
        ("evidence --fps 0", "fps must be"),
        ("evidence --case evidence/case", "inside the evidence"),
        ("evidence --jsonl shortcut/out", "inside the evidence"),
        ("shortcut --csv evidence/out", "inside the evidence"),
        ("evidence/b.txt --csv evidence/b.txt", "inside the evidence"),
        ("evidence --jsonl notes", "not facesieve's"),
        ("evidence --csv notes", "not facesieve's"),
        ("evidence --case notes", "not facesieve's"),
        ("evidence --case -", "must be a file"),
        ("evidence --case out --jsonl ./out", "different file"),
        ("evidence --csv - --jsonl -", "different file"),
        ("evidence --jsonl nowhere/out", "no folder"),
    ],
)
def test_wrong_use_is_refused_before_any_work(tmp_path, capsys, arguments, cause):
    (tmp_path / "notes").write_text('{"path":"mine"}\n')
    (tmp_path / "shortcut").symlink_to("evidence")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert run(*arguments.split()) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("variable", ["FACESIEVE_HOME", "FACESIEVE_CACHE"])
def test_our_own_folders_inside_the_evidence_are_refused(evidence, monkeypatch, capsys, variable):
    monkeypatch.setenv(variable, str(evidence / "ours"))
    assert run("evidence") == 2
    assert "inside the evidence" in capsys.readouterr().err
    assert not (evidence / "ours").exists()


@pytest.mark.parametrize("variable", ["FACESIEVE_HOME", "FACESIEVE_CACHE"])
def test_a_folder_that_cannot_be_made_is_named(evidence, tmp_path, monkeypatch, capsys, variable):
    (tmp_path / "file").touch()
    monkeypatch.setenv(variable, str(tmp_path / "file" / "ours"))
    assert run("evidence") == 2
    assert f"set {variable}" in capsys.readouterr().err


def test_an_output_may_not_replace_the_cases_log(evidence, capsys):
    assert run("evidence", "--case", "case", "--jsonl", "case-wal") == 2
    assert "different file" in capsys.readouterr().err


@pytest.mark.parametrize(
    "stop",
    [
        "SIGKILL",
        pytest.param("SIGINT", marks=[pytest.mark.slow, posix_only]),
        pytest.param("SIGTERM", marks=[pytest.mark.slow, posix_only]),
    ],
)
def test_a_stopped_scan_leaves_no_process_and_resumes(tmp_path, evidence, faulty, stop):
    add_slow_files(evidence, 20)
    make_folder(evidence, {"z": picture("UNTIL-RELEASED")})
    arguments = ["evidence", "--case", "case", "--jsonl", "out", "--workers", "2"]
    with start_command(*arguments) as command:
        wait_until(lambda: committed("case"))
        children = workers(command.pid)
        command.kill() if stop == "SIGKILL" else command.send_signal(getattr(signal, stop))
        messages = command.communicate()[1]
    if stop != "SIGKILL":
        assert (command.returncode, "To resume" in messages) == (130, True)
        assert "Traceback" not in messages
    assert children
    wait_until(lambda: not any(map(alive, children)), 30)
    faulty.fix()
    assert run(*arguments) == 0
    assert read_jsonl(tmp_path / "out") == unbroken()


@posix_only
@pytest.mark.slow
def test_being_killed_again_and_again_loses_and_doubles_nothing(tmp_path, evidence):
    add_slow_files(evidence, 100)
    arguments = ["evidence", "--case", "case", "--jsonl", "out", "--csv", "out.csv"]
    for delay in (0, 0.002, 0.01, 0.1, 0.4, 0.7, 0.9, 1.1, 1.3):
        (tmp_path / "case-lock").unlink(missing_ok=True)
        with start_command(*arguments) as command:
            wait_until(lambda: os.path.exists("case-lock") or command.poll() is not None)
            time.sleep(delay)
            command.kill()
    assert run(*arguments) == 0
    assert read_jsonl(tmp_path / "out") == unbroken()


@posix_only
@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_it_resumes(tmp_path, evidence):
    import resource

    make_folder(evidence, {"many.zip": zipped({str(n): b"%d" % n for n in range(2000)})})
    scan([])  # so that the model is exported while there is room

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    with start_command("evidence", "--case", "case", preexec_fn=fill_up) as command:
        messages = command.communicate()[1]
    assert (command.returncode, "Traceback" in messages) == (1, False)
    assert "To resume" in messages
    assert run("evidence", "--case", "case", "--jsonl", "out") == 0
    assert read_jsonl(tmp_path / "out") == unbroken()


@pytest.mark.slow
def test_the_bar_shows_the_total_and_the_time_left(evidence, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    add_slow_files(evidence, 15)
    assert run("evidence", "--workers", "1") == 0
    assert re.search(r"/49 \[\d\d:\d\d<\d\d:\d\d", capsys.readouterr().err)


def test_the_coordinator_imports_nothing_heavy():
    scan([])
    program = (
        "import sys; from facesieve.cli import main; main(['scan', 'evidence']);"
        "print({'numpy', 'numba', 'openvino', 'onnxruntime', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
