import argparse
import json
import sys

import pytest

from facesieve.cli import main
from facesieve.commands import worker
from facesieve.commands._scanning import scanner_keywords
from support.scans import make_folder

TASKS = """<?xml version="1.0"?>
<tasks>
    <!-- é <task script="FacesieveTask.py"></task> -->
    <task class="iped.engine.task.ImageThumbTask"></task>
    {}<task script="FaceRecognitionTask.py"></task>
</tasks>
"""


def iped(folder, xml):
    return make_folder(folder, {"conf/TaskInstaller.xml": xml, "scripts/tasks/other.py": b""})


def integrate(*arguments):
    return main(["integrate", *map(str, arguments), "--detector", "mtcnn"])


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_iped_lists_the_task_once_and_keeps_the_rest(tmp_path, encoding, newline):
    before, after = (
        TASKS.format(added).replace("\n", newline).encode(encoding)
        for added in ("", '<task script="FacesieveTask.py"></task>\n    ')
    )
    iped(tmp_path, before)
    assert integrate("iped", tmp_path) == integrate("iped", tmp_path) == 0
    assert (tmp_path / "conf/TaskInstaller.xml").read_bytes() == after
    assert (tmp_path / "conf/TaskInstaller.xml.before-facesieve").read_bytes() == before
    assert (tmp_path / "scripts/tasks/FacesieveTask.py").exists()


def test_profiles_with_their_own_list_get_the_task(tmp_path):
    ours = '<task script="FacesieveTask.py"></task>\n    '
    lists = {"triage": TASKS, "own": '<tasks>{}<task class="a.IndexTask"/></tasks>'}
    paths = {f"profiles/{name}/conf/TaskInstaller.xml": xml for name, xml in lists.items()}
    make_folder(tmp_path, {path: xml.format("").encode() for path, xml in paths.items()})
    assert integrate("iped", iped(tmp_path, TASKS.format(ours).encode())) == 0
    for path, xml in paths.items():
        assert (tmp_path / path).read_bytes() == xml.format(ours).encode()


@pytest.mark.parametrize(
    ("xml", "arguments", "cause"),
    [
        (b"<tasks>", ["iped"], "not valid XML"),
        (b"<tasks/>", ["iped"], "ImageThumbTask"),
        (TASKS.encode(), ["iped", "--threshold=7"], "threshold"),
        (TASKS.encode(), ["autopsy"], "python_modules"),
        (TASKS.encode(), ["autopsy", "--take-over"], "only for IPED"),
    ],
)
def test_wrong_use_writes_nothing(tmp_path, capsys, xml, arguments, cause):
    before = sorted(iped(tmp_path, xml).rglob("*"))
    assert integrate(*arguments, tmp_path) == 2
    assert cause in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == before


def test_the_worker_gets_the_options_wherever_the_host_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(make_folder(tmp_path, {"python_modules/a": b"", "known.txt": b"0" * 32}))
    monkeypatch.setenv("FACESIEVE_MODELS", "weights")
    options = ["--threshold", 0, "--thorough", "--option", "min_size=40"]
    assert integrate("autopsy", ".", *options, "--skip-hashes", "known.txt") == 0

    config = json.loads((tmp_path / "python_modules/facesieve/facesieve.json").read_text())
    assert config["command"][:5] == [sys.executable, "-P", "-m", "facesieve", "worker"]
    assert config["environment"]["FACESIEVE_MODELS"] == str(tmp_path / "weights")
    worker.add_arguments(parser := argparse.ArgumentParser())
    keywords = scanner_keywords(parser.parse_args(config["command"][5:]))
    wanted = {"detector": "mtcnn", "threshold": 0, "thorough": True, "options": {"min_size": "40"}}
    wanted |= {"skip_hashes": [str(tmp_path / "known.txt")], "carve": False}
    assert keywords | wanted == keywords
