"""Accuracy on public data, with default precision."""

import json
import os
import subprocess
import sys

import pytest
from msgspec.structs import astuple

from facesieve.bench.accuracy.detections import detect_file
from facesieve.bench.calibration.weighing import examine, fit, photos
from facesieve.bench.default_passes import Trial
from facesieve.engine.medium import read_picture
from facesieve.engine.recipe import prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.card import load_card

pytestmark = pytest.mark.slow


def ap(data, *options, **environment):
    command = [sys.executable, "-m", "facesieve", "eval", data / "wider-few", "--json", *options]
    output = subprocess.check_output(command, env=os.environ | environment)
    return json.loads(output)[0]["ap"]


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_yunet_with_its_defaults(models, data, instructions):
    assert ap(data, ONEDNN_MAX_CPU_ISA=instructions) >= 89


@pytest.mark.parametrize("name", ["yunet-s", "scrfd-500m", "scrfd-2.5g", "mtcnn"])
def test_the_default_precision_keeps_accuracy(models, data, name):
    options = ("--detector", name, "--single-pass")
    assert ap(data, *options) >= ap(data, *options, "--precision", "fp32") - 0.5


@pytest.fixture(scope="module")
def trial(data, tmp_path_factory):
    conditions = ["sideways", "tilted", "dark", "distant", "close-up", "thumbnail"]
    return Trial(data, "odd", tmp_path_factory.mktemp("trial"), [*conditions, "large and turned"])


@pytest.mark.parametrize(
    ("name", "least_f1", "least_kept", "most_flagged"),
    [("yunet", 0.92, 0.9, 0.05), ("mtcnn", 0.84, 0.85, 0.07)],
)
def test_the_default_search_on_photos_that_it_was_not_fitted_to(
    models, trial, name, least_f1, least_kept, most_flagged
):
    finder = Finder(prepare(Settings(detector=name)))
    figures = trial.figures({str(path): detect_file(finder, path) for path in trial.files})
    assert figures["F1"] >= least_f1
    assert figures["no-face photos flagged"] <= most_flagged
    assert min(figures[each] for each in ("sideways", "tilted", "dark", "distant")) >= least_kept
    assert min(figures[each] for each in ("close-up", "thumbnail", "large and turned")) >= 0.93


def test_a_small_sideways_face_beside_a_large_upright_one(models, data):
    frame = read_picture(data / "field" / "sideways-beside-upright.jpg")
    faces = Finder(prepare(Settings(detector="yunet"))).find(frame)
    assert sorted(face.rotation for face in faces) == [0, 270]


def test_the_shipped_weighing_is_what_its_command_fits(models, data):
    fitted = fit(*examine("yunet", list(photos(data))))
    assert astuple(fitted) == pytest.approx(astuple(load_card("yunet").weighing), abs=0.1)
