import pytest
from hypothesis import given
from hypothesis import strategies as st

from facesieve.engine.backends.tensorrt.shapes import GraphInput
from facesieve.engine.errors import Refused


@given(st.sampled_from([32, 64, 96]), st.integers(1, 85), st.integers(1, 85))
def test_a_canvas_lies_in_its_profile(step, rows, columns):
    profile = GraphInput(True, (step, step), False).profile(step * rows, step * columns)
    for least, best, most, length in zip(*profile, (1, step * rows, step * columns), strict=True):
        assert least <= best <= most
        assert least <= length <= most
    assert not any(side % step for shape in profile for side in shape[1:])


def test_a_default_scan_needs_only_the_usual_profiles():
    graph = GraphInput(True, (32, 32), False)
    usual = graph.usual_profiles()
    assert [profile.most for profile in usual] == [(64, 320, 320), (16, 640, 640), (4, 1280, 1280)]
    assert all(profile.is_usual for profile in usual)
    assert graph.profile(320, 1280) in usual
    assert not graph.profile(320, 1312).is_usual


def test_fixed_sizes_and_batches():
    assert [p.most for p in GraphInput(True, (24, 24), True).usual_profiles()] == [(256, 24, 24)]
    assert GraphInput(False, (32, 32), False).profile(64, 64).most == (1, 320, 320)


def test_a_giant_is_refused():
    with pytest.raises(Refused, match="20000x9000"):
        GraphInput(True, (32, 32), False).profile(9000, 20000)
