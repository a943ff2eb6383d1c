"""Installing and scanning with no network, an empty home folder and `CI` unset."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.examples import example
from support.needs import require
from support.offline import addresses, island, traced
from support.scans import make_folder

ROOT = Path(__file__).parents[1]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def offline(tmp_path):
    """Runs a command in the test's folder. Gives its output and the addresses that it tried."""
    (tmp_path / "home").mkdir()
    bare = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"  # pip would run any rustc
    environment = {"PATH": bare, "HOME": str(tmp_path / "home"), "PIP_COMPILE": "false"}
    with island() as inside:

        def run(*command):
            words = [*inside, *traced(tmp_path / "connections"), *command]
            done = subprocess.run(words, env=environment, cwd=tmp_path, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
            return done.stdout.decode(), addresses(tmp_path / "connections")

        yield run


def others_files(home):
    files = (path.relative_to(home) for path in home.rglob("*") if path.is_file())
    return [path for path in files if "facesieve" not in path.parts]


def test_the_trace_sees_what_a_child_process_tries(offline):
    attempt = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    assert offline("sh", "-c", f'python -c "{attempt}"; true')[1] == {("127.0.0.1", 9)}


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["native", "openvino", "onnxruntime"])
def test_no_runtime_reports_its_use(offline, backend, portrait_file, tmp_path):
    printed, tried = offline(
        "facesieve", "scan", portrait_file, "--backend", backend, "--jsonl", "-"
    )
    assert len(json.loads(printed)["faces"]) == 1
    assert not tried
    assert not others_files(tmp_path / "home")  # each would keep an identifier there


@pytest.mark.slow
def test_the_manuals_installation(offline, models, portrait_file, tmp_path):
    """Only collecting the wheels uses the package index."""
    left_out = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests", "*venv")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=left_out)
    collect = example("installing.md", "sh", "pip wheel")
    subprocess.run(["sh", "-ec", collect], cwd=source, env=os.environ | {"PATH": PATH}, check=True)
    carry = (source / "carry").rename(tmp_path / "carry")
    shutil.rmtree(source)

    (carry / "models").mkdir()  # `fetch` then checks the file, and has nothing to download
    shutil.copy(models / "yunet_n_dynamic.onnx", carry / "models")
    assert not offline("sh", "-ec", example("installing.md", "sh", "models fetch"))[1]

    make_folder(tmp_path / "evidence", {"a.jpg": portrait_file.read_bytes()})
    _, tried = offline("sh", "-ec", example("installing.md", "sh", "--no-index"))
    assert not tried
    assert len(json.loads((tmp_path / "records.jsonl").read_bytes())["faces"]) == 1
    assert not others_files(tmp_path / "home")

    (tmp_path / "python_modules").mkdir()
    written, _ = offline("lab/bin/facesieve", "integrate", "autopsy", "python_modules")
    assert "facesieve_ingest.py" in written


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["x86_64-pc-windows-msvc", "x86_64-manylinux_2_28"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
def test_every_locked_library_has_a_wheel(python, platform, tmp_path):
    """Resolves them against the package index, with no source packages."""
    require(uv := shutil.which("uv", path=PATH), "uv")
    target = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    done = subprocess.run(
        [uv, "pip", "compile", ROOT / "requirements-lock.txt", *target, "--system-certs"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert ("\ncolorama==" in done.stdout) == ("windows" in platform)
