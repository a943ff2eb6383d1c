import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesieve.engine.reports.csv_file import COLUMNS, write_csv
from facesieve.export.terminal import printable
from support.made_cases import RECORDS, photo


def rows_of(records):
    file = io.StringIO(newline="")
    write_csv(records, file)
    header, *rows = csv.reader(io.StringIO(file.getvalue(), newline=""))
    assert tuple(header) == COLUMNS
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_a_row_for_each_face_and_each_file_with_none():
    first, second, none, _, bad, _ = rows_of(RECORDS)
    wanted = ("path", "faces", "face", "x2", "score", "match", "frame", "time_s")
    assert [second[name] for name in wanted] == [
        "b/two.jpg",
        "2",
        "1",
        "30.5",
        "0.8",
        "0.6",
        "0",
        "",
    ]
    assert first["modified"] == "2020-01-02T00:00:00+00:00"
    assert (none["faces"], none["score"], none["sha256"]) == ("0", "", "c" * 64)
    assert (bad["status"], bad["error"], bad["size"]) == ("failed", "damaged <b>JPEG</b>", "")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\uff1d1"])
def test_a_formula_stays_text(name):
    assert rows_of([photo(name)])[0]["path"] == "'" + name


@given(st.text() | st.text(',;"\r\n\t\\a'))
def test_any_name_stays_in_its_cell(name):
    (row,) = rows_of([photo("a" + name)])
    assert row["path"] == printable("a" + name)


def test_printable():
    assert printable("été 写真\u3000.jpg") == "été 写真\u3000.jpg"
    assert printable("a\x1b[2J\r\n\x9b\u202e\udce9") == r"a\x1b[2J\r\n\x9b\u202e\udce9"
