import json

import numpy as np
import pytest

from facesieve.cli import main
from facesieve.engine.backends.openvino import OpenVinoNetwork
from facesieve.engine.sample_pictures import known_pictures
from facesieve.engine.selftest import backends as selftest
from facesieve.engine.selftest import scan as selftest_scan
from facesieve.engine.selftest.evidence import sample_evidence
from support import disk_images
from support.fake_gpu import fake_gpu  # noqa: F401
from support.needs import require_module


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """On two of the pictures; gives the status, the printed rows and the report."""
    few = {name: known_pictures()[name] for name in ("portrait", "no face")}
    monkeypatch.setattr(selftest, "known_pictures", lambda: few)

    def run(*options, scans=False):
        if not scans:
            monkeypatch.setattr(selftest_scan, "validate_scan", lambda settings: [])
        path = tmp_path / "report.json"
        status = main(["selftest", "--detector=mtcnn", "--json", f"--report={path}", *options])
        if status == 2:
            return status, capsys.readouterr().err, None
        return status, json.loads(capsys.readouterr().out), json.loads(path.read_text())

    return run


@pytest.mark.usefixtures("fake_gpu")
def test_the_report_has_versions_hashes_and_what_could_not_run(run, monkeypatch):
    monkeypatch.setenv("FAKE_GPUS", "")
    status, rows, report = run("--precision=fp32")
    assert (status, report["result"]) == (0, "pass")
    assert [(row["backend"], row["result"], row["faces"]) for row in rows] == [
        ("onnxruntime", "pass", 1),
        ("native", "pass", 1),
        ("openvino", "pass", 1),
        ("tensorrt", "unavailable", None),
    ]
    assert "no CUDA-capable device" in rows[3]["cause"]
    check = report["checks"][1]
    hashes = [check["model_sha256"], *check["graph_sha256"].values()]
    assert {len(value) for value in [*hashes, *report["picture_sha256"].values()]} == {64}
    assert "openvino" in check["versions"]

    status, message, _ = run("--backend=tensorrt")
    assert status == 2
    assert "no CUDA-capable device" in message


def test_a_runtime_that_is_a_little_wrong_fails(run, monkeypatch):
    right = OpenVinoNetwork.run
    monkeypatch.setattr(
        OpenVinoNetwork, "run", lambda *a, **k: {"head0": right(*a, **k)["head0"] + np.float32(0.1)}
    )
    status, rows, report = run("--backend=openvino", "--precision=fp32")
    assert (status, report["result"]) == (1, "fail")
    assert "portrait" in rows[1]["cause"]


def test_the_known_evidence_is_scanned_and_a_wrong_record_fails(run, monkeypatch):
    files, answers = sample_evidence()
    files["video.mp4"] = files["photo.jpg"] + b"."
    monkeypatch.setattr(selftest_scan, "sample_evidence", lambda: (files, answers))
    status, _, report = run("--backend=native", "--precision=int8", scans=True)
    assert (status, report["result"]) == (1, "fail")
    assert [each["path"] for each in report["evidence"] if each["result"] == "fail"] == [
        "video.mp4"
    ]


@pytest.mark.slow
def test_every_file_of_the_known_evidence_passes(run):
    require_module("pytsk3")
    status, _, report = run("--backend=native", scans=True)
    assert (status, [each["result"] for each in report["evidence"]]) == (0, ["pass"] * 8)


def test_the_sleuth_kit_recovers_the_known_deleted_photo(tmp_path):
    files, answers = sample_evidence()
    (tmp_path / "image").write_bytes(files["disk.img"])
    disk_images.run("tsk_recover", tmp_path / "image", tmp_path / "out")
    [deleted] = (answer for answer in answers if answer.deleted)
    assert (tmp_path / "out/holiday/photo.jpg").read_bytes() == deleted.content


def test_another_file_is_not_replaced(run, tmp_path):
    (tmp_path / "report.json").write_text("my notes")
    assert run()[0] == 2
    assert (tmp_path / "report.json").read_text() == "my notes"


@pytest.mark.parametrize(
    ("found", "iou", "change"),
    [
        ([[0, 0, 10, 10, 0.45]], 1, 0.1),  # only just under the threshold
        ([], 0, 0.55),
        ([[0, 0, 10, 10, 0.55], [50, 50, 60, 60, 0.9]], 0, 0.9),
        ([[0, 0, 10, 5, 0.55], [50, 50, 60, 60, 0.3]], 0.5, 0),
    ],
)
def test_faces_are_compared_both_ways(found, iou, change):
    rows = np.array(found, np.float32).reshape(-1, 5)
    outcome = selftest.compare(rows, np.float32([[0, 0, 10, 10, 0.55]]), 0.5)
    assert (outcome.least_iou, outcome.most_score_change) == (iou, change)
