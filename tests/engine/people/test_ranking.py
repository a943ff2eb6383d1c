import hashlib
import json
from pathlib import Path

import pytest

from facesieve import Case, ConfigError, find
from facesieve.cli import main
from facesieve.engine.case import amend, embeddings
from facesieve.engine.people import ranking


def found(made, **options):
    [only] = find(made.case, made.reference, **options)
    return [(match.path, match.face, round(match.match, 2)) for match in only.matches]


def test_faces_are_ranked_and_doubtful_ones_apart(made, capsys):
    face = made.face
    made.write(
        {"a": [face(0.2), face(0.95)], "b": [face(0.99, side=20)], "c": [face(0.98, nose=25)]}
    )
    assert main(["find", str(made.case), made.reference, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [
        (r["person"], r["path"], r["face"], r["above_threshold"], r["doubt"]) for r in rows
    ] == [
        ("ann", "a", 1, True, None),
        ("ann", "a", 0, False, None),
        ("ann", "b", 0, None, "too small"),
        ("ann", "c", 0, None, "too turned"),
    ]
    assert [row["match"] for row in rows] == pytest.approx([0.95, 0.2, 0.99, 0.98], abs=2e-4)
    with Case(made.case) as case:
        [search] = case.searches()
        assert len(list(case.hits(search))) == search.faces == 4
    photo = Path(made.reference).read_bytes()
    assert search.references[0].sha256 == hashlib.sha256(photo).hexdigest()


def test_a_video_gives_one_match_for_each_appearance(made, capsys):
    cosines = {3600: 0.92, 3601: 0.97, 3602: 0.93, 3603: -0.2, 3604: -0.1}  # a cut to a stranger
    faces = [made.face(c, time_s=time, stranger=c < 0) for time, c in cosines.items()]
    made.write({"v\x1b": faces})
    assert found(made) == [("v\x1b", 1, 0.97), ("v\x1b", 4, -0.1)]
    assert main(["find", str(made.case), made.reference]) == 0
    table = capsys.readouterr().out
    assert "01:00:00-01:00:02" in table
    assert "\x1b" not in table


def test_no_match_at_the_threshold_is_ever_cut(made, monkeypatch):
    monkeypatch.setattr(ranking, "KEPT", 2)
    monkeypatch.setattr(embeddings, "BLOCK", 2)
    cosines = [0.1, 0.91, 0.3, 0.92, 0.2, 0.5, 0.93, 0.4, 0.94]
    made.write({str(cosine): [made.face(cosine)] for cosine in cosines})
    assert [match for *_, match in found(made, top=1)] == [0.94, 0.93, 0.92, 0.91]
    with Case(made.case) as case:
        assert case.searches()[0].floor == 0.9


def test_a_later_scan_s_changes_are_searched_and_superseded_records_are_not(made):
    made.write({"a": [made.face(0.95)], "b": [made.face(0.5)]})
    made.write({"a": [made.face(0.1)], "c": [made.face(0.7)]}, finished=False)
    assert found(made) == [("c", 0, 0.7), ("b", 0, 0.5), ("a", 0, 0.1)]


def test_a_finished_case_is_searched_without_parsing_its_embeddings(made, monkeypatch):
    made.write({"a": [made.face(0.95)]})
    monkeypatch.delattr(embeddings, "face_tables")
    assert found(made) == [("a", 0, 0.95)]


def test_a_case_that_cannot_be_written_answers_and_is_left_alone(made, monkeypatch, caplog):
    before = made.write({"a": [made.face(0.95)]}, finished=False).read_bytes()
    monkeypatch.setattr(amend.os, "access", lambda path, mode: False)
    assert found(made) == [("a", 0, 0.95)]
    assert "not kept" in caplog.text
    assert made.case.read_bytes() == before


def test_a_case_of_format_1_is_searched_and_migrated(made):
    made.write_format_1({"a": [made.face(0.95)]})
    assert found(made) == [("a", 0, 0.95)]
    with Case(made.case, person="ann") as case:
        assert next(case.records()).faces[0].reference == "ann.png"


def test_a_case_without_faces_and_wrong_use(made):
    made.write({"a": []})
    assert found(made) == []
    for references, options in (([], {}), (made.reference, {"top": -1})):
        with pytest.raises(ConfigError):
            find(made.case, references, **options)
