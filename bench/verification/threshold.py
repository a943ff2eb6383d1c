"""Calibrating an embedder on pairs: its threshold, and the faces that the threshold holds for."""

import math

import numpy as np
from numpy.typing import NDArray

from facesieve.bench.verification.pairs import Pairs
from facesieve.bench.verification.roc import Scores, share_passing, threshold_at
from facesieve.bench.verification.study import RESOLUTIONS, YAW_EDGES, embed, look_at
from facesieve.engine.frame import Frame
from facesieve.engine.recognition.embedder import Vectors
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.recognition.verifier import SeenFace, Verifier
from facesieve.engine.resize import resized
from facesieve.export.card import Decision
from facesieve.export.errors import ConfigError

DEFAULT_RATE = 0.001
LEAST_PAIRS = 10  # of each kind, behind any rate
LEAST_ERRORS = 3  # a rate that allows fewer false matches than this has not been measured
MOST_CROSSED = 2000  # photos that are each compared with every other person's
# Smaller or more turned faces are covered while their errors stay this near the measured rates.
FALSE_MATCH_FACTOR, MISS_MARGIN = 2, 0.05

Indexes = NDArray[np.int64]


def calibrate(
    pairs: Pairs, verifier: Verifier, rate: float | None = None, threshold: float | None = None
) -> Decision:
    """The threshold that gives this false-match rate, by default as near 0.001 as can be told.

    Given a `threshold`, it measures the rates and limits of that one.
    """
    if rate is not None and not 0 < rate < 1:
        raise ConfigError(f"the false-match rate must lie between 0 and 1, not {rate}")
    looks = look_at(pairs, verifier)
    vectors = embed(looks, verifier.embedder)
    genuine, impostor = pairs.indexes[pairs.same], _impostors(pairs)
    hits, misses = _scores(vectors, genuine), _scores(vectors, impostor)
    if min(len(hits), len(misses)) < LEAST_PAIRS:
        raise ConfigError(f"calibrating needs {LEAST_PAIRS} pairs of each kind with faces found")
    least = LEAST_ERRORS / len(misses)
    if rate is not None and rate < least:
        raise ConfigError(
            f"{len(misses)} pairs of different people cannot measure a false-match rate of "
            f"{rate:g}; that takes {math.ceil(LEAST_ERRORS / rate)}"
        )
    if threshold is None:
        lowest = threshold_at(misses, rate or max(least, DEFAULT_RATE))
        threshold = min(1, math.ceil(1e4 * lowest) / 1e4)
    false_match = float(share_passing(misses, threshold))
    false_non_match = 1 - float(share_passing(hits, threshold))

    def holds(vectors: Vectors, genuine: Indexes, impostor: Indexes) -> bool:
        hits, misses = _scores(vectors, genuine), _scores(vectors, impostor)
        if min(len(hits), len(misses)) < LEAST_PAIRS:
            return False
        allowed = FALSE_MATCH_FACTOR * max(false_match, 1 / len(misses))
        return bool(
            share_passing(misses, threshold) <= allowed
            and 1 - share_passing(hits, threshold) <= false_non_match + MISS_MARGIN
        )

    sizes = [look.subject.size for look in looks if look.subject.size]
    smallest = round(float(np.quantile(sizes, 0.05)))
    for size in sorted((size for size in RESOLUTIONS if size < smallest), reverse=True):
        shrunk = _look_smaller(pairs, looks, verifier, size)
        seen = any(look.crop is not None for look in shrunk)
        if not (seen and holds(embed(shrunk, verifier.embedder), genuine, impostor)):
            break
        smallest = size

    yaws = np.abs(np.array([look.subject.yaw for look in looks], float))
    bands = np.digitize(yaws, YAW_EDGES[1:-1])
    largest = YAW_EDGES[1]
    for band, edge in enumerate(YAW_EDGES[2:], 1):
        if not holds(vectors, *(kind[bands[kind].max(1) == band] for kind in (genuine, impostor))):
            break
        largest = edge
    return Decision(
        threshold=threshold,
        source=f"measured on {pairs.name}: {len(hits)} pairs of one person and {len(misses)} of "
        f"two, with {verifier.recipe.card.name}, in {verifier.embedder.model.precision}",
        false_match_rate=float(f"{false_match:.2g}"),
        false_non_match_rate=float(f"{false_non_match:.2g}"),
        smallest_face=smallest,
        largest_yaw=largest,
    )


def _impostors(pairs: Pairs) -> Indexes:
    """Where people are named, any two of them make a pair, which measures far lower rates."""
    if pairs.people is None:
        return pairs.indexes[~pairs.same]
    chosen = np.unique(np.linspace(0, len(pairs.people) - 1, MOST_CROSSED).astype(np.int64))
    people = np.unique(pairs.people, return_inverse=True)[1][chosen]
    crossed: Indexes = chosen[np.argwhere(np.triu(people[:, None] != people))]
    return crossed


def _scores(vectors: Vectors, indexes: Indexes) -> Scores:
    """Of the pairs with both faces found. A pair without them gets no verdict, so is no error."""
    chunks = np.array_split(indexes, 1 + len(indexes) // 4096)
    scores = np.concatenate([np.einsum("ij,ij->i", *vectors[chunk.T]) for chunk in chunks])
    found: Scores = scores[~np.isnan(scores)]
    return found


def _look_smaller(
    pairs: Pairs, looks: list[SeenFace], verifier: Verifier, size: int
) -> list[SeenFace]:
    """Each photo shrunk until its face has this size, and searched again."""
    smaller = []
    for photo, look in zip(pairs.photos, looks, strict=True):
        if look.subject.size and look.subject.size > size:
            frame, scale = read_photo(photo), size / look.subject.size
            width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
            shrunk = Frame(resized(frame.pixels, width, height), width, height)
            smaller.append(verifier.look(shrunk, "central"))
        else:
            smaller.append(look)
    return smaller
