"""Train each method on the patches of half the images, and score those of the other half."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from facesieve.bench.accuracy.datasets import Sample
from facesieve.bench.patches import features, networks
from facesieve.bench.patches.proposals import Proposals, open_proposer, propose, shrunk
from facesieve.bench.verification import roc
from facesieve.bench.verification.roc import Scores
from facesieve.engine.frame import Pixels
from facesieve.export.errors import ConfigError

FALSE_ACCEPT_RATE = 0.001
MOST_TRAINING = 12_000  # patches of each kind, before faces are mirrored
PROPOSER = "the proposer's own score"

_progress = partial(tqdm, leave=False, disable=None)


@dataclass(frozen=True, slots=True)
class PatchStudy:
    counts: dict[str, int]
    curves: dict[str, tuple[Scores, Scores]]  # each method's scores for faces, and for the rest
    seconds: dict[str, float]  # of CPU time, to score the test patches, features included

    def table(self) -> list[dict[str, Any]]:
        rows = [
            {
                "method": name,
                "tpr_at_far_0.001": 100 * roc.true_rate_at(*curve, FALSE_ACCEPT_RATE),
                "tpr_at_far_0.01": 100 * roc.true_rate_at(*curve, 0.01),
                "auc": roc.area_under_roc(*curve),
                "patches_per_s": sum(map(len, curve)) / max(self.seconds[name], 1e-9)
                if name in self.seconds
                else None,
            }
            for name, curve in self.curves.items()
        ]
        return rows


def halves(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Always the same draw. No image is in both."""
    order = np.random.default_rng(0).permutation(len(samples))
    return [samples[i] for i in order[::2]], [samples[i] for i in order[1::2]]


def run_study(samples: Sequence[Sample], detector: str, steps: int = 1000) -> PatchStudy:
    """Everything runs on one thread. `steps` is the small network's training."""
    proposer = open_proposer(detector)
    training, test = (
        [propose(proposer, sample) for sample in _progress(half, desc="proposing")]
        for half in halves(samples)
    )
    for half in (training, test):
        if len({face for image in half for face in image.is_face.tolist()}) < 2:
            raise ConfigError("each half of the images needs proposals on faces and off them")
    patches, is_face = _training_set(training)
    with threadpool_limits(1):
        small = shrunk(patches, features.SIDE)
        classifiers = {
            name: _fit(_in_chunks(extract, small), is_face)
            for name, extract in _progress(features.FEATURES.items(), desc="training")
        }
        scorers = {
            "CIFAR-10-style network": networks.train_cifar_net(patches, is_face, steps),
            "MTCNN's R-Net and O-Net": networks.mtcnn_cascade(),
        }
        for scorer in scorers.values():
            scorer(patches[-64:])  # compiles outside the timing
        scores, seconds = _test(test, classifiers, scorers)
    scores[PROPOSER] = np.concatenate([image.boxes[:, 4] for image in test])
    truth = np.concatenate([image.is_face for image in test])
    counts = {
        "images": len(samples),
        "proposals": sum(len(image.boxes) for image in (*training, *test)),
        "training_faces": int(is_face.sum()) // 2,
        "training_others": int((~is_face).sum()),
        "test_faces": int(truth.sum()),
        "test_others": int((~truth).sum()),
    }
    return PatchStudy(counts, {name: (s[truth], s[~truth]) for name, s in scores.items()}, seconds)


def _training_set(images: list[Proposals]) -> tuple[Pixels, NDArray[np.bool_]]:
    """A draw of each kind, with the faces mirrored too."""
    labels = np.concatenate([image.is_face for image in images])
    chosen, random = np.zeros(len(labels), bool), np.random.default_rng(0)
    for kind in (labels, ~labels):
        chosen[random.permutation(np.flatnonzero(kind))[:MOST_TRAINING]] = True
    masks = np.split(chosen, np.cumsum([len(image.boxes) for image in images])[:-1])
    patches = np.concatenate([image.patches()[m] for image, m in zip(images, masks, strict=True)])
    is_face = labels[chosen]
    return np.concatenate([patches, patches[is_face, :, ::-1]]), np.append(
        is_face, is_face[is_face]
    )


def _fit(values: features.Features, is_face: NDArray[np.bool_]) -> dict[str, Any]:
    trees = HistGradientBoostingClassifier(
        max_iter=150, max_leaf_nodes=16, max_bins=32, early_stopping=False, random_state=0
    )
    machines = {"SVM": LinearSVC(C=0.1, dual=False), "boosted trees": trees}
    return {name: machine.fit(values, is_face) for name, machine in machines.items()}


def _test(
    images: list[Proposals],
    classifiers: dict[str, dict[str, Any]],
    scorers: dict[str, networks.Scorer],
) -> tuple[dict[str, Scores], dict[str, float]]:
    """An image at a time, so that memory does not grow with the data set."""
    scores: dict[str, list[Scores]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)

    def record(name: str, score: Callable[[Any], Scores], given: Any, spent: float = 0) -> None:
        start = time.process_time()
        scores[name].append(score(given))
        seconds[name] += spent + time.process_time() - start

    for image in _progress([image for image in images if len(image.boxes)], desc="testing"):
        patches = image.patches()
        for name, extract in features.FEATURES.items():
            start = time.process_time()
            values = extract(shrunk(patches, features.SIDE))
            spent = time.process_time() - start
            for kind, machine in classifiers[name].items():
                record(f"{name}, {kind}", machine.decision_function, values, spent)
        for name, scorer in scorers.items():
            record(name, scorer, patches)
    return {name: np.concatenate(parts) for name, parts in scores.items()}, dict(seconds)


def _in_chunks(
    extract: Callable[[Pixels], features.Features], patches: Pixels
) -> features.Features:
    return np.concatenate([extract(p) for p in np.array_split(patches, 1 + len(patches) // 512)])
