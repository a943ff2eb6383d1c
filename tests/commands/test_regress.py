import json
import sys
from xml.etree import ElementTree

import pytest

from facesieve.bench.check_regress import altered_build, regress, slow_build
from facesieve.bench.regress import latency
from facesieve.bench.regress.latency import Latency
from facesieve.cli import main

BLIND = """
from facesieve.engine.search.finder import Finder
Finder.find = lambda self, frame, real=Finder.find: real(self, frame)[:1]
"""


def test_a_baseline_stands_until_another_is_accepted(tmp_path, monkeypatch, capsys):
    def run(seconds, *options, waiting=0.0):
        times = [seconds * (1 + n / 1000) for n in range(12)]
        result = Latency({}, "cpu", 0.9, {"infer": times, "total": times}, [1.0] * 12, waiting)
        monkeypatch.setattr(latency, "measure", lambda *arguments: [result])
        status = main(
            ["regress", "--detector", "haar", "--json", "--history", str(tmp_path), *options]
        )
        return status, json.loads(capsys.readouterr().out)["checks"][0]["name"]

    assert run(1.0, waiting=0.6) == (3, "baseline")
    assert run(1.0) == (0, "baseline")
    assert run(1.05) == (0, "infer")
    assert run(1.2) == run(1.2) == (1, "infer")
    assert run(1.2, waiting=0.6) == (3, "infer")
    assert run(1.2, "--accept") == (0, "baseline")
    assert run(1.2) == (0, "infer")
    assert len(list(tmp_path.rglob("*.json"))) == 8


@pytest.mark.slow
def test_a_build_with_far_slower_inference_fails(tmp_path, models):
    outputs = ["--junit", str(tmp_path / "a.xml"), "--trend", str(tmp_path / "a.html")]
    report = regress(slow_build(tmp_path / "slow", 4), "--against", sys.executable, *outputs)
    assert report["outcome"] == report["infer"]["outcome"] == "failed"
    assert report["f1"]["outcome"] == "passed"
    assert ElementTree.parse(tmp_path / "a.xml").find("testcase[@name='infer']/failure") is not None
    assert "<svg" in (tmp_path / "a.html").read_text()


@pytest.mark.slow
def test_a_build_that_misses_faces_fails(tmp_path, models):
    report = regress(altered_build(tmp_path / "blind", BLIND), "--against", sys.executable)
    assert report["outcome"] == report["f1"]["outcome"] == "failed"
