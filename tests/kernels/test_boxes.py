import runpy
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import caching

from facesieve.kernels.boxes import COLUMNS, TURNS, clip, rescale, turn_back
from support.geometry import detections


@given(detections(), st.floats(0.1, 9), st.floats(0.1, 9), st.floats(-50, 50), st.floats(-50, 50))
def test_rescale_moves_positions_and_nothing_else(rows, sx, sy, dx, dy):
    scale = [sx, sy, sx, sy, 1, *[sx, sy] * 5, 1]
    shift = [dx, dy, dx, dy, 0, *[dx, dy] * 5, 0]
    np.testing.assert_allclose(rescale(rows, sx, sy, dx, dy), rows * scale + shift, atol=1e-3)


@pytest.mark.parametrize("turns", range(4))
def test_turn_back_undoes_rot90(turns):
    picture = np.zeros((30, 50))
    picture[4:11, 20:33] = 1
    picture[5, 22] = 2
    turned = np.rot90(picture, turns)
    ys, xs = np.nonzero(turned)
    ((y, x),) = np.argwhere(turned == 2) + 0.5
    row = np.zeros((1, COLUMNS), np.float32)
    row[0, :7] = xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, 0.5, x, y
    (back,) = turn_back(row, turns, 50.0, 30.0)
    assert back[:7].tolist() == [20, 4, 33, 11, 0.5, 22.5, 5.5]
    assert back[TURNS] == turns


@given(detections(), st.sampled_from([0.0, 0.55]))
def test_clip_keeps_what_is_inside(rows, share):
    expected = rows.copy()
    expected[:, :4] = rows[:, :4].clip(0, [50, 30, 50, 30])
    before, after = ((r[:, 2:4] - r[:, :2]).prod(1).astype(float) for r in (rows, expected))
    assert clip(rows, 50.0, 30.0, share).tolist() == expected[after > share * before].tolist()


def test_kernels_load_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    for name in ("png_rows", "boxes"):
        path = find_spec(f"facesieve.kernels.{name}").origin
        assert runpy.run_path(path)
