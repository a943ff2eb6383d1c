import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from facesieve.engine.detectors.mtcnn import pyramid
from facesieve.kernels import cascade

PICTURE = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)


@given(st.floats(-30, 110), st.floats(-30, 80), st.floats(4, 150))
def test_crops_equal_bilinear_sampling_of_the_right_level(x, y, side):
    atlas, levels = pyramid(PICTURE, 0.6)
    out = np.empty((1, 24, 24, 3), np.uint8)
    box = np.array([[x, y, x + side, y + side, 1]], np.float32)
    cascade.crops(PICTURE, atlas, levels, box, out)

    copies = [PICTURE, *(atlas[top : top + h, left : left + w] for left, top, w, h in levels)]
    detailed = [c for c in copies if (box[0, 2] - box[0, 0]) * c.shape[1] >= 24 * 120]
    source = (detailed or [PICTURE])[-1].astype(float)
    steps = side * (np.arange(24) + 0.5) / 24
    ys, xs = (y + steps) * source.shape[0] / 90 - 0.5, (x + steps) * source.shape[1] / 120 - 0.5
    grid = np.meshgrid(ys, xs, range(3), indexing="ij")
    expected = map_coordinates(source, grid, order=1, mode="nearest")
    np.testing.assert_allclose(out[0], expected, atol=1.6)


def test_windows_stay_within_one_level():
    levels = np.array([[0, 0, 20, 14], [20, 0, 14, 12]])
    head = np.zeros((3, 12, 6), np.float32)
    head[..., 1] = 5
    head[0, 0, 1] = -5
    rows = cascade.windows(head, 0, levels, 0.0)
    first = {(x, y, 0) for x in range(0, 10, 2) for y in (0, 2)} - {(0, 0, 0)}
    assert {(r[0], r[1], r[9]) for r in rows.tolist()} == first | {(0, 0, 1), (2, 0, 1)}


@given(st.integers(1, 300), st.integers(1, 300))
def test_levels_fit_the_atlas_and_do_not_overlap(width, height):
    atlas, levels = pyramid(np.full((height, width, 3), 1, np.uint8), 0.6)
    assert atlas[..., 0].sum() == levels[:, 2] @ levels[:, 3]
    assert not (levels[:, :2] % cascade.STEP).any()
