import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facesieve.kernels.nms import nms, overlaps
from support.geometry import detections, iou


@given(detections(60), st.sampled_from([0.0, 0.3001, 0.7001, 1.0]), st.booleans())
def test_nms_equals_the_greedy_reference(rows, limit, of_smaller):
    kept = []
    for row in sorted(rows.tolist(), key=lambda row: -row[4]):
        if all(iou(row, other, of_smaller) <= limit for other in kept):
            kept.append(row)
    assert nms(rows, limit, of_smaller).tolist() == kept


@given(detections(6), detections(6), st.booleans())
def test_overlaps_equal_the_reference(first, second, of_smaller):
    expected = np.reshape(
        [iou(a, b, of_smaller) for a in first for b in second], (len(first), len(second))
    )
    np.testing.assert_allclose(overlaps(first, second, of_smaller), expected, atol=1e-6)


def test_a_crowd_equals_the_greedy_reference():
    random = np.random.default_rng(0)
    corners, sizes = random.uniform(0, 400, (1500, 2)), random.lognormal(2.5, 0.8, (1500, 2))
    rows = np.c_[corners, corners + sizes, np.linspace(1, 0, 1500)].astype(np.float32)
    clashes, kept = overlaps(rows, rows, False) > 0.3, []
    for index in range(len(rows)):
        if not clashes[index, kept].any():
            kept.append(index)
    assert nms(rows[::-1], 0.3).tolist() == rows[kept].tolist()
