import json

import pytest

from facesieve.cli import main
from support.embedders import darker, saved, small, toy_embedder


@pytest.fixture
def verify(tmp_path, portrait, monkeypatch):
    """Runs the command with the toy embedder, beside two of its people and a list of pairs."""
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    for name, side in (("a", 150), ("b", 140)):
        saved(f"{name}.png", small(portrait, side))
        saved(f"{name}-dark.png", darker(small(portrait, side)))
    rows = "a.png,b.png,same\na.png,b-dark.png,different\nb.png,a-dark.png,different\n"
    (tmp_path / "pairs.csv").write_text(rows * 15)
    models = ["--embedder", toy_embedder(tmp_path), "--backend", "onnxruntime"]
    return lambda *arguments: main(["verify", *arguments, *models])


def test_prints_the_verdict_and_its_grounds(verify, capsys):
    assert verify("a.png", "b-dark.png") == 0
    text = capsys.readouterr().out
    for part in ("no match", "0.9 (a test)", "not measured", "yaw", "not an identification"):
        assert part in text
    assert verify("a.png", "b.png", "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["same"], result["score"] > 0.9, result["a"]["chosen"]) == (True, True, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png", "two photos"),
        ("a.png pairs.csv", "not a picture"),
        ("a.png b.png --plot x.png", "need --study"),
        ("--study pairs.csv --plot a.png", "not facesieve's output"),
        ("--calibrate pairs.csv --false-match-rate 0.001", "takes 3000"),
        ("--calibrate pairs.csv --false-match-rate 5", "between 0 and 1"),
    ],
)
def test_wrong_use(verify, capsys, arguments, message):
    assert verify(*arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_a_calibration_is_kept_and_used(verify, capsys):
    assert verify("--calibrate", "pairs.csv", "--json") == 0
    decision = json.loads(capsys.readouterr().out)
    assert (decision["false_match_rate"], decision["false_non_match_rate"]) == (0, 0)
    assert decision["largest_yaw"] == 20  # no pair is more turned
    assert verify("a.png", "b.png", "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert result["threshold"] == decision["threshold"] != 0.9
    assert "15 pairs of one person and 30 of two" in result["threshold_source"]


@pytest.mark.parametrize(("flags", "with_yaw"), [([], 45), (["--cropped"], 0)])
def test_the_study_has_its_tables_and_plot(verify, capsys, tmp_path, flags, with_yaw):
    assert verify("--study", "pairs.csv", "--json", "--plot", "study.png", *flags) == 0
    study = json.loads(capsys.readouterr().out)
    assert [row["resolution"] for row in study["by_resolution"]] == [14, 28, 42, 84, 112]
    assert study["by_resolution"][-1]["accuracy"] == 100
    assert [row["pairs"] for row in study["by_yaw"]] == [with_yaw, 0, 0, 0, 0]
    assert (tmp_path / "study.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_lfw_from_raw_images(models, data, capsys):
    assert main(["verify", "--study", str(data / "lfw"), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["by_resolution"]
    assert rows[-1]["accuracy"] >= 98 > rows[0]["accuracy"]
