import base64
import csv
import json
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from facesieve import Face, Scanner, import_marks
from facesieve.cli import main
from facesieve.export.card import load_card
from facesieve.export.terminal import printable
from support.made_cases import (
    HOSTILE,
    RECORDS,
    keep_leads,
    marks_file,
    on_disk,
    photo,
    write_case,
)
from support.media_files import encode, only_frame, tracks

BOX = (10, 10, 30, 30)


class Report:
    """A report's data, as its script reads it."""

    def __init__(self, case, *options):
        assert main(["report", case, "--workers", "1", *options]) == 0
        self.text = Path(case).with_suffix(".html").read_text("utf-8")
        (self.summary,) = self._blocks('class="summary"')
        self.files, self.problems = (self._rows(kind, "File") for kind in ("files", "problems"))
        self.contents = self._rows("contents", "Content")
        self.paths = [file["path"] for file in self.files]

    def tiles(self, number):
        return [self._named(row, "Tile") for row in self.contents[number]["tiles"]]

    def named(self, number, suffix=""):
        """A content's picture or, with no suffix, why it has none."""
        return next(iter(self._blocks(f'id="{self.contents[number]["id"]}{suffix}"')), None)

    def grey(self, number, suffix):
        return np.median(only_frame(base64.b64decode(self.named(number, suffix))).pixels)

    def _blocks(self, attribute):
        return [json.loads(text) for text in re.findall(f"{attribute}>(.*?)</script>", self.text)]

    def _rows(self, name, kind):
        return [self._named(row, kind) for rows in self._blocks(f'class="{name}"') for row in rows]

    def _named(self, row, kind):
        return dict(zip(self.summary["fields"][kind], row, strict=True))


def grey(path, level, **fields):
    png = encode(np.full((48, 64, 3), level, np.uint8), "PNG")
    return on_disk(path, png, BOX, format="png", **fields)


def test_by_default_there_are_no_pictures_and_names_stay_data(tmp_path):
    report = Report(write_case(tmp_path / "case.db", [*RECORDS, grey(tmp_path / "a", 9)]))
    assert report.paths == [printable(record.path) for record in RECORDS] + ["a"]
    assert printable(HOSTILE) in report.paths
    assert "<img" not in report.text
    assert "/9j/" not in report.text
    assert os.name != "posix" or not (tmp_path / "case.html").stat().st_mode & 0o077


def test_thumbnails_are_only_of_what_was_scanned(tmp_path):
    levels = {"weak": 0, "changed": 50, "gone": 100, "gone-copy": 150, "copy": 150}
    records = [grey(tmp_path / name, level) for name, level in levels.items()]
    records[0].faces[0].score = 0.1
    (tmp_path / "changed").write_bytes(b"other")
    for name in ("gone", "gone-copy"):
        (tmp_path / name).unlink()
    case = write_case(tmp_path / "case.db", records)
    report = Report(case, "--thumbnails", "--max-thumbnails", "3")
    assert [file["content"] for file in report.files] == [0, 1, 2, 3, 3]
    assert report.summary["pictured"] == [1, 2, 3]
    assert [report.named(number, "-0") for number in range(3)] == [None] * 3
    assert "has changed" in report.named(1)
    assert re.search("cannot read|read error", report.named(2))
    assert (report.named(3), report.grey(3, "-0")) == (None, pytest.approx(150, abs=3))


@pytest.mark.parametrize(
    "options", ["--min-score 0.85", "--with-faces", "--status ok", "--type png", "--exclude c"]
)
def test_no_filter_hides_what_was_not_scanned(tmp_path, options):
    report = Report(write_case(tmp_path / "case.db"), *options.split())
    assert "c/bad.jpg" not in report.paths
    assert [file["path"] for file in report.problems] == ["c/bad.jpg"]
    assert "c/link" in json.dumps(report.summary["statement"])
    assert len(report.summary["heading"]["selection"]) == 1


def test_a_video_has_a_tile_for_each_appearance_and_for_each_frame_that_a_lead_names(tmp_path):
    video = photo("v", format="mp4")
    video.faces = [
        Face(BOX, s, [], t, float(t)) for t, s in ((0, 0.7), (1, 0.9), (2, 0.8), (9, 0.8))
    ]
    case = write_case(tmp_path / "case.db", [video], match=())
    keep_leads(case, {"Ann": [(1, 2, 0.0, 2.0, 0.7, "ann.jpg", None)]}, [[(1, 3, 9.0, 9.0)]])
    fields = "number", "main", "start", "end", "group", "matches"
    assert [[tile[field] for field in fields] for tile in Report(case).tiles(0)] == [
        [1, True, 0, 2, None, []],
        [2, False, 0, 2, None, [[0, 0.7, "ann.jpg", None]]],
        [3, True, 9, 9, 1, []],
    ]


def test_each_search_keeps_its_own_scores_and_one_persons_report_names_no_other(tmp_path):
    case = write_case(tmp_path / "case.db", [photo("a", 0.9, match=0.1)])
    hits = {name: [(1, 0, None, None, 0.7, f"{name}.jpg", None)] for name in ("Ann", "Bartholomew")}
    keep_leads(case, hits)
    assert Report(case).tiles(0)[0]["matches"][2] == [2, 0.1, "reference.jpg", None]
    report = Report(case, "--person", "Ann")
    assert report.tiles(0)[0]["matches"] == [[0, 0.7, "Ann.jpg", None]]
    assert "Bartholomew" not in report.text


def test_an_earlier_scans_match_gets_todays_threshold_and_its_doubt(tmp_path):
    record, card = photo("a", 0.9, match=0.9), load_card("mobilefacenet-112")
    record.faces[0].landmarks = [(10, 15), (20, 15), (15, 22), (11, 30), (19, 30)]
    case = write_case(tmp_path / "case.db", [record])
    with closing(sqlite3.connect(case)) as db, db:
        named = "json_set(value, '$.embedder', ?)"
        db.execute(f"UPDATE manifest SET value = {named} WHERE key = 'settings'", [card.name])
        matching = json.dumps({"embedder_sha256": card.weights[0].sha256})
        db.execute("INSERT INTO manifest VALUES ('matching', ?)", [matching])
    report = Report(case)
    assert report.summary["searches"][0]["threshold"] == card.decision.threshold
    assert report.tiles(0)[0]["matches"] == [[0, 0.9, "reference.jpg", "too small"]]


@pytest.mark.slow
def test_a_report_of_what_is_relevant_holds_nothing_of_the_rest(tmp_path):
    kept, other = grey(tmp_path / "kept", 50), grey(tmp_path / "private", 200)
    kept.faces.append(Face((40.0, 10.0, 60.0, 30.0), 0.9, []))
    case = write_case(tmp_path / "case.db", [kept, other])
    import_marks(case, marks_file(case, (kept, 1, "relevant"), (other, None, "dismissed")))
    report = Report(case, "--marked", "relevant", "--thumbnails")
    assert [tile["number"] for tile in report.tiles(0)] == [1]
    assert report.text.count('"/9j/') == 2
    assert "private" not in report.text
    assert other.sha256 not in report.text


@pytest.mark.slow
def test_a_folder_of_pictures_replaces_only_an_earlier_one(tmp_path):
    case = write_case(tmp_path / "case.db", [grey(tmp_path / "a", 50)])
    folder = tmp_path / "case-pictures"
    folder.mkdir()
    (folder / f"{'0' * 24}-0").touch()
    (folder / "notes").touch()
    assert main(["report", case, "--picture-folder"]) == 2
    (folder / "notes").unlink()
    report = Report(case, "--picture-folder")
    id = report.contents[0]["id"]
    assert sorted(os.listdir(folder)) == [f"{id}-0", f"{id}-0-0"]
    assert "/9j/" not in report.text


def clip(path, *levels):
    """A record with a face in the last of some grey tracks."""
    video = tracks(*(np.full((48, 64, 3), level, np.uint8) for level in levels))
    record = on_disk(path, video, BOX, format="matroska")
    record.faces[0].track = len(levels) - 1
    return record


def test_a_face_is_pictured_from_its_own_track_or_not_at_all(tmp_path):
    records = [
        clip(tmp_path / "new", 0, 200),
        clip(tmp_path / "old-one", 200),
        clip(tmp_path / "old-two", 0, 200),
        photo("cut.jpg", 0.9, sha256=None),
    ]
    case = write_case(tmp_path / "case.db", records)
    with closing(sqlite3.connect(case)) as db, db:
        as_before = "json_remove(record, '$.faces[0].track')"
        db.execute(f"UPDATE records SET record = {as_before} WHERE path LIKE 'old%'")
    report = Report(case, "--thumbnails")
    assert [report.grey(0, "-1-0"), report.grey(1, "-0-0")] == pytest.approx([200, 200], abs=5)
    assert "which video track" in report.named(2)
    assert "no hash" in report.named(3)
    assert [report.tiles(number)[0]["track"] for number in range(3)] == [1, None, None]

    for name in ("a.csv", "a.jsonld"):
        assert main(["results", case, "-o", str(tmp_path / name)]) == 0
    rows = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row["track"] for row in rows] == ["1", "", "", "0"]
    nodes = json.loads((tmp_path / "a.jsonld").read_bytes())["@graph"]
    faces = [node for node in nodes if "facesieve:score" in node]
    assert [face.get("facesieve:track") for face in faces] == [1, None, None, 0]


@pytest.mark.slow
def test_a_scan_says_which_track_shows_a_face(tmp_path, portrait):
    (tmp_path / "clip").write_bytes(tracks(np.zeros_like(portrait), portrait))
    with Scanner("mtcnn", workers=1) as scanner:
        (record,) = scanner.scan(tmp_path / "clip")
    assert [(face.track, face.frame) for face in record.faces] == [(1, 0)]
