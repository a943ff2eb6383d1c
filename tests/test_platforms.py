"""The oldest Python, the newest, and Windows's under Wine give the same records.

This Python makes the evidence, with Linux's tools. .ci/run installs the other two.
"""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from support import disk_images
from support.media_files import encode, heic, video
from support.needs import require
from support.scans import make_folder, zipped

pytestmark = pytest.mark.slow

LONG = "/".join(["a long name " * 7 + "of a folder"] * 3)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory, portrait, portrait_file):
    work, photo = tmp_path_factory.mktemp("work"), portrait_file.read_bytes()
    small = portrait[::2, ::2]
    png = encode(small, "PNG")
    film = video([np.zeros_like(small), small, np.roll(small, 30, 1)], rate=1)
    large = encode(np.pad(portrait, ((0, 1800), (0, 1900), (0, 0))), "BMP")
    assert len(large) > 16 << 20
    on_card = {"kept.jpg": photo, "gone.png": png, "film.mp4": film}
    card = disk_images.fat(work / "card.dd", on_card, deleted=["gone.png"])
    laptop = disk_images.ntfs(work / "laptop.dd", {"photo.jpg": photo})
    files = {
        "photo.jpg": photo,
        "фото 100% #1.png": png,
        "photo.heic": heic(small),
        "large.bmp": large,
        "film.mp4": film,
        "notes.txt": b"text",
        "photos.zip": zipped({"DCIM/photo.jpg": photo}),
        "card.dd": card.read_bytes(),
        f"{LONG}/photo.jpg": photo,
    }
    folder = make_folder(work / "evidence", files)
    disk_images.ewf(laptop, folder / LONG / "laptop", segment_bytes=2 << 20)
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))  # the systems round fractions of a second differently
    return folder


def scanned(python, evidence, place):
    """Each record by its path, with Linux's separators and no drive."""
    command = [python, "-m", "facesieve", "scan", evidence.name, "--detector", "yunet"]
    command += ["--case", place / "case", "--jsonl", "-"]
    environment = os.environ | {"FACESIEVE_CACHE": str(place)}
    done = subprocess.run(
        command, cwd=evidence.parent, env=environment, input=b"", capture_output=True, timeout=600
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    assert not [each for each in records if each["status"] in ("partial", "refused", "failed")]
    for record in records:
        for field in ("path", "locator"):
            record[field] = re.sub("^Z:", "", record[field]).replace("\\", "/")
        if "!" not in record["path"]:
            record["created"] = None  # Linux does not tell
    return {record["path"].removeprefix("evidence/"): record for record in records}


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize("variable", ["FACESIEVE_NEWEST_PYTHON", "FACESIEVE_WINDOWS_PYTHON"])
def test_photos_video_and_disk_images_give_the_same_records(variable, evidence, tmp_path_factory):
    require(python := os.environ.get(variable), f"another Python ({variable})")
    ours = scanned(sys.executable, evidence, tmp_path_factory.mktemp("ours"))
    faces = [len(record["faces"]) for record in ours.values() if record["status"] == "ok"]
    assert sorted(faces) == [1] * 9 + [2] * 2  # the photos, and the two copies of the film

    theirs = scanned(python, evidence, tmp_path_factory.mktemp("theirs"))
    assert list(theirs) == list(ours)
    for path, record in ours.items():
        assert theirs[path] == record
