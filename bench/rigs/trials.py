"""One setting's accuracy and speed: a line in the study's tables."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.bench.accuracy.detections import detect_dataset, detect_file
from facesieve.bench.accuracy.metrics import Accuracy, Match, accuracy, match_all
from facesieve.bench.rigs.synthetic import SYNTHETIC, timing_recipe
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings


@dataclass(frozen=True)
class Trial:
    """What was not measured is None. Synthetic weights have seconds only."""

    label: str  # the precision, and whether the weights are synthetic
    seconds: float | None  # an image, from file to boxes, on one core
    matches: list[Match] | None = None
    accuracy: Accuracy | None = None
    right_counts: float | None = None  # the share of images with as many boxes as faces


def run_trial(settings: Settings, samples: Sequence[Sample], timed: int, scored: bool) -> Trial:
    """Seconds on `timed` of the samples and, if `scored`, accuracy on all."""
    recipe, seconds = timing_recipe(settings), None
    label = str(recipe.settings.precision)
    label += ", synthetic weights" if recipe.model_sha256 == SYNTHETIC else ""
    if timed:
        finder, chosen = Finder(recipe), spread(samples, timed)
        passes = [seconds_each(lambda path: detect_file(finder, path), chosen) for _ in range(2)]
        seconds = passes[1]  # the first compiles
        finder.close()
    if recipe.model_sha256 == SYNTHETIC or not scored:
        return Trial(label, seconds)
    found, settled = detect_dataset(samples, settings)
    matches, threshold = match_all(samples, found), settled.threshold or 0
    right = sum(int((match.scores >= threshold).sum()) == match.faces for match in matches)
    return Trial(label, seconds, matches, accuracy(matches, threshold), right / len(matches))


def spread(samples: Sequence[Sample], count: int) -> Sequence[Sample]:
    """At most this many, evenly spaced."""
    return samples[:: max(1, len(samples) // count)][:count]


def seconds_each(detect: Callable[[Path], Boxes], samples: Sequence[Sample]) -> float:
    start = time.perf_counter()
    for sample in samples:
        detect(sample.path)
    return (time.perf_counter() - start) / len(samples)
