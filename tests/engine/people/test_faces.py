"""Embedding a case's faces from its files, which takes worker processes."""

import numpy as np
import pytest

from facesieve import Case, ConfigError, RunError, Scanner, find
from support.embedders import darker, saved, small, toy_embedder
from support.made_people import QUICK
from support.media_files import encode, video
from support.scans import make_folder, zipped

pytestmark = pytest.mark.slow


@pytest.fixture
def evidence(tmp_path, portrait):
    face = small(portrait)
    large = np.zeros((1500, 2000, 3), np.uint8)
    large[700:900, 300:500] = face
    files = {
        "large.jpg": encode(large, "JPEG"),
        "pages.zip": zipped({"p.tiff": encode(darker(large), "TIFF", more=[large[::, ::-1]])}),
        "film.mp4": video([large[600:1400, :1400]] * 3, rate=1),
    }
    make_folder(tmp_path / "evidence", files)
    return tmp_path / "evidence"


@pytest.fixture
def ann(tmp_path, portrait):
    return saved(tmp_path / "ann.png", small(portrait))


def scanned(evidence, **options):
    with Scanner(**QUICK | options, workers=1) as scanner:
        return [record for record in scanner.scan(evidence) if record.faces]


def test_a_matching_scan_finds_a_plain_scan_s_faces_and_find_agrees(evidence, ann, tmp_path):
    case, embedder = tmp_path / "case.db", toy_embedder(tmp_path)
    plain, matched = scanned(evidence, case=case), scanned(evidence, match=ann, embedder=embedder)
    seen = [[[(f.box, f.score, f.landmarks) for f in r.faces] for r in s] for s in (plain, matched)]
    assert seen[0] == seen[1]
    assert [len(record.faces) for record in plain] == [3, 1, 2]

    [ranking] = find(case, ann, embedder=embedder, workers=1)
    by_path = {record.path: record.faces for record in matched}
    for match in ranking.matches:
        face = by_path[match.path][match.face]
        assert (face.reference, face.match) == ("ann.png", pytest.approx(match.match, abs=0.005))
    assert sorted(str(match.end_s) for match in ranking.matches) == ["2.0", *["None"] * 3]
    assert b'"embedding"' not in case.read_bytes()


def test_files_that_have_changed_or_gone_are_reported(evidence, ann, tmp_path, caplog):
    case, embedder = tmp_path / "case.db", toy_embedder(tmp_path)
    scanned(evidence, case=case)
    with open(evidence / "large.jpg", "ab") as file:
        file.write(b"more")
    [ranking] = find(case, ann, embedder=embedder, workers=1)
    assert list(ranking.search.unread.values()) == ["the file has changed since it was scanned"]
    assert "large.jpg" in caplog.text
    evidence.rename(tmp_path / "unplugged")
    with pytest.raises(RunError, match="could be read again"):
        find(case, ann, embedder=embedder, workers=1)
    with Case(case) as opened:
        assert opened.searches() == [ranking.search]


def test_stored_embeddings_need_no_reference_and_then_no_evidence(evidence, ann, tmp_path):
    case = tmp_path / "case.db"
    records = scanned(evidence, case=case, embedder=toy_embedder(tmp_path), store_embeddings=True)
    assert (len(records[0].faces[0].embedding), records[0].faces[0].match) == (192, None)
    evidence.rename(tmp_path / "unplugged")
    assert find(case, ann)[0].search.faces == 6


def test_a_case_without_landmarks_is_refused(ann, tmp_path):
    scanned(ann, case=tmp_path / "case.db", detector="haar")
    with pytest.raises(ConfigError, match="no landmarks"):
        find(tmp_path / "case.db", ann, embedder=toy_embedder(tmp_path))
