"""Our speed and AP against the same networks in eager PyTorch, from file to boxes, on one core.

python -m facesieve.bench.compare_eager DATASET
"""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import torch
from msgspec.structs import replace
from tabulate import tabulate

from facesieve.bench.accuracy.datasets import Boxes, Sample, load_dataset
from facesieve.bench.accuracy.detections import SCORE_FLOOR, detect_dataset, detect_file
from facesieve.bench.accuracy.metrics import evaluate
from facesieve.bench.rigs.eager import EagerDetector
from facesieve.bench.rigs.synthetic import SYNTHETIC, timing_recipe
from facesieve.bench.rigs.trials import seconds_each, spread
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import DEFAULT_MAX_SIDE, PRECISIONS, Settings
from facesieve.export.importers.shared.ssd import SYNTHETIC_WEIGHTS
from facesieve.export.store import checked_weights

SMALL = ("dsfd-light", "pyramidbox-lite")
FULL_SIZE = ("dsfd", "dsfd-vgg", "pyramidbox")
LEAST_RATIO, MOST_AP_LOSS = 2.0, 0.5  # the targets, for the small networks


def compare(
    settings: Settings, samples: Sequence[Sample], timed: int, rounds: int
) -> dict[str, object]:
    recipe = timing_recipe(settings)
    synthetic = recipe.model_sha256 == SYNTHETIC
    weights = SYNTHETIC_WEIGHTS if synthetic else checked_weights(recipe.card)[0]
    peer = EagerDetector(recipe.card, weights, recipe.settings.max_side or DEFAULT_MAX_SIDE)
    threshold = recipe.settings.threshold or 0
    runners: list[Callable[[Path], Boxes]] = [
        partial(detect_file, Finder(recipe)),
        partial(peer.detect_file, threshold=threshold),
    ]
    # The first round warms both up. Taking turns spreads any drift of the machine over both.
    times = [
        [seconds_each(run, spread(samples, timed)) for run in runners] for _ in range(1 + rounds)
    ]
    ours, theirs = map(min, zip(*times[1:], strict=True))

    our_ap = their_ap = met = None
    if not synthetic:
        our_ap = evaluate(samples, detect_dataset(samples, settings)[0], threshold).ap
        floor = max(SCORE_FLOOR, recipe.card.floor)
        found = [peer.detect_file(sample.path, floor) for sample in samples]
        their_ap = evaluate(samples, found, threshold).ap
        if settings.detector in SMALL:
            met = theirs / ours >= LEAST_RATIO and their_ap - our_ap <= MOST_AP_LOSS
    return {
        "detector": settings.detector,
        "weights": SYNTHETIC if synthetic else "trained",
        "precision": recipe.settings.precision,
        "ms": round(1000 * ours, 1),
        "eager_ms": round(1000 * theirs, 1),
        "ratio": round(theirs / ours, 2),
        "ap": our_ap and round(our_ap, 2),
        "eager_ap": their_ap and round(their_ap, 2),
        "target_met": met,
    }


def main(argv: Sequence[str] | None = None) -> int:
    """Exits with 1 if a target is missed."""
    parser = argparse.ArgumentParser(description=str(__doc__).splitlines()[0])
    parser.add_argument("dataset", type=Path)
    parser.add_argument(
        "--detectors", nargs="+", choices=SMALL + FULL_SIZE, default=SMALL + FULL_SIZE
    )
    parser.add_argument("--precision", choices=PRECISIONS)
    parser.add_argument("--max-side", type=int, default=DEFAULT_MAX_SIDE)
    parser.add_argument(
        "--timed", type=int, default=60, help="images timed, if the network is small"
    )
    parser.add_argument("--timed-full-size", type=int, default=1, help="and if it is not")
    parser.add_argument("--rounds", type=int, default=2, help="the fastest counts")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args(argv)

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    samples = load_dataset(args.dataset)
    settings = Settings(max_side=args.max_side, single_pass=True, precision=args.precision)
    rows = [
        compare(
            replace(settings, detector=name),
            samples,
            args.timed if name in SMALL else args.timed_full_size,
            args.rounds,
        )
        for name in args.detectors
    ]
    table = tabulate(rows, headers="keys", tablefmt="github", missingval="-")
    print(json.dumps(rows, indent=2) if args.json else table)
    return int(any(row["target_met"] is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
