"""The adapters under their hosts' own interpreters, against stand-ins for the hosts' objects."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from facesieve import Scanner
from facesieve.cli import main
from support.archives import ENCRYPTED_RAR
from support.examples import example
from support.needs import require
from support.scans import make_folder

pytestmark = pytest.mark.slow
STAND_INS = Path(__file__).parents[1] / "support" / "hosts"
TASKS = b'<tasks><task class="a.ImageThumbTask"/><task class="a.IndexTask"/></tasks>'


@pytest.fixture(scope="module")
def faces(portrait_file):
    with Scanner("mtcnn", workers=1) as scanner:
        [record] = scanner.scan(portrait_file)
    assert len(record.faces) == 1
    return json.loads(record.to_json())["faces"]


@pytest.fixture
def evidence(tmp_path, portrait_file):
    photo = portrait_file.read_bytes()
    files = {"photo.dat": photo, "torn.jpg": photo[:20], "text.jpg": b"text", "empty": b""}
    return make_folder(tmp_path / "evidence", files)


def integrate(host, folder, *options):
    """With the manual's command."""
    _, *words, _ = shlex.split(example("hosts.md", "sh", f"integrate {host}"))
    assert main([*words, str(folder), "--workers", "1", *options]) == 0


def python39():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [os.getenv("FACESIEVE_PYTHON39"), *pyenv.glob("versions/3.9.*/bin/python")]
    python = next(filter(None, [*found, shutil.which("python3.9")]), None)
    require(python, "Python 3.9 (FACESIEVE_PYTHON39)")
    return python


def run_iped(tmp_path, items, *options, before=None):
    root = make_folder(
        tmp_path / "IPED é", {"conf/TaskInstaller.xml": TASKS, "scripts/tasks/a": b""}
    )
    integrate("iped", root, *options)
    if before:
        before(root / "scripts/tasks")
    listed = json.dumps(items, default=str)
    command = [python39(), "-I", "-S", STAND_INS / "iped.py", root / "scripts/tasks", listed]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def test_iped_gets_our_own_attributes(tmp_path, evidence, faces):
    items = [
        {"path": (evidence / "photo.dat").rename(evidence / "foto ç"), "type": "image/jpeg"},
        {"path": evidence / "torn.jpg", "type": "image/jpeg"},
        {"path": evidence / "text.jpg", "type": "image/svg+xml"},
        {"path": evidence / "unreadable", "type": "video/mp4"},
        {"path": evidence / "text.jpg", "type": "text/plain"},
        {"path": evidence / "empty", "type": None},
    ]
    done = run_iped(tmp_path, items)
    assert done.returncode == 0, done.stderr
    told = json.loads(done.stdout)
    photo, torn, drawing, unreadable, text, empty = told["items"]
    assert list(map(json.loads, photo.pop("facesieve:faces"))) == faces
    best = faces[0]["score"]
    assert photo == {"facesieve:status": "ok", "facesieve:count": 1, "facesieve:bestScore": best}
    assert (torn["facesieve:status"], "facesieve:count" in torn) == ("failed", False)
    assert drawing == {"facesieve:status": "not_media"}
    assert "bad sector" in unreadable["facesieve:error"]
    assert text == empty == {}
    assert "model_sha256" in told["log"][0]


def test_taking_over_writes_ipeds_attributes_except_for_previews(tmp_path, evidence, faces):
    item = {"path": evidence / "photo.dat", "type": "image/jpeg"}
    done = run_iped(tmp_path, [item, item | {"view": "a preview"}], "--take-over")
    assert done.returncode == 0, done.stderr
    plain, previewed = json.loads(done.stdout)["items"]
    left, top, right, bottom = map(round, faces[0]["box"])
    assert (plain["face_count"], plain["face_locations"]) == (1, [[top, right, bottom, left]])
    assert "face_count" not in previewed


def test_iped_hears_of_files_appended_to_a_picture(tmp_path, portrait_file):
    path = tmp_path / "two.jpg"
    path.write_bytes(portrait_file.read_bytes() * 2 + ENCRYPTED_RAR)
    done = run_iped(tmp_path, [{"path": path, "type": "image/jpeg"}], "--take-over")
    [item] = json.loads(done.stdout)["items"]
    assert (item["facesieve:status"], item["facesieve:count"]) == ("partial", 2)
    assert "encrypted" in item["facesieve:error"]
    assert "face_locations" not in item


def misconfigure(folder):
    config = json.loads((folder / "facesieve.json").read_text())
    config["command"].append("--threshold=7")
    (folder / "facesieve.json").write_text(json.dumps(config), "utf-8-sig")


def test_iped_is_told_why_the_worker_cannot_start(tmp_path):
    done = run_iped(tmp_path, [], before=misconfigure)
    assert "did not start: facesieve: error: threshold must be" in done.stderr


@pytest.fixture(scope="module")
def autopsy_classes(tmp_path_factory):
    require(shutil.which("jython") and shutil.which("javac"), "jython and javac")
    folder = tmp_path_factory.mktemp("autopsy")
    for section in (STAND_INS / "autopsy_api.txt").read_text().split("\n== ")[1:]:
        name, _, body = section.partition("\n")
        package, _, simple = name.rpartition(".")
        preamble = f"package {package}; import java.io.*; import java.util.*;"
        (folder / f"{simple}.java").write_text(f"{preamble}\n{body}")
    subprocess.run(["javac", "-d", folder, *folder.glob("*.java")], check=True)
    return folder


def run_autopsy(classes, module, evidence, temporary):
    folders = {
        "JYTHONPATH": classes,
        "MODULE": module,
        "EVIDENCE": evidence,
        "TEMPORARY": temporary,
    }
    environment = os.environ | {name: str(path) for name, path in folders.items()}
    command = ["jython", "-B", STAND_INS / "autopsy.py"]
    done = subprocess.run(
        command, env=environment | {"LC_ALL": "C.UTF-8"}, capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return sorted(line.split("\t") for line in done.stdout.decode().splitlines())


def test_autopsy_gets_interesting_items(autopsy_classes, tmp_path, evidence, faces, monkeypatch):
    photo = (evidence / "photo.dat").read_bytes()
    extra = {"large": photo + bytes(17 << 20), "a-slack": photo, "unreadable": photo, "sub/a": b""}
    make_folder(evidence, extra)
    (modules := tmp_path / "José" / "python_modules").mkdir(parents=True)
    (temporary := tmp_path / "José" / "Temp").mkdir()
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path / "José"))
    integrate("autopsy", modules)

    large, small, torn, unreadable = run_autopsy(
        autopsy_classes, modules / "facesieve", evidence, temporary
    )
    summary = f"1 found, best score {faces[0]['score']:.2f}"
    assert large[:3] == ["large", summary, "Faces"]
    assert small[:3] == ["photo.dat", summary, "Faces"]
    assert json.loads(large[3]) == json.loads(small[3]) == faces
    assert torn[:3] == ["torn.jpg", "failed", "Not fully scanned for faces"]
    assert (unreadable[0], unreadable[3]) == ("unreadable", "java.io.IOException: bad sector")
    assert not list(temporary.iterdir())

    misconfigure(modules / "facesieve")
    [[word, message]] = run_autopsy(autopsy_classes, modules / "facesieve", evidence, temporary)
    assert word == "did not start"
    assert "threshold must be" in message
