import json
import sqlite3
from contextlib import closing

import pytest

from facesieve.cli import main
from facesieve.engine.case import Case
from support.made_cases import add_groups, add_search, photo, write_case


@pytest.fixture
def path(tmp_path):
    records = [photo("a", 0.9, 0.8), photo("b", 0.9), photo("c", 0.9, match=0.65, sha256="f" * 64)]
    path = write_case(tmp_path / "c.db", records, match=())
    add_search(path, "ann", (1, 0, 0.2), (1, 1, 0.6), (2, 0, 0.9, "too small"), (3, 0, 0.1))
    add_search(path, "bob", (1, 0, 0.7), floor=0.3)
    add_groups(path, [(3, 0), (1, 1), (2, 0)], [(1, 0)])
    return path


def results(capsys, *arguments):
    assert main(["results", *arguments]) == 0
    records = map(json.loads, capsys.readouterr().out.splitlines())
    return [(r["path"], [(f["match"], f.get("reference")) for f in r["faces"]]) for r in records]


def test_doubtful_hits_rank_apart(path):
    with Case(path) as case:
        ranked = [(hit.path, hit.face, hit.doubt) for hit in case.hits(case.searches()[0])]
    assert ranked == [("a", 1, None), ("a", 0, None), ("c", 0, None), ("b", 0, "too small")]


def test_records_show_each_face_s_best_match(path, capsys):
    assert results(capsys, path, "--sort", "match") == [
        ("b", [(0.9, "ann.jpg")]),
        ("a", [(0.7, "bob.jpg"), (0.6, "ann.jpg")]),
        ("c", [(0.65, None)]),
    ]
    assert [name for name, _ in results(capsys, path, "--min-match", "0.7")] == ["a", "b"]


def test_a_table_names_the_reference_as_text_and_the_doubt(path, capsys):
    add_search(path, "=cy", (2, 0, 0.95, "too turned"))
    assert main(["results", path, "--person", "=cy", "--format", "csv"]) == 0
    assert capsys.readouterr().out.endswith(",'=cy.jpg,too turned\r\n")


def test_one_person_s_matches_stand_alone(path, capsys):
    assert results(capsys, path, "--person", "bob") == [("a", [(0.7, "bob.jpg"), (None, None)])]
    lowest = results(capsys, path, "--person", "ann", "--min-match", "0")
    assert lowest[2] == ("c", [(0.1, "ann.jpg")])


@pytest.mark.parametrize(
    ("option", "said"), [("--min-match=0.2", "0.3 or more"), ("--person=cy", "for ann, bob")]
)
def test_what_was_not_kept_is_refused(path, capsys, option, said):
    assert main(["results", path, option]) == 2
    assert said in capsys.readouterr().err


def test_a_search_replaces_only_its_repeat_and_says_when_it_is_old(path, capsys, caplog):
    add_search(path, "ann", (2, 0, 0.8), last_record=2)
    with Case(path) as case:
        assert [search.person for search in case.searches()] == ["bob", "ann"]
    assert results(capsys, path, "--person", "ann") == [("b", [(0.8, "ann.jpg")])]
    assert "after the search for ann" in caplog.text


def test_copies_count_once_and_superseded_records_not_at_all(path):
    with Case(path) as case:
        first = next(case.groups())
    assert (first.files, first.distinct_files) == (["c", "a", "b"], 2)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE records SET superseded = 1 WHERE path = 'a'")
    with Case(path) as case:
        assert [group.files for group in case.groups()] == [["c", "b"]]
        assert [hit.path for hit in case.hits(case.searches()[0])] == ["c", "b"]
