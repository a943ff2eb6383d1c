"""Files after a picture's end, and parts of split archives: neither may pass as clean."""

import hashlib

import numpy as np
import pytest

from facesieve import Scanner
from facesieve.engine.containers import appended, refused
from facesieve.engine.containers.opener import Opener
from support.archives import ENCRYPTED_RAR
from support.media_files import encode, heic, video
from support.scans import make_folder, scan, zipped

BLANK = np.full((64, 64, 3), 90, np.uint8)
JPEG, PNG = encode(BLANK, "JPEG"), encode(BLANK, "PNG")


def found(format, data):
    return [data[start:end] for start, end in appended.spans(format, data)]


@pytest.mark.parametrize("format", ["jpeg", "png", "gif", "webp", "bmp"])
def test_each_appended_file_is_cut_out_exactly(format):
    picture = encode(BLANK, format.upper())
    archive = zipped({"a.jpg": JPEG})
    data = picture + JPEG + bytes(99) + PNG + b"maker's data" + archive
    assert found(format, data) == [JPEG, PNG, archive]
    for alone in (picture, picture + bytes(5000), picture + b"slack", picture[:-20], picture[:9]):
        assert found(format, alone) == []


def test_an_mpos_views_are_not_listed_again():
    assert found("jpeg", encode(BLANK, "MPO", more=[BLANK]) + PNG) == [PNG]


def test_a_heic_motion_photo():
    clip = video([BLANK] * 2)
    assert found("heic", heic(BLANK) + (len(clip) + 8).to_bytes(4) + b"mpvd" + clip) == [clip]


def test_faces_after_a_pictures_end_are_found(tmp_path, portrait, portrait_file):
    face, clip = portrait_file.read_bytes(), video([portrait[::2, ::2]] * 2)
    files = {
        "copy.jpg": JPEG + b"MotionPhoto_Data" + clip,
        "hidden.png": PNG + zipped({"face.jpg": face}),
        "large.jpg": JPEG + bytes(17 << 20) + face,
        "motion.jpg": JPEG + b"MotionPhoto_Data" + clip,
    }
    records = scan(make_folder(tmp_path / "evidence", files), workers=1)
    assert [(r.format, r.status, bool(r.faces)) for r in records] == [
        *[("mp4", "ok", True), ("jpeg", "ok", False)],
        *[("jpeg", "ok", True), ("zip", "container", False), ("png", "ok", False)],
        *[("jpeg", "ok", True), ("jpeg", "ok", False)],
        *[("mp4", "ok", True), ("jpeg", "ok", False)],
    ]
    with Opener() as opener:
        for record in records:
            with opener.reopen(record.locator) as stream:
                assert hashlib.sha256(stream.read()).hexdigest() == record.sha256


def test_detect_takes_a_picture_with_an_appended_file(portrait_file):
    with Scanner("mtcnn", workers=1) as scanner:
        assert len(scanner.detect(portrait_file.read_bytes() + PNG)) == 1


def test_a_resumed_case_holds_each_appended_file_once(tmp_path):
    evidence = make_folder(tmp_path / "evidence", {"a.jpg": JPEG + PNG + ENCRYPTED_RAR})
    first, again = (scan(evidence, workers=1, case=tmp_path / "case") for _ in range(2))
    assert [record.status for record in first] == ["ok", "refused", "ok"]
    assert [record.locator for record in again] == [record.locator for record in first]


def test_a_run_of_jpegs_longer_than_a_page(tmp_path):
    (tmp_path / "camera.mjpeg").write_bytes(JPEG * 1200)
    records = scan(tmp_path / "camera.mjpeg", workers=1)
    assert len(records) == len({record.locator for record in records}) == 1200
    assert {record.status for record in records} == {"ok"}


def test_later_parts_of_a_split_archive_are_refused(tmp_path):
    parts = ["a.7z.002", "a.z02", "A.ZIP.003", "a.tar.gz.ab", "a.tar.partab", "a.tgz.part-01"]
    records = scan(make_folder(tmp_path / "evidence", dict.fromkeys(parts, b"middle")), workers=1)
    assert [record.status for record in records] == ["refused"] * len(parts)
    assert "another part is missing" in records[0].error
    for name in (b"disk.002", b"a.tar.sh", b"a.zip.md5", b"story.z5", b"a.zip.001!/notes"):
        assert not refused.is_archive_part(name)
