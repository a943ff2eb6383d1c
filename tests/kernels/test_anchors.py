import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from facesieve.kernels import anchors

ALL = np.empty(0, np.int64)
SHAPES = np.array([[16.0, 24.0], [32.0, 48.0]])
GEOMETRY = (8.0, 0.5, 0.1, 0.2, math.inf, math.inf)
SCORES = {
    anchors.PROBABILITY: lambda s: s[:, 0],
    anchors.LOGIT: lambda s: expit(s[:, 0]),
    anchors.TWO_LOGITS: lambda s: np.sqrt(expit(s).prod(1)),
    anchors.SOFTMAX_LOGITS: lambda s: np.exp(s[:, 1]) / np.exp(s).sum(1),
    anchors.PROBABILITIES: lambda s: s[:, 1],
}


@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from(list(SCORES)),
    sides=st.booleans(),
    per_row=st.sampled_from([1, 2]),
    threshold=st.sampled_from([0.0, 0.02, 0.5, 0.9, 1.0]),
)
def test_decode_equals_the_reference(seed, kind, sides, per_row, threshold):
    random, count = np.random.default_rng(seed), 3 * 5 * 2
    scores = random.normal(0, 2, (count, 1 if kind <= anchors.LOGIT else 2))
    if kind in (anchors.PROBABILITY, anchors.PROBABILITIES):
        scores = expit(scores)
    boxes, points = random.normal(0, 1, (count, 4)), random.normal(0, 1, (count, 10))
    head = np.hstack([part.reshape(count // per_row, -1) for part in (scores, boxes, points)])

    centres = np.array([[j, i] for i in range(3) for j in range(5) for _ in SHAPES]) * 8 + 4
    sizes = np.tile(SHAPES, (15, 1))
    if sides:
        corners = [centres - 0.1 * sizes * boxes[:, :2], centres + 0.1 * sizes * boxes[:, 2:]]
    else:
        middle, half = centres + 0.1 * sizes * boxes[:, :2], sizes * np.exp(0.2 * boxes[:, 2:]) / 2
        corners = [middle - half, middle + half]
    landmarks = np.tile(centres, 5) + 0.1 * np.tile(sizes, 5) * points
    expected = np.c_[*corners, SCORES[kind](scores), landmarks, np.zeros(count)]

    level = (5, SHAPES, GEOMETRY, (kind, sides, 5), threshold)
    rows = anchors.decode(head.astype("f4"), ALL, *level)
    np.testing.assert_allclose(rows, expected[expected[:, 4] >= threshold], atol=1e-4)

    odd = np.arange(1, len(head), 2)
    rows = anchors.decode(head[odd].astype("f4"), odd, *level)
    wanted = (expected[:, 4] >= threshold) & (np.arange(count) // per_row % 2 == 1)
    np.testing.assert_allclose(rows, expected[wanted], atol=1e-4)


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf])
def test_a_dead_head_is_an_error(value):
    head = np.full((30, 5), value, np.float32)
    with pytest.raises(ValueError, match=r"zeros|not a number"):
        anchors.decode(head, ALL, 5, SHAPES, GEOMETRY, (anchors.LOGIT, False, 0), 0.9)
