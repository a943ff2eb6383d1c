import shlex
import sys

import pytest

from facesieve.export.card import load_card
from facesieve.export.errors import ConfigError
from facesieve.profiles import planner
from facesieve.profiles.accuracy import Curve, Expected, expected_f1, shipped_curves
from facesieve.profiles.forecast import Forecast
from support.made_profiles import settled

CURVE = Curve(
    "yunet",
    "int8",
    False,
    "tests",
    [160, 320, 640],
    [0.5, 0.7],
    [[0.5, 0.3], [0.8, 0.6], [0.9, 0.7]],
)
FAST, BEATEN, GOOD, BEST = OPTIONS = [
    planner.Option(settled(), Forecast(seconds, seconds / 1.2, seconds * 1.2), Expected(f1, ""))
    for seconds, f1 in [(10, 0.6), (25, 0.55), (30, 0.85), (100, 0.9)]
]


def test_trade_offs_leave_out_what_is_slower_and_worse():
    assert planner.trade_offs(OPTIONS[::-1]) == [FAST, GOOD, BEST]


@pytest.mark.parametrize(
    ("deadline_s", "least_f1", "choice"),
    [
        (1000, None, BEST),
        (110, None, GOOD),  # the best would probably do, but its interval runs over
        (5, None, None),
        (None, 0.8, GOOD),
        (None, 0.95, None),
        (20, 0.8, None),
    ],
)
def test_choice(deadline_s, least_f1, choice):
    assert planner.choose(OPTIONS, deadline_s, least_f1) is choice


@pytest.mark.parametrize(
    ("text", "seconds"), [("2h", 7200), ("1H 30min", 5400), ("1.5 days", 129600), ("45s", 45)]
)
def test_durations(text, seconds):
    assert planner.parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "90", "0s", "-2h", "2 weeks", "1:30", "1h30", "1,5h"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(ConfigError, match="with its unit"):
        planner.parse_duration(text)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX quoting")
def test_paths_in_the_command_stay_paths():
    command = planner.scan_command(["a b; $(c)", "-x"], ["--max-side", "320"])
    assert shlex.split(command)[2:] == ["a b; $(c)", "./-x", "--max-side", "320"]


def test_f1_lies_between_measured_sizes_and_thresholds():
    def f1(side, **changes):
        return expected_f1([CURVE], load_card("yunet"), settled(**changes), side)

    assert f1(320) == (0.7, "tests")
    assert 0.7 < f1(450).f1 < 0.8
    assert f1(2000) == (0.8, "tests, at 640 pixels, the largest size measured")
    assert f1(320, precision="fp32").basis == "tests, in int8"
    for unmeasured in (f1(64), f1(320, threshold=0.1), f1(320, thorough=True)):
        assert unmeasured.f1 is None


@pytest.mark.parametrize("name", ["yunet", "mtcnn"])
def test_the_default_detectors_f1_needs_no_data_set(name):
    card = load_card(name)
    settings = settled(detector=name, threshold=card.threshold, options=card.options)
    small, large = (expected_f1(shipped_curves(), card, settings, side) for side in (160, 640))
    assert 0.3 < small.f1 < large.f1 < 1
    assert "WIDER" in large.basis
