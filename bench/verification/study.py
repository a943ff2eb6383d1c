"""The verification study: accuracy on labelled pairs, by yaw and by resolution."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from facesieve.bench.verification import roc
from facesieve.bench.verification.pairs import Pairs
from facesieve.bench.verification.roc import Scores
from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.recognition.align import SIDE
from facesieve.engine.recognition.embedder import Embedder, Vectors
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.recognition.verifier import SeenFace, Subject, Verifier
from facesieve.engine.resize import resized
from facesieve.export.errors import ConfigError

YAW_EDGES = (0, 20, 40, 60, 80, 180)
YAW_LABELS = [f"{low}-{high}" for low, high in pairwise(YAW_EDGES)]
RESOLUTIONS = (14, 28, 42, 84, 112)
NO_FACE = -1.0  # the score of a pair in which a face was not found


@dataclass(frozen=True, slots=True)
class Study:
    pairs: Pairs
    scores: dict[int, Scores]  # each pair's, at each resolution
    right: dict[int, NDArray[np.bool_]]  # judged by the threshold of the other folds
    interval: NDArray[np.int64]  # of the difference in yaw; -1 where it is not known
    photos_without_face: int

    def summary(self) -> list[dict[str, object]]:
        """A row a resolution. The accuracy is the folds' mean, in percent."""
        same, folds = self.pairs.same, self.pairs.folds
        rows: list[dict[str, object]] = []
        for side, scores in self.scores.items():
            each = [100 * self.right[side][folds == fold].mean() for fold in np.unique(folds)]
            row = {
                "accuracy": np.mean(each),
                "standard_error": np.std(each, ddof=1) / np.sqrt(len(each)),
                "auc": roc.area_under_roc(scores[same], scores[~same]),
                "tpr_at_far_0.01": roc.true_rate_at(scores[same], scores[~same], 0.01),
            }
            rows.append({"resolution": side} | {k: round(float(v), 4) for k, v in row.items()})
        return rows

    def by_yaw(self) -> list[dict[str, object]]:
        """A row an interval, with the accuracy at each resolution."""
        rows: list[dict[str, object]] = []
        for number, label in enumerate(YAW_LABELS):
            chosen = self.interval == number
            rows.append({"yaw": label, "pairs": int(chosen.sum())})
            for side, right in self.right.items():
                accuracy = round(100 * float(right[chosen].mean()), 2) if chosen.any() else None
                rows[-1][f"{side}px"] = accuracy
        return rows


def run_study(pairs: Pairs, verifier: Verifier, cropped: bool = False) -> Study:
    """`cropped` photos are faces already, too small to detect, and are only resized."""
    embedder = verifier.embedder
    looks = (
        [_whole(read_photo(photo), embedder) for photo in pairs.photos]
        if cropped
        else look_at(pairs, verifier)
    )
    scores = {side: pair_scores(pairs, embed(looks, embedder, side)) for side in RESOLUTIONS}
    yaws = np.array([look.subject.yaw for look in looks], float)[pairs.indexes]
    apart = np.abs(yaws[:, 0] - yaws[:, 1])
    return Study(
        pairs=pairs,
        scores=scores,
        right={side: cross_validate(pairs, values) for side, values in scores.items()},
        interval=np.where(np.isnan(apart), -1, np.digitize(apart, YAW_EDGES[1:-1])),
        photos_without_face=sum(look.crop is None for look in looks),
    )


def look_at(pairs: Pairs, verifier: Verifier) -> list[SeenFace]:
    """Each photo's central face, which is the one that these data sets name."""
    photos = tqdm(pairs.photos, unit="photo", leave=False, disable=None)
    looks = [verifier.look(read_photo(photo), "central") for photo in photos]
    if all(look.crop is None for look in looks):
        raise ConfigError(f"no face was found in any photo of {pairs.name}")
    return looks


def embed(looks: Sequence[SeenFace], embedder: Embedder, resolution: int = SIDE) -> Vectors:
    """A row a photo. Crops are shrunk to `resolution`, and enlarged again."""
    crops = [_degraded(look.crop, resolution) for look in looks if look.crop is not None]
    return by_photo(looks, embedder.embed(crops))


def by_photo(looks: Sequence[SeenFace], found: Vectors) -> Vectors:
    """The embeddings of the faces that were found, with a row of NaN for each that was not."""
    vectors = np.full((len(looks), found.shape[1]), np.nan, np.float32)
    vectors[[look.crop is not None for look in looks]] = found
    return vectors


def pair_scores(pairs: Pairs, vectors: Vectors) -> Scores:
    cosines = np.einsum("ij,ij->i", *vectors[pairs.indexes.T])
    scores: Scores = np.nan_to_num(cosines, nan=NO_FACE)
    return scores


def cross_validate(pairs: Pairs, scores: Scores) -> NDArray[np.bool_]:
    """Whether each pair is judged rightly at the threshold that suits the other folds best."""
    right = np.zeros(len(scores), bool)
    for fold in np.unique(pairs.folds):
        held = pairs.folds == fold
        threshold = roc.best_threshold(scores[~held & pairs.same], scores[~held & ~pairs.same])
        right[held] = (scores[held] >= threshold) == pairs.same[held]
    return right


def timing(embedder: Embedder, faces: int = 200) -> list[dict[str, object]]:
    """The time to embed a face, alone and in a batch."""
    width, height = embedder.size
    crop = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    rows: list[dict[str, object]] = []
    for batch in sorted({1, embedder.model.card.input.batch}):
        runs = max(1, faces // batch)
        embedder.embed([crop] * batch)
        start = time.perf_counter()
        for _ in range(runs):
            embedder.embed([crop] * batch)
        seconds = (time.perf_counter() - start) / (runs * batch)
        rows.append({"batch": batch, "ms_per_face": 1e3 * seconds, "faces_per_s": 1 / seconds})
    return rows


def _whole(frame: Frame, embedder: Embedder) -> SeenFace:
    return SeenFace(Subject(faces=[]), resized(frame.pixels, *embedder.size))


def _degraded(crop: Pixels, resolution: int) -> Pixels:
    height, width = crop.shape[:2]
    small = resized(crop, width * resolution // SIDE, height * resolution // SIDE)
    return resized(small, width, height)
