import numpy as np
import pytest

from facesieve.engine.recipe import prepare
from facesieve.engine.recognition.references import with_references
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from support.embedders import darker, saved, small, toy_embedder
from support.made_people import QUICK


@pytest.fixture
def read(tmp_path):
    def references(*names):
        paths = [str(tmp_path / name) for name in names]
        asked = Settings(match=paths, embedder=toy_embedder(tmp_path), **QUICK)
        found = with_references(prepare(asked)).matching.references
        return [(face.person, face.name, face.number) for face in found]

    return references


@pytest.fixture
def face(portrait):
    return small(portrait, 100)


def test_a_face_is_chosen_after_a_hash_sign(read, face, tmp_path):
    saved(tmp_path / "two.png", np.hstack([darker(face), face]))
    assert read("two.png#1") == [("two#1", "two#1.png", 1)]
    with pytest.raises(ConfigError, match=r"shows 2 faces.*two\.png#0"):
        read("two.png#2")


def test_a_folder_is_one_person_whose_lone_photos_choose_in_the_others(
    read, face, tmp_path, caplog
):
    (folder := tmp_path / "Ann B.").mkdir()
    saved(folder / "1.png", np.hstack([darker(face), face]))
    saved(folder / "2.png", face)
    saved(folder / "3.png", np.zeros_like(face))
    (folder / "notes.txt").write_text("words")
    assert read("Ann B.") == [("Ann B.", "Ann B./2.png", None), ("Ann B.", "Ann B./1.png", 1)]
    assert "3.png" in caplog.text
    assert "notes.txt" in caplog.text


def test_namesakes_stay_apart(read, face, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        saved(tmp_path / name / "1.png", face)
    assert len({person for person, *_ in read("a/1.png", "b/1.png")}) == 2


def test_a_folder_without_photos_is_refused(read, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(ConfigError, match="holds no photo"):
        read("empty")
