import numpy as np
import pytest
from msgspec.structs import replace

import facesieve
from facesieve import ConfigError, RunError, Verifier
from facesieve.export.card import Decision
from facesieve.export.decisions import find_decision, save_decision
from support.embedders import darker, small, toy_embedder

QUICK = {"detector": "mtcnn", "backend": "onnxruntime", "precision": "fp32"}


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    with Verifier(toy_embedder(tmp_path_factory.mktemp("toy")), **QUICK) as verifier:
        yield verifier


@pytest.fixture(scope="module")
def face(portrait):
    return small(portrait)


def test_gives_a_verdict_with_its_grounds(verifier, face):
    same, other = verifier.verify(face, face), verifier.verify(face, darker(face))
    assert (same.same, same.score, same.reason) == (True, 1, None)
    assert (other.same, other.threshold, other.false_match_rate) == (False, 0.9, None)
    assert 70 < same.a.size < 130
    assert abs(same.a.yaw) < 20


def test_a_turned_photo_matches_its_upright_copy(verifier, face):
    assert verifier.verify(face, np.rot90(face)).same


def test_no_face_gives_a_reason(verifier, face):
    result = verifier.verify(face, np.zeros_like(face))
    assert (result.same, result.score, result.reason) == (None, None, "no face was found in B")


def test_one_of_several_faces_must_be_chosen(verifier, face):
    two = np.hstack([darker(face), face])
    assert "A shows several faces (2)" in verifier.verify(two, face).reason
    assert [verifier.verify(two, face, face_a=n).same for n in (0, 1)] == [False, True]
    assert "no face 2" in verifier.verify(two, face, face_a=2).reason
    with pytest.raises(ConfigError, match="largest"):
        verifier.verify(two, face, face_a="left")


def test_the_largest_or_the_central_face_can_be_chosen(verifier, face, portrait):
    scene = np.zeros((200, 500, 3), np.uint8)
    scene[:, :200], scene[40:160, 200:320] = face, small(portrait, 120)
    result = verifier.verify(scene, scene, face_a="largest", face_b="central")
    assert (result.a.chosen, result.b.chosen) == (0, 1)


def test_a_small_face_gets_a_score_but_no_verdict(verifier, face, portrait):
    result = verifier.verify(face, small(portrait, 64))
    assert (result.same, result.score > 0.5) == (None, True)
    assert "B is too small" in result.reason


def test_a_turned_face_gets_no_verdict(verifier, face, monkeypatch):
    yaw = abs(verifier.verify(face, face).a.yaw)
    monkeypatch.setattr(verifier, "decision", replace(verifier.decision, largest_yaw=yaw - 0.1))
    result = verifier.verify(face, face)
    assert result.same is None
    assert "A is too turned" in result.reason


def test_scores_only_until_calibrated(tmp_path, face, monkeypatch):
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path))
    card = toy_embedder(tmp_path, card="")
    with Verifier(card, **QUICK) as verifier:
        result, model = verifier.verify(face, face), verifier.embedder.model
    assert (result.same, result.score, result.threshold) == (None, 1, None)
    assert "--calibrate" in result.reason

    path = save_decision(model.card, model.sha256, Decision(0.5, "mine", 0.01))
    result = facesieve.verify(face, face, embedder=card, **QUICK)
    assert (result.same, result.false_match_rate) == (True, 0.01)
    assert find_decision(model.card, "0" * 64) is None  # other weights
    path.write_text("{")
    with pytest.raises(ConfigError, match="does not hold a threshold"):
        find_decision(model.card, model.sha256)


@pytest.mark.parametrize("gain", [0, np.nan])
def test_a_broken_embedder_is_an_error(tmp_path, face, gain):
    with pytest.raises(RunError, match="zeros, or NaN"):
        facesieve.verify(face, face, embedder=toy_embedder(tmp_path, gain=gain), **QUICK)


@pytest.mark.parametrize("photo", ["absent.jpg", __file__, np.zeros((9, 9)), b"bytes"])
def test_what_is_not_a_photo_is_wrong_use(verifier, face, photo):
    with pytest.raises(ConfigError):
        verifier.verify(face, photo)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"detector": "haar"}, "no landmarks"),
        ({"embedder": "yunet"}, "not to embed"),
        ({}, "models fetch sface"),
    ],
)
def test_unfit_models_are_refused(keywords, message):
    with pytest.raises(ConfigError, match=message):
        Verifier(**keywords)
