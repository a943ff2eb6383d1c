"""profile, fit, estimate and plan."""

import hashlib
import json
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from facesieve.bench import run_profile
from facesieve.bench.timing import scenes
from facesieve.bench.timing.survey import survey
from facesieve.bench.timing.workloads import write_copies
from facesieve.cli import main
from facesieve.commands import _forecasting
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from facesieve.profiles.machine import Machine, this_machine
from facesieve.profiles.predictors import Profiled
from facesieve.profiles.profile import save_profile, stored_profiles
from support.embedders import toy_embedder
from support.made_profiles import made_profile


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path / "home"))


@pytest.fixture
def evidence(tmp_path):
    photo = scenes.write_photos(tmp_path, [(1024, 768)])[0].path
    write_copies(tmp_path / "the evidence", [photo], 10)
    return str(tmp_path / "the evidence")


@pytest.fixture
def ask(capsys):
    def run(*words, status=0):
        capsys.readouterr()
        assert main([*map(str, words), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


def test_other_hardware_is_answered_from_its_table_until_it_has_a_profile(evidence, ask):
    save_profile(made_profile(Machine("AMD EPYC", 2, 8, "Linux")))
    answer = ask("estimate", evidence, "--target", "xeon-e5", "--resize", "50")
    assert (answer["source"], answer["files"], answer["f1"]) == ("published", 10, 0.883)
    assert answer["seconds"] == pytest.approx(10 * 2.258)
    assert "the paper's software, not ours" in answer["basis"]

    save_profile(made_profile())
    answer = ask("estimate", evidence, "--target", "xeon-e5")
    assert (answer["source"], answer["detector"]) == ("profile", "yunet")
    assert answer["seconds_low"] < answer["seconds"] < answer["seconds_high"] < 10


def test_a_plan_from_a_published_table_offers_no_command(evidence, ask):
    plan = ask("plan", evidence, "--target", "gtx-1060", "--min-f1", "0.85")
    assert (plan["choice"]["detector"], plan["choice"]["resize"]) == ("dsfd", 50)
    assert plan["command"] is None


def test_a_detector_that_cannot_run_is_left_out_of_a_plan(evidence, ask, monkeypatch, caplog):
    def prepare(settings):
        if settings.detector == "dsfd-light":
            raise ConfigError("it needs PyTorch")

    def predict(self, wanted):
        assert {settings.detector for settings in wanted} == {"yunet"}
        return other.predict(wanted)

    headers = partial(survey, [evidence], Settings(detector="haar"), 1.0, timed=False)
    other = Profiled([made_profile()], headers, None)
    monkeypatch.setattr(_forecasting, "installed_detectors", lambda: ["yunet", "dsfd-light"])
    monkeypatch.setattr(_forecasting, "prepare", prepare)
    monkeypatch.setattr(_forecasting._Local, "predict", predict)
    monkeypatch.setattr(_forecasting._Local, "description", "here", raising=False)
    assert ask("plan", evidence, "--deadline", "1h")["left_out"] == {
        "dsfd-light": "it needs PyTorch"
    }
    assert "dsfd-light is left out of the plan: it needs PyTorch" in caplog.text
    assert main(["plan", evidence, "--deadline", "1h", "--detector", "dsfd-light"]) == 2


def test_a_plan_says_when_none_fits(evidence, capsys):
    assert main(["plan", evidence, "--target", "i5-3450", "--deadline", "0.1s"]) == 1
    assert "None fits" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plan .", "--deadline, --min-f1"),
        ("plan . --min-f1 85", "from 0 to 1"),
        ("estimate no-such-folder", "no file or folder"),
        ("estimate . --target xeon", "the targets:"),
        ("profile --target rtx2060", "did you mean rtx-2060"),
        ("profile --resize 0", "resize must be"),
        ("fit", "no profile was measured"),
        ("regress --against no-such-python", "neither a Python"),
    ],
)
def test_wrong_use_names_the_cause(words, cause, capsys):
    assert main(words.split()) == 2
    assert cause in capsys.readouterr().err


def test_measured_and_published_figures_are_shown_apart(ask, caplog, tmp_path):
    path = save_profile(made_profile(Machine("AMD EPYC", 2, 8, "Linux"), labelled=True))
    shown = ask("profile", "--show", path, "--target", "xeon-e5", "--plot", tmp_path / "a.svg")
    assert shown["is_target_hardware"] is False
    assert "not on Intel Xeon" in caplog.text
    gains = {(r["size"], r["measure"]): r["yunet"] for r in shown["measured"]["improvement"]}
    assert gains["25% vs. 100%", "F1"] == pytest.approx(100 * (0.7 / 0.85 - 1))
    assert 50 < gains["25% vs. 100%", "speed"] < 94
    assert shown["published"]["trade_off"][2]["dsfd"] == 9.585
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_fit_writes_plain_data_and_replaces_nothing_else(ask, tmp_path):
    path = save_profile(made_profile(this_machine(), labelled=True))
    report = ask("fit", "--output", tmp_path / "models.json")
    assert (len(report["time"]), len(report["f1"])) == (6, 4)
    assert len(json.loads((tmp_path / "models.json").read_text())["time"]) == 5
    assert main(["fit", "--output", str(path)]) == 2


@pytest.mark.slow
def test_a_new_machine_calibrates_once_and_its_plan_runs(evidence, ask, models, capsys):
    answer = ask("estimate", evidence, "--case", "unused.sqlite")
    assert (answer["source"], answer["files"]) == ("measured", 10)
    assert answer["seconds_low"] < answer["seconds"] < answer["seconds_high"]
    plan = ask("plan", evidence, "--detector", "yunet", "--min-f1", "0.7")
    assert [profile.data for profile in stored_profiles()] == ["calibration"]
    assert 0.7 <= plan["choice"]["f1"] < answer["f1"]
    assert main([*shlex.split(plan["command"])[1:], "--jsonl", "-"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 10


@pytest.mark.slow
def test_the_script_profiles_a_data_set_and_keeps_no_trace_of_its_files(data, models, ask):
    options = "--target xeon-e5 --detector yunet --resize 100 50 25 --max-side 320 --limit 12"
    command = [sys.executable, run_profile.__file__, *options.split(), "--seconds", "600"]
    command += ["--json", "--repeats", "1", "--dataset", str(data / "wider-few")]
    report = json.loads(subprocess.check_output(command))
    [profile], text = stored_profiles(), Path(report["profile"]).read_text()
    assert profile.machine == this_machine()
    assert [run.size_label for run in profile.runs] == ["100%", "50%", "25%", "320 px"]
    for run in profile.runs:
        assert (len(run.rows), run.settings.precision) == (12, "fp32")
        assert 0 < run.p50 <= run.p95 <= run.p99
        assert run.images_per_s > 0
        assert 0.4 < run.scores.f1 <= 1
    for path in (data / "wider-few").rglob("*.jpg"):
        assert path.stem not in text
        assert hashlib.sha256(path.read_bytes()).hexdigest() not in text
    assert Path(report["plot"]).read_bytes().startswith(b"\x89PNG")
    assert ask("fit")["time"][-1]["model"] == "Header"


@pytest.mark.slow
def test_an_estimate_allows_for_matching(ask, portrait_file, tmp_path, monkeypatch, caplog):
    surveys = []
    monkeypatch.setattr(
        _forecasting, "survey", lambda *a, **k: surveys.append(survey(*a, **k)) or surveys[-1]
    )
    matching = ["--match", portrait_file, "--embedder", toy_embedder(tmp_path)]
    ask("estimate", portrait_file, "--detector", "mtcnn", *matching)
    assert surveys[0].sample[0].embed_s > 0
    assert surveys[0].embedding_startup_s > 0
    assert "does not allow" not in caplog.text
