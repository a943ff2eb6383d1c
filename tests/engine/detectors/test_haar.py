import cv2
import numpy as np
import pytest

from facesieve import Scanner
from facesieve.engine.detectors.haar import CASCADES
from facesieve.export.errors import ConfigError

NOSE = (262, 225)


def faces(picture, **keywords):
    with Scanner("haar", **keywords) as scanner:
        return scanner.detect(picture)


def covers(face, x, y):
    return face.box[0] < x < face.box[2] and face.box[1] < y < face.box[3]


@pytest.mark.parametrize("cascades", ["default", "alt", "alt2", "alt_tree", "ALT, profile", "all"])
def test_cascades_alone_or_combined_give_one_box_on_the_face(portrait, cascades):
    found = faces(portrait, resize=50, options={"cascades": cascades})
    assert [covers(face, *NOSE) for face in found].count(True) == 1
    assert covers(found[0], *NOSE)
    assert found[0].landmarks == []


def test_the_boxes_are_opencvs_own(portrait):
    cascade = cv2.CascadeClassifier(cv2.data.haarcascades + CASCADES["default"])
    grey = cv2.cvtColor(portrait, cv2.COLOR_RGB2GRAY)
    theirs = cascade.detectMultiScale(grey, 1.2, 5, minSize=(30, 30))
    options = {"cascades": "default", "scale_factor": 1.2, "neighbours": 5, "min_size": 30}
    ours = faces(portrait, resize=100, options=options)
    assert len(ours) >= 1
    assert {face.box for face in ours} == {(x, y, x + w, y + h) for x, y, w, h in theirs}


def test_the_score_counts_agreeing_windows_and_a_threshold_cuts_it(portrait):
    coarse, fine = (
        faces(portrait, resize=50, options={"scale_factor": factor})[0] for factor in (1.3, 1.05)
    )
    assert 0 < coarse.score < fine.score < 1
    assert faces(portrait, resize=50, threshold=0.999) == []


def test_min_size_leaves_out_smaller_faces(portrait):
    assert faces(portrait, resize=50, options={"min_size": 200}) == []


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_is_found_by_default(portrait, turns):
    best = faces(np.rot90(portrait[::2, ::2], turns))[0]
    mask = np.zeros((300, 256), bool)
    mask[NOSE[1] // 2, NOSE[0] // 2] = True
    assert covers(best, *np.argwhere(np.rot90(mask, turns))[0][::-1])
    assert best.rotation == 360 - 90 * turns


def test_a_scan_runs_it_in_a_worker(portrait_file):
    with Scanner("haar", workers=1) as scanner:
        (record,) = scanner.scan([portrait_file])
    assert covers(record.faces[0], *NOSE)


def test_an_unknown_cascade_is_refused(portrait):
    with pytest.raises(ConfigError, match="some of default, alt"):
        faces(portrait, options={"cascades": "smile"})


def test_a_displaced_contrib_build_is_named_and_other_detectors_work(portrait, monkeypatch):
    monkeypatch.delattr(cv2, "CascadeClassifier")
    with pytest.raises(ConfigError, match="opencv-contrib-python-headless"):
        faces(portrait)
    with Scanner("mtcnn", resize=25, backend="onnxruntime") as scanner:
        assert covers(scanner.detect(portrait)[0], *NOSE)
