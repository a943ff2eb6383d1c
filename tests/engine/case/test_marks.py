import json
import shutil
from pathlib import Path

import pytest

from facesieve import Case, ConfigError, Face, Filter, import_marks
from facesieve.cli import main
from support.made_cases import marks_file, photo, write_case
from support.scans import faulty_workers, make_folder, picture, scan, zipped  # noqa: F401


def pair(path):
    record = photo(path)
    record.faces = [Face((x, 0.0, x + 10.5, 10.0), 0.9, []) for x in (0.0, 20.0)]
    return record


A, B, C, D = RECORDS = [pair(name) for name in "abcd"]


def marked(case, state):
    with Case(case) as opened:
        return [record.path.rpartition("/")[2] for record in opened.records(Filter(marked=state))]


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path / "case.db", RECORDS)


def test_one_face_makes_a_file_relevant_and_it_takes_all_to_dismiss_it(case):
    marks = [(A, 1, "relevant"), (A, None, "dismissed"), (B, 0, "dismissed")]
    marks += [(C, 0, "dismissed"), (C, 1, "dismissed"), (D, None, "dismissed")]
    assert import_marks(case, marks_file(case, *marks)).taken == 6
    states = [marked(case, state) for state in ("relevant", "unmarked", "dismissed")]
    assert states == [["a"], ["b"], ["c", "d"]]


def test_the_later_decision_stands_in_whatever_order_files_are_taken(case):
    early = marks_file(case, (A, None, "relevant"), (B, None, "relevant"), name="early")
    late = marks_file(case, (A, None, "unmarked"), at="2029-12-31T23:00:01-01:00")
    results = [import_marks(case, file) for file in (late, early, late)]
    assert [(result.taken, result.already) for result in results] == [(1, 0), (1, 1), (0, 1)]
    assert marked(case, "relevant") == ["b"]


def test_marks_fit_a_copy_of_their_case_and_no_other(case, tmp_path):
    file = marks_file(case, (A, None, "relevant"))
    assert import_marks(shutil.copy(case, tmp_path / "copy.db"), file).taken == 1
    with pytest.raises(ConfigError, match="another case"):
        import_marks(write_case(tmp_path / "other.db", RECORDS, evidence=["/other"]), file)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": 2}, "newer"), ({"format": "x"}, "not a marks"), ({"marks": [{}]}, "not a marks")],
)
def test_what_is_not_a_marks_file_of_today_is_refused(case, change, words):
    with pytest.raises(ConfigError, match=words):
        import_marks(case, marks_file(case, **change))


def test_the_command_takes_what_it_can_and_names_the_rest(case, capsys):
    moved = pair("a")
    moved.faces[0].box = (1.0, 0.0, 10.5, 10.0)
    file = Path(marks_file(case, (moved, 0, "relevant"), (B, 1, "relevant")))
    file.write_text(file.read_text(), "utf-16")
    assert main(["results", case, "--marked", "relevant"]) == 2
    assert main(["marks", case, str(file), "--json"]) == 1
    out, err = capsys.readouterr()
    assert "no record of this face of a" in err
    assert [(row["path"], row["face"], row["current"]) for row in json.loads(out)] == [
        ("b", 1, True)
    ]


@pytest.mark.slow
@pytest.mark.usefixtures("faulty")
def test_after_a_resume_marks_stay_with_their_files(tmp_path):
    members = {"kept": picture(1), "edited": picture(2)}
    evidence = make_folder(tmp_path / "evidence", {"a.zip": zipped(members), "loose": picture(3)})
    case = tmp_path / "case.db"

    def resume():
        assert main(["scan", str(evidence), "--case", str(case), "--workers", "1"]) == 0
        with Case(case) as opened:
            return list(opened.records(Filter(min_faces=1)))

    before = resume()
    import_marks(case, marks_file(case, *((record, 0, "relevant") for record in before[:2])))
    later = marks_file(case, (before[2], 0, "relevant"))
    # Same sizes, so the stand-in finds the same boxes; and a copy takes the first member's key.
    members = {"inserted": picture(1), "kept": picture(1), "edited": picture(4)}
    make_folder(evidence, {"a.zip": zipped(members), "loose": picture(5)})
    resume()
    assert import_marks(case, later).taken == 1
    with Case(case) as opened:
        relevant = opened.records(Filter(marked="relevant"))
        assert {(Path(r.path).name, r.superseded, r.sha256) for r in relevant} == {
            (Path(r.path).name, not r.path.endswith("kept"), r.sha256) for r in before
        }
