"""Evidence, commands and processes for tests of scanning."""

import io
import json
import os
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from facesieve import Scanner

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


class Faulty:
    """What workers did while they ran support/faulty/sitecustomize.py."""

    def __init__(self, log):
        self.log = log

    def pids(self, event):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [int(line.split()[1]) for line in lines if line.startswith(event)]

    def fix(self):
        Path(f"{self.log}.fixed").touch()


@pytest.fixture(name="faulty")
def faulty_workers(monkeypatch, tmp_path_factory):
    folder = Path(__file__).parent / "faulty"
    log = tmp_path_factory.mktemp("faulty") / "log"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    monkeypatch.setenv("FAULTY_LOG", str(log))
    return Faulty(log)


def picture(text):
    """What sniffs as a JPEG, for the stand-in detector: it finds one face as wide as the file."""
    return b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + str(text).encode()


def make_folder(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6)), content, method)
    return buffer.getvalue()


def tarred(files, compression="", **options):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}", **options) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def scan(items, **options):
    with Scanner("mtcnn", **{"workers": 2} | options) as scanner:
        return list(scanner.scan(items))


def statuses(records):
    """By the last part of each path."""
    return {os.path.basename(record.path): record.status for record in records}


def start_command(*arguments, **options):
    command = [sys.executable, "-m", "facesieve", "scan", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if alive(child) and _is_worker(child)]


def _is_worker(process):
    try:
        return "facesieve.engine.worker" in process.cmdline()
    except psutil.Error:
        return False


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result
