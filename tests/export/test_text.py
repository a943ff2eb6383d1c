import pytest

from facesieve.export.errors import ConfigError
from facesieve.export.text import read_table, read_yaml

ROWS = [{"file_name": "é, a.jpg", "group": "x"}, {"file_name": "b.jpg", "group": ""}]


@pytest.mark.parametrize(
    "content",
    [
        'file_name,group\n"é, a.jpg",x\nb.jpg,\n'.encode(),
        "\ufeffFile Name;GROUP\r\né, a.jpg;x\r\n;\r\nb.jpg\r\n".encode(),
        "Labels, January\n\nfile-name\tgroup\né, a.jpg\t x\nb.jpg\t\n".encode("utf-16"),
        "file_name|group\ré, a.jpg|x\rfile_name|group\rb.jpg|".encode(),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    assert read_table(tmp_path / "t.csv", ["file_name", "group"]) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a,b\n", "no header row"), (b"group,Group\n", "more than one"), (b"group\n\xe9", "UTF-8")],
)
def test_an_unclear_table_names_the_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ConfigError, match=message):
        read_table(tmp_path / "t.csv", ["group"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        ("a: 2024-13-01", "month"),
        ("a: [1", "line 1"),
        ("a: x", "Expected `int`"),
        ("a: 1\na: 2", "twice"),
        ("[" * 9999, ""),
    ],
)
def test_bad_yaml_names_the_file_and_cause(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(ConfigError, match=f"(?s)bad.yaml.*{message}"):
        read_yaml(tmp_path / "bad.yaml", dict[str, int])


def test_yaml_pasted_with_no_break_spaces(tmp_path):
    (tmp_path / "a.yaml").write_text("device:\xa0Ryzen\xa09\n", "utf-8")
    assert read_yaml(tmp_path / "a.yaml", dict[str, str]) == {"device": "Ryzen 9"}


def test_choices_take_any_letter_case(tmp_path):
    (tmp_path / "card.yaml").write_text("channels: BGR\nfile: A.onnx")
    card = read_yaml(tmp_path / "card.yaml", dict[str, str], ["channels"])
    assert card == {"channels": "bgr", "file": "A.onnx"}
