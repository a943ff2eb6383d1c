import pytest

from facesieve import Case, ConfigError
from facesieve.engine.case.amend import amending
from support.made_cases import write_case


def notes(path):
    with Case(path) as case:
        return list(case.rows("notes", "SELECT * FROM notes"))


def add_note(db, text):
    db.execute("CREATE TABLE IF NOT EXISTS notes (text)")
    db.execute("INSERT INTO notes VALUES (?)", [text])


def test_an_amendment_is_kept_whole_or_not_at_all(tmp_path):
    path = write_case(tmp_path / "case.db")
    with pytest.raises(ZeroDivisionError), amending(path) as db:
        add_note(db, "lost") or 1 / 0
    assert notes(path) == []
    with amending(path) as db:
        add_note(db, "kept")
    assert notes(path) == [("kept",)]
    assert [file.name for file in tmp_path.iterdir()] == ["case.db"]


def test_a_case_has_one_writer_and_is_never_created(tmp_path):
    path = write_case(tmp_path / "case.db")
    with amending(path), pytest.raises(ConfigError, match="is writing"):
        write_case(tmp_path / "case.db")
    with pytest.raises(ConfigError, match="no case file"), amending(tmp_path / "other.db"):
        pass
