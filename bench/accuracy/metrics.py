"""Accuracy of detections against labelled faces, at an IoU of 0.5."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.kernels.nms import overlaps

Floats = NDArray[np.float64]
LEAST_IOU = 0.5


@dataclass(frozen=True, slots=True)
class Match:
    """One image's detections, best first, less those that lie on an ignored face."""

    scores: Floats
    hits: NDArray[np.bool_]  # for each of them, whether it is the first on a face
    face_scores: Floats  # for each labelled face, the score that found it, or -inf
    faces: int  # how many are to be found


@dataclass(frozen=True, slots=True)
class Accuracy:
    """`ap` and `map11` are in percent, and use every detection. The rest are at a threshold."""

    images: int
    faces: int
    ap: float
    map11: float
    precision: float
    recall: float
    f1: float
    false_alarms: int


def evaluate(samples: Sequence[Sample], found: Sequence[Boxes], threshold: float) -> Accuracy:
    """`found` has, for each sample, rows of x1, y1, x2, y2 and score."""
    return accuracy(match_all(samples, found), threshold)


def match_all(samples: Sequence[Sample], found: Sequence[Boxes]) -> list[Match]:
    return [match(sample, rows) for sample, rows in zip(samples, found, strict=True)]


def match(sample: Sample, found: Boxes) -> Match:
    """As in PASCAL VOC: each detection goes to the face that it overlaps most."""
    rows = np.asarray(found, np.float32).reshape(-1, 5)
    rows = rows[np.argsort(-rows[:, 4], kind="stable")]
    scores = rows[:, 4].astype(np.float64).round(6)  # so that float32 0.7 passes a threshold of 0.7
    hits, counted = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    face_scores = np.full(len(sample.boxes), -np.inf)
    if len(rows) and len(sample.boxes):
        ious = _ious(rows, sample)
        on_a_face = np.flatnonzero(ious.max(1) >= LEAST_IOU)
        nearest = ious.argmax(1)[on_a_face]
        faces, first = np.unique(nearest, return_index=True)
        hits[on_a_face[first]] = True
        face_scores[faces] = scores[on_a_face[first]]
        counted[on_a_face[sample.ignored[nearest]]] = False
    return Match(scores[counted], hits[counted], face_scores, int((~sample.ignored).sum()))


def _ious(rows: Boxes, sample: Sample) -> NDArray[np.float32]:
    ious: NDArray[np.float32] = overlaps(rows, sample.boxes, False)
    if sample.ellipses is None:
        return ious
    import cv2

    turn = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    for column, (major, minor, angle, x, y) in enumerate(sample.ellipses):
        rim = (major * np.cos(turn) + 1j * minor * np.sin(turn)) * np.exp(1j * angle) + x + 1j * y
        outline = np.stack([rim.real, rim.imag], 1).astype(np.float32)
        for row in np.flatnonzero(ious[:, column]):
            x1, y1, x2, y2 = rows[row, :4]
            corners = np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], np.float32)
            shared, _ = cv2.intersectConvexConvex(outline, corners)
            ious[row, column] = shared / (np.pi * major * minor + (x2 - x1) * (y2 - y1) - shared)
    return ious


class Ranking:
    """Every detection of a set in order of score. Images may be weighted, as a bootstrap does."""

    def __init__(self, matches: Sequence[Match]) -> None:
        scores = np.concatenate([m.scores for m in matches])
        order = np.argsort(-scores, kind="stable")
        self._hits = np.concatenate([m.hits for m in matches])[order]
        self._image = np.repeat(np.arange(len(matches)), [len(m.scores) for m in matches])[order]
        self._faces = np.array([m.faces for m in matches])
        # No threshold parts equal scores, so the curve has one point for each distinct score.
        self._ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        self.thresholds = scores[order][self._ends]

    def curve(self) -> tuple[Floats, Floats]:
        """Precision and recall at each of `thresholds`."""
        hits, taken, faces = self._counts(np.ones_like(self._faces))
        return hits / taken, hits / max(faces, 1)

    def best_threshold(self) -> float:
        """The one with the highest F1."""
        hits, taken, faces = self._counts(np.ones_like(self._faces))
        return float(self.thresholds[np.argmax(hits / (taken + faces))])

    def accuracy(self, threshold: float, weights: NDArray[np.int64] | None = None) -> Accuracy:
        hits, taken, faces = self._counts(np.ones_like(self._faces) if weights is None else weights)
        precision, recall = hits / np.maximum(taken, 1), hits / max(faces, 1)
        passed = int((self.thresholds >= threshold).sum())
        right, reported = (int(hits[passed - 1]), int(taken[passed - 1])) if passed else (0, 0)
        return Accuracy(
            images=len(self._faces),
            faces=faces,
            ap=100 * all_point_ap(precision, recall),
            map11=100 * eleven_point_ap(precision, recall),
            precision=right / max(reported, 1),
            recall=right / max(faces, 1),
            f1=2 * right / max(reported + faces, 1),
            false_alarms=reported - right,
        )

    def _counts(self, weights: NDArray[np.int64]) -> tuple[Floats, Floats, int]:
        each = weights[self._image]
        hits, taken = (np.cumsum(x, dtype=float)[self._ends] for x in (each * self._hits, each))
        return hits, taken, int(weights @ self._faces)


def accuracy(matches: Sequence[Match], threshold: float) -> Accuracy:
    return Ranking(matches).accuracy(threshold)


def all_point_ap(precision: Floats, recall: Floats) -> float:
    """The area under the curve, with each precision raised to the best at any higher recall."""
    return float(np.diff(recall, prepend=0) @ _envelope(precision))


def eleven_point_ap(precision: Floats, recall: Floats) -> float:
    """The mean of that raised precision at the recalls 0, 0.1, ... 1."""
    reached = np.searchsorted(recall, np.arange(11) / 10)
    return float(np.append(_envelope(precision), 0)[reached].mean())


def _envelope(precision: Floats) -> Floats:
    return np.maximum.accumulate(precision[::-1])[::-1]


def intervals(
    matches: Sequence[Match], threshold: float, rounds: int = 1000
) -> dict[str, tuple[float, float]]:
    """The 95% interval of each measure, from resampling whole images. Always the same draw."""
    ranking, random, count = Ranking(matches), np.random.default_rng(0), len(matches)
    drawn = [
        ranking.accuracy(
            threshold, np.bincount(random.integers(count, size=count), minlength=count)
        )
        for _ in range(rounds)
    ]
    bounds = {
        name: np.percentile([getattr(result, name) for result in drawn], [2.5, 97.5])
        for name in ("ap", "map11", "precision", "recall", "f1")
    }
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


SIZE_EDGES = (0, 16, 32, 64, 128, 256)


def recall_by_size(
    samples: Sequence[Sample], matches: Sequence[Match], threshold: float
) -> list[tuple[str, int, int]]:
    """For each range of sizes (the root of a box's area): its label, its faces and those found."""
    wanted = ~np.concatenate([sample.ignored for sample in samples])
    boxes = np.concatenate([sample.boxes for sample in samples])[wanted]
    found = np.concatenate([m.face_scores for m in matches])[wanted] >= threshold
    bins = np.digitize(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)), SIZE_EDGES) - 1
    labels = [f"{low}-{high - 1}" for low, high in pairwise(SIZE_EDGES)]
    return [
        (label, int((bins == index).sum()), int(found[bins == index].sum()))
        for index, label in enumerate([*labels, f"{SIZE_EDGES[-1]}+"])
    ]
