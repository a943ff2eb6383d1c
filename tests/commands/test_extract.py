import csv
import hashlib
import json
import os
import stat
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

import facesieve
from facesieve import Face, Filter, Record
from facesieve.cli import main
from facesieve.engine.reports import extract as extracting
from support.made_cases import HOSTILE, marks_file, on_disk, write_case
from support.media_files import encode, tracks
from support.scans import make_folder, tarred, zipped

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
PNG = encode(NOISE, "PNG")


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def written(folder):
    return {file.relative_to(folder).as_posix() for file in folder.glob("*/*")}


def test_a_changed_file_is_reported_and_the_others_are_copied(tmp_path, capsys):
    modified = datetime(2020, 1, 2, tzinfo=UTC)
    records = [on_disk(tmp_path / "e" / name, PNG, modified=modified) for name in "abc"]
    records[0].path = HOSTILE
    records.append(Record("notes.txt", "not_media", locator="/notes"))
    (tmp_path / "e/b").write_bytes(b"other")
    case, out = write_case(tmp_path / "case.db", records), tmp_path / "new/out"
    assert main(["extract", case, "--to", str(out), "--workers", "1", "--examiner", "A. N."]) == 1
    said = capsys.readouterr().err
    assert "Not exported: b: the file has changed" in said
    assert "Files exported: 2 of 3\nLeft out, as skipped or not pictures or video: 1" in said
    first, changed, last = manifest(out)
    assert written(out) == {first["name"], "files/0003-c.jpg"}
    assert (changed["name"], changed["sha256"]) == ("", records[1].sha256)
    assert first["path"].startswith("'=")
    copy = out / last["name"]
    assert (copy.read_bytes(), copy.stat().st_mtime) == (PNG, modified.timestamp())
    exact = json.loads((out / "manifest.json").read_bytes())
    assert (exact["heading"]["examiner"], exact["items"][0]["path"]) == ("A. N.", HOSTILE)
    if os.name == "posix":
        assert not any(stat.S_IMODE(p.stat().st_mode) & 0o077 for p in (out, *out.rglob("*")))


@pytest.mark.parametrize(
    ("to", "words"),
    [("e/out", "inside the evidence"), (".", "not empty"), ("case.db", "cannot make")],
)
def test_nothing_is_written_into_evidence_or_among_other_files(tmp_path, capsys, to, words):
    case = write_case(tmp_path / "case.db", [on_disk(tmp_path / "e/a", PNG)], [tmp_path / "e"])
    before = sorted(tmp_path.rglob("*"))
    assert main(["extract", case, "--to", str(tmp_path / to)]) == 2
    assert words in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == before


def test_an_interrupted_export_leaves_only_what_its_manifest_lists(tmp_path, monkeypatch):
    def interrupted(*arguments):
        (tmp_path / "out/files/0001-a.jpg").write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(extracting, "_copy", interrupted)
    case = write_case(tmp_path / "case.db", [on_disk(tmp_path / "e/a", PNG)])
    assert main(["extract", case, "--to", str(tmp_path / "out")]) == 130
    assert written(tmp_path / "out") == set()
    assert [row["problem"] for row in manifest(tmp_path / "out")] == [
        "the export was stopped first"
    ]


@pytest.mark.slow
def test_crops_are_the_chosen_faces_own_pixels_turned_upright(tmp_path):
    boxes = (20, 10, 40, 30), (0, 0, 20, 20), (50, 40, 54, 44), (30, 20, 50, 40)
    still = on_disk(tmp_path / "e/still.png", PNG, *boxes, format="png")
    still.faces[1].rotation = 90
    clip = on_disk(tmp_path / "e/clip", tracks(NOISE * 0, NOISE * 0 + 200), format="matroska")
    # One appearance, whose best frame is the only real one; and another, in no frame at all.
    for x, score, frame, time_s in ((0, 0.9, 0, 61.0), (1, 0.7, 5, 62.0), (40, 0.9, 9, 99.0)):
        clip.faces.append(Face((x, 0.0, x + 20.0, 20.0), score, [], frame, time_s, track=1))
    case, out = write_case(tmp_path / "case.db", [still, clip]), tmp_path / "out"
    facesieve.import_marks(case, marks_file(case, (still, 3, "dismissed")))
    where = Filter(min_face_size=10, marked=("relevant", "unmarked"))
    done = facesieve.extract(case, out, where, crops=True, workers=1)
    plain, turned, moving = (item for item in done.items if item.kind == "crop" and item.name)
    assert np.array_equal(Image.open(out / plain.name), NOISE[6:34, 16:44])
    assert np.array_equal(Image.open(out / turned.name), np.rot90(NOISE[:24, :24]))
    assert np.median(Image.open(out / moving.name)) == pytest.approx(200, abs=5)
    assert (moving.start, moving.end, moving.face) == ("00:01:01", "00:01:02", 0)
    assert [(item.face, item.problem) for item in done.problems] == [
        (2, "frame 9 cannot be decoded again")
    ]
    for item in set(map(str, written(out))):
        digest = hashlib.sha256((out / item).read_bytes()).hexdigest()
        assert (item, digest) in {(each.name, each.exported_sha256) for each in done.items}


@pytest.mark.slow
def test_files_come_from_any_depth_with_the_bytes_that_went_in(tmp_path, portrait_file):
    photo = portrait_file.read_bytes()
    large = photo + bytes(20 << 20)
    inner = zipped({"x.jpg": photo, "../X.JPG": PNG, "notes": b"text"})
    files = {
        "a.tgz": tarred({"in.zip": inner, "large": large}, "gz"),
        "b.zip": zipped({"l": large}),
    }
    evidence, case = make_folder(tmp_path / "e", files), str(tmp_path / "case.db")
    assert main(["scan", str(evidence), "--case", case, "--workers", "1"]) == 0
    for options, contents in (
        ("--crops", [photo, PNG, large, large]),
        ("--status container,not_media --exclude b.zip", [b"text", inner, files["a.tgz"]]),
    ):
        out = tmp_path / options.split()[0]
        assert main(["extract", case, f"--to={out}", *options.split()]) == 0
        assert [file.read_bytes() for file in sorted(out.glob("files/*"))] == contents
    assert len(list(tmp_path.glob("--crops/crops/*"))) == 3


@pytest.mark.slow
def test_a_carved_picture_is_exported_as_one(tmp_path, portrait_file):
    photo, case = portrait_file.read_bytes(), str(tmp_path / "case.db")
    evidence = make_folder(tmp_path / "e", {"pagefile": b"\1" * 5000 + photo + b"\2" * 5000})
    assert main(["scan", str(evidence), "--case", case, "--workers", "1"]) == 0
    (item,) = facesieve.extract(case, tmp_path / "out").items
    assert (item.carved, item.name[-4:]) == (True, ".jpg")
    assert (tmp_path / "out" / item.name).read_bytes() == photo
