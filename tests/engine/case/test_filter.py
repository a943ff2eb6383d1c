import json

import pytest

from facesieve import Case, Filter
from facesieve.cli import main
from support.made_cases import photo, write_case

PATHS = [
    "Exhibit 1/a.jpg",
    "Exhibit 11/a.jpg",
    "E:\\Orle\u0301ans\\b.jpg",
    "x/Lawyer [2].zip",
    "x/Lawyer [2].zip!/c.jpg",
]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    records = [photo(path, 0.9) for path in PATHS]
    records[0].faces[0].box = (0.0, 0.0, 20.0, 80.0)
    records[1].locator = "/mnt/Exhibit 11/a.jpg"
    return write_case(tmp_path_factory.mktemp("case") / "case.db", records)


@pytest.mark.parametrize(
    ("pattern", "gone"),
    [
        ("Exhibit 1", [0]),
        ("./exhibit 1\\", [0]),
        ("*/Exhibit 11/*", [1]),
        ("Exhibit 1*", [0, 1]),
        ("e:/ORLÉANS", [2]),
        ("Lawyer [2].zip", [3, 4]),
        ("*.zip!/c.jpg", [4]),
        ("*.jpg", [0, 1, 2, 4]),
        ("/mnt/Exhibit 11/", [1]),
        ("hibit 1", []),
    ],
)
def test_an_exclusion_takes_whole_names_and_all_inside_them(case, pattern, gone):
    with Case(case) as opened:
        kept = [record.path for record in opened.records(Filter(exclude=pattern))]
    assert kept == [path for number, path in enumerate(PATHS) if number not in gone]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (["--min-face-size", "40"], [0]),
        (["--min-face-size", "41"], []),
        (["--path", "*/orléans/*"], [2]),
        (["--exclude", "x", "--exclude", "Exhibit*"], [2]),
        (["--superseded"], []),
    ],
)
def test_the_commands_options(case, capsys, options, kept):
    assert main(["results", case, *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [json.loads(line)["path"] for line in lines] == [PATHS[number] for number in kept]


def test_an_exclusion_that_fits_nothing_is_pointed_out(case, caplog):
    assert main(["results", case, "--exclude", "Laywer", "--exclude", "x"]) == 0
    assert caplog.messages == ["--exclude Laywer fits no path in the case"]
