import hashlib
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from facesieve.cli import main
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import Recipe, prepare
from facesieve.engine.recognition.matching import open_finder
from facesieve.engine.recognition.references import with_references
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from support.embedders import darker, saved, small, toy_embedder
from support.made_people import QUICK


@pytest.fixture
def face(portrait):
    return small(portrait)


@pytest.fixture
def matching(tmp_path):
    def recipe(*photos, **settings):
        paths = [saved(tmp_path / f"{n}.png", photo) for n, photo in enumerate(photos)]
        asked = Settings(match=paths, embedder=toy_embedder(tmp_path), **QUICK, **settings)
        return with_references(prepare(asked))

    return recipe


def finder_for(recipe):
    return open_finder(recipe, recipe.backend())


def find(recipe, pixels):
    frame = Frame(np.ascontiguousarray(pixels), pixels.shape[1], pixels.shape[0])
    return sorted(finder_for(recipe).find(frame), key=lambda face: face.box)


def test_each_face_gets_its_best_score(matching, face):
    two = np.hstack([face, darker(face)])
    first, second = find(matching(face), two)
    assert first.match > 0.9 > second.match
    assert b"embedding" not in msgspec.json.encode(first)
    assert min(found.match for found in find(matching(face, darker(face)), two)) > 0.9


def test_embeddings_are_stored_on_request(matching, face):
    (found,) = find(matching(face, store_embeddings=True), np.rot90(face, 2))
    assert (found.rotation, found.match > 0.9) == (180, True)
    assert np.linalg.norm(found.embedding) == pytest.approx(1, abs=1e-3)


def test_a_face_is_embedded_from_a_finer_picture_than_it_is_found_in(matching, face):
    def again(scale_needed):
        return Frame(darker(face), 200, 200)

    recipe = matching(face, darker(face))
    coarse = Frame(np.ascontiguousarray(face[::2, ::2]), 200, 200)
    assert finder_for(recipe).find(coarse)[0].reference == "0.png"
    coarse.again = again
    assert finder_for(recipe).find(coarse)[0].reference == "1.png"
    assert finder_for(recipe).scale_needed(3200, 2400) == Finder(recipe).scale_needed(3200, 2400)


def test_the_recipe_travels_and_names_its_references(matching, face):
    recipe = matching(face)
    assert msgspec.json.decode(msgspec.json.encode(recipe), type=Recipe) == recipe
    assert with_references(prepare(recipe.settings)) == recipe
    digest = hashlib.sha256(Path(recipe.settings.match[0]).read_bytes()).hexdigest()
    assert recipe.matching.manifest()["match_sha256"] == [digest]


def test_a_reference_must_show_one_face(matching, face):
    for photo, count in ((np.zeros_like(face), 0), (np.hstack([face, face]), 2)):
        with pytest.raises(ConfigError, match=f"shows {count} faces"):
            matching(photo)


def test_an_embedder_needs_something_to_do():
    with pytest.raises(ConfigError, match="needs reference photos"):
        Settings(embedder="sface")


@pytest.mark.slow
def test_a_scan_ranks_the_person_first_and_will_not_resume_for_another(
    models, data, tmp_path, capsys
):
    people = sorted((data / "lfw" / "images").iterdir())
    person = next(folder for folder in people if len(list(folder.iterdir())) == 2)
    others = [folder for folder in people if folder != person][:6]
    reference, lines = tmp_path / "reference.jpg", tmp_path / "out.jsonl"
    reference.write_bytes(min(person.iterdir()).read_bytes())
    arguments = ["scan", max(person.iterdir()), *others, "--case", tmp_path / "c.db"]
    arguments += ["--workers", 1, "--embedder", "sface", "--match", reference]

    assert main([*map(str, arguments), "--jsonl", str(lines)]) == 0
    records = [json.loads(line) for line in lines.read_text().splitlines()]
    best = [max(face["match"] for face in record["faces"]) for record in records]
    assert best[0] > 0.45 > max(best[1:])
    assert b'"embedding"' not in (tmp_path / "c.db").read_bytes()

    reference.write_bytes(max(person.iterdir()).read_bytes())
    assert main(list(map(str, arguments))) == 2
    assert "match" in capsys.readouterr().err
