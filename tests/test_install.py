"""Installed outside the checkout, facesieve scans. Dependencies are borrowed from this Python."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_scans(route, tmp_path, portrait_file):
    pip = [sys.executable, "-m", "pip", "-q"]
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, source], check=True)
        (source,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    scripts = Path(paths["scripts"])
    install = ["--python", tmp_path / "env", "install", "--no-deps", source]
    subprocess.run([*pip, *install], check=True)
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    home = run(scripts / "python", "-c", "import facesieve.engine as e; print(e.__file__)")
    assert home.startswith(str(tmp_path))
    record = json.loads(run(scripts / "facesieve", "scan", portrait_file, "--jsonl", "-"))
    assert len(record["faces"]) == 1
