from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from facesieve.engine.media import video_plan


def outline(stamps, keys, unit_s):
    stamps = np.array(stamps)
    return video_plan.Outline(stamps, unit_s, stamps[list(keys)], stamps[list(keys)], True)


@given(
    frames=st.lists(
        st.tuples(st.integers(1, 60) | st.integers(1, 3000), st.booleans()), min_size=1
    ),
    rate=st.sampled_from([0.2, 1, 3.3, 20, 1000]),
)
@example(frames=[(4, False)] * 600, rate=1)
def test_nothing_stays_in_view_for_a_period_unseen(frames, rate):
    stamps = np.cumsum([length for length, _ in frames])
    track = outline(stamps, [n for n, (_, is_key) in enumerate(frames) if n and is_key], 0.001)
    chosen = video_plan.choose(track, rate)
    assert (chosen[0], chosen[-1]) == (0, len(frames) - 1)
    for a, b in pairwise(chosen):
        assert a < b
        assert stamps[b] - stamps[a + 1] < 1000 / rate
        assert b == a + 1 or stamps[b] - stamps[a] <= 1020.001 / rate
    parts = list(video_plan.cut(video_plan.runs(track, chosen)))
    assert [number for part in parts for run in part for _, number in run.samples] == chosen


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        (12, [0, 24, 48, 72, 96, 120, 129]),
        (30, [0, 30, 60, 90, 120, 129]),
        (50, [0, 20, 50, 70, 100, 129]),
        (100, [0, 30, 60, 70, 100, 129]),
    ],
)
def test_key_frames_are_preferred_and_then_frames_soon_after_one(group, expected):
    track = outline(range(130), range(group, 130, group), 1001 / 30000)
    assert video_plan.choose(track, 1) == expected


def test_a_very_long_track_has_a_bounded_number_of_even_parts():
    track = outline(range(20_000), range(1, 20_000), 1)
    sizes = [len(part) for part in video_plan.cut(video_plan.runs(track, range(20_000)))]
    assert (len(sizes), min(sizes), max(sizes)) == (256, 78, 79)
