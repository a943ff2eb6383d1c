import numpy as np
import pytest

from facesieve.bench.verification import roc
from facesieve.bench.verification.pairs import Pairs
from facesieve.bench.verification.study import cross_validate


def test_agrees_with_scikit_learn_when_scores_tie():
    metrics = pytest.importorskip("sklearn.metrics", reason="needs the studies extra")
    random = np.random.default_rng(0)
    positives, negatives = random.normal(1, 1, 200).round(1), random.normal(0, 1, 900).round(1)
    labels, scores = np.arange(1100) < 200, np.concatenate([positives, negatives])
    false, true, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose(roc.roc_curve(positives, negatives), (false, true), atol=1e-12)
    area = roc.area_under_roc(positives, negatives)
    assert area == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert roc.true_rate_at(positives, negatives, 0.01) == pytest.approx(true[false <= 0.01].max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rate", "passing"), [(0.0001, 0), (0.001, 1), (0.029, 29)])
def test_a_threshold_passes_no_more_than_its_rate(rate, passing, dtype):
    negatives = np.linspace(0, 1, 1000, dtype=dtype)
    assert (negatives >= roc.threshold_at(negatives, rate)).sum() == passing


def test_a_fold_never_chooses_its_own_threshold():
    same, folds = np.tile([True, False], 3), np.repeat([0, 1, 2], 2)
    pairs = Pairs("", [], None, np.zeros((6, 2), int), same, folds)
    right = cross_validate(pairs, np.array([0.9, 0.1, 0.9, 0.1, 0.3, 0.0]))
    assert right.tolist() == [True, True, True, True, False, True]
