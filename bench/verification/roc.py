"""Error rates of a score that should be high for positives. A score passes at the threshold."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]


def share_passing(scores: Scores, thresholds: Scores | float) -> NDArray[np.float64]:
    passing: NDArray[np.float64] = 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)
    return passing


def roc_curve(positives: Scores, negatives: Scores) -> tuple[Scores, Scores]:
    """False-accept and true-positive rates, from (0, 0) to (1, 1)."""
    thresholds = np.append(np.unique(np.concatenate([positives, negatives])), np.inf)[::-1]
    return share_passing(negatives, thresholds), share_passing(positives, thresholds)


def area_under_roc(positives: Scores, negatives: Scores) -> float:
    false, true = roc_curve(positives, negatives)
    return float(np.trapezoid(true, false))


def threshold_at(negatives: Scores, rate: float) -> float:
    """The lowest threshold that passes no more than this share of the negatives."""
    allowed = min(int(rate * len(negatives) + 1e-9), len(negatives) - 1)
    return float(np.nextafter(np.sort(negatives)[-1 - allowed], np.inf))


def true_rate_at(positives: Scores, negatives: Scores, false_rate: float) -> float:
    return float(share_passing(positives, threshold_at(negatives, false_rate)))


def best_threshold(positives: Scores, negatives: Scores) -> float:
    """Midway through the gap between scores that gives the fewest errors; of equals, the middle."""
    values = np.unique(np.concatenate([positives, negatives]))
    cuts = np.append((values[:-1] + values[1:]) / 2, values[-1] + 1e-3)
    right = np.searchsorted(np.sort(negatives), cuts) - np.searchsorted(np.sort(positives), cuts)
    best = np.flatnonzero(right == right.max())
    return float(cuts[best[len(best) // 2]])
