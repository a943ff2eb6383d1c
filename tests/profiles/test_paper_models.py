import math

import msgspec
import pytest

from facesieve.export.errors import ConfigError
from facesieve.profiles.paper_models import Models, fit_models
from facesieve.profiles.profile import Picture
from facesieve.profiles.speed import speed_of
from facesieve.profiles.time_model import detector_key, frames_scanned
from support.made_profiles import made_profile, made_row, settled


def test_the_header_model_beats_the_papers_on_held_out_images():
    fit = fit_models([made_profile(images=60, labelled=True)])
    errors = {row["model"]: row["log_mae"] for row in fit.time_errors}
    assert (fit.train_images, fit.test_images) == (48, 12)
    assert errors.pop("Header") < 0.02
    assert len(errors) == 5
    assert 0.05 < errors["Gaussian, concatenated, log time"] < errors["Gaussian"]
    assert [row["of"] for row in fit.f1_errors] == ["an image"] * 3 + ["the data set"]
    assert fit.f1_errors[-1]["mae"] < 0.02
    assert msgspec.json.decode(msgspec.json.encode(fit.models), type=Models) == fit.models


def test_a_glm_recovers_a_law_of_its_own_form():
    profile = made_profile()
    for number, run in enumerate(profile.runs):
        for row, picture in zip(run.rows, profile.images, strict=True):
            row.read = row.decode = 0
            row.infer = math.exp(number / 2 + 0.3 * picture.width * picture.height / 1e6)
    profile.decoding = []
    fit = fit_models([profile])
    for index in (1, 2, 4):  # those with a logarithm
        assert fit.models.time[index].coefficients["megapixels"] == pytest.approx(0.3, abs=1e-3)
        assert fit.time_errors[index]["log_mae"] < 1e-3


def test_too_few_rows_is_wrong_use():
    with pytest.raises(ConfigError, match="too few rows to fit: 20 from 4 images"):
        fit_models([made_profile(images=4)])


def test_the_header_model_holds_far_outside_what_it_saw():
    model = speed_of([made_profile()]).model
    camera = Picture("jpeg", 9_000_000, 6000, 4000)
    row = made_row(0, camera, 640 / 6000)
    assert model.row_s(detector_key(settled()), camera, row) == pytest.approx(row.total, rel=0.1)


@pytest.mark.parametrize(
    ("frames", "duration_s", "fps", "expected"),
    [(1, None, 1, 1), (3, None, 1, 3), (1500, 60, 1, 61), (1500, 60, 100, 1500), (10, 0.4, 1, 10)],
)
def test_frames_scanned(frames, duration_s, fps, expected):
    assert frames_scanned(Picture("mp4", 1, 8, 8, False, frames, duration_s), fps) == expected


def test_a_cards_file_is_known_by_the_name_that_a_profile_stores():
    assert detector_key(settled(detector="/lab/Own-2.5g.yaml")) == detector_key(
        settled(detector="own-2.5g")
    )
