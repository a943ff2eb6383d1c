import json
import shutil

import pytest
from PIL import Image

from facesieve.cli import main

UFDD = (
    "rain/a.jpg\n1\n0 0 40 40 0 0 0 0 0\nsnow/a.jpg\n1\n0 0 99 99 0 0 0 0 0\ndistractor/c.jpg\n0\n"
)
HIT = {"box": [0, 0, 40, 40], "score": 0.8}


def table(capsys, *arguments):
    assert main(["eval", *map(str, arguments), "--json"]) == 0
    return {row["subset"]: row for row in json.loads(capsys.readouterr().out)}


def with_results(folder, *lines):
    (folder / "UFDD_val_bbx_gt.txt").write_text(UFDD)
    text = "".join(json.dumps({"path": path, "faces": faces}) + "\n" for path, faces in lines)
    (folder / "found.jsonl").write_text(text)
    return [str(folder), "--results", str(folder / "found.jsonl")]


def test_a_detector_is_scored_and_its_curve_drawn(tmp_path, portrait_file, capsys):
    (folder := tmp_path / "set").mkdir()
    shutil.copy(portrait_file, folder / "a.jpg")
    (folder / "my_bbx_gt.txt").write_text("a.jpg\n2\n172 115 178 220\n0 500 60 60\n")
    options = ["--detector", "mtcnn", "--resize", "25", "--backend", "onnxruntime"]
    row = table(capsys, folder, *options, "--plot", tmp_path / "curve.png")["all"]
    assert (row["faces"], row["ap"], row["precision"], row["recall"]) == (2, 50, 1, 0.5)
    assert Image.open(tmp_path / "curve.png").format == "PNG"


@pytest.mark.parametrize("name", ["curve.png", "curve.SVG", "curve.pdf"])
def test_a_plot_replaces_only_a_plot_and_stays_out_of_the_data(tmp_path, capsys, name):
    (folder := tmp_path / "set").mkdir()
    command = ["eval", *with_results(folder, ("rain/a.jpg", [HIT])), "--plot"]
    assert [main([*command, str(tmp_path / name)]) for _ in range(2)] == [0, 0]
    (tmp_path / name).write_bytes(b"someone's work")
    assert main([*command, str(tmp_path / name)]) == 2
    assert (tmp_path / name).read_bytes() == b"someone's work"
    assert main([*command, str(folder / name)]) == 2
    assert "inside the evidence" in capsys.readouterr().err


def test_another_tools_results_are_scored_by_ufdd_condition(tmp_path, capsys, caplog):
    arguments = with_results(
        tmp_path,
        ("C:\\UFDD\\Rain\\a.JPG", [HIT]),
        ("c.jpg", [HIT | {"score": 0.9}]),
        ("notes.txt", []),
    )
    rows = table(capsys, *arguments, "--by-size", "--intervals")
    assert {name: row["ap"] for name, row in rows.items() if row["ap"] is not None} == {
        "all": 25,
        "without distractors": 50,
        "rain": 100,
        "snow": 0,
    }
    assert rows["distractor"]["false_alarms"] == 1
    assert (rows["32-63 px"]["recall"], rows["64-127 px"]["recall"]) == (1, 0)
    assert rows["without distractors"]["recall_95"] == [0, 1]
    assert "1 of 3 images have no line" in caplog.text


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([("a.jpg", [])], [], "could be any of 2 images"),
        ([("c.jpg", []), ("x/distractor/c.jpg", [])], [], "line 2: a second line"),
        ([("c.jpg", [{"box": [50, 50, 10, 10]}])], [], "not a width and a height"),
        ([("c.jpg", [{"bbox": [1, 2, 3, 4]}])], [], "missing required field `box`"),
        ([("other.jpg", [])], [], "no path in"),
        ([("c.jpg", [])], ["--detector", "haar"], "only --threshold applies"),
        ([("c.jpg", [])], ["--plot", "curve.jpg"], "must end in .png"),
    ],
)
def test_wrong_use_exits_with_2(tmp_path, capsys, lines, options, message):
    assert main(["eval", *with_results(tmp_path, *lines), *options]) == 2
    assert message in capsys.readouterr().err
