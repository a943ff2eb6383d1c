"""Calibrating a detector for INT8 on a user's photos, and checking the result against FP32."""

import tempfile
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from facesieve.bench.accuracy.datasets import Boxes
from facesieve.bench.accuracy.detections import detect_file
from facesieve.bench.accuracy.metrics import LEAST_IOU
from facesieve.bench.calibration.watcher import Watcher
from facesieve.engine import medium
from facesieve.engine.cpu import usable_cores
from facesieve.engine.recipe import Recipe, prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export import store
from facesieve.export.build import exported
from facesieve.export.card import Card, model_folders
from facesieve.export.errors import ConfigError, RunError
from facesieve.export.ranges import Ranges, write_ranges
from facesieve.kernels.nms import overlaps

MOST_PHOTOS = 200
LEAST_FACES = 10
LEAST_AGREEMENT = 0.95
SCORE_SLACK = 0.1  # a face agrees with one that scores this much under the threshold


def calibrate(detector: str, photos: list[Path]) -> tuple[Path, float]:
    """Measure ranges and install them. Gives their file, and the share of faces that agree."""
    recipe = prepare(Settings(detector=detector, precision="fp32", single_pass=True))
    # The ranges must suit the whole search, but the second opinion has ranges of its own.
    settings = replace(recipe.settings, single_pass=False)
    recipe = replace(recipe, settings=settings, card=replace(recipe.card, weighing=None))
    watcher = Watcher(recipe.card, recipe.graphs, usable_cores())
    finder = Finder(recipe, backend=watcher)
    for photo in photos:
        detect_file(finder, photo)
    ranges = watcher.ranges(len(photos))
    agreement = _agreement(recipe, ranges, photos)
    if agreement < LEAST_AGREEMENT:
        raise RunError(
            f"INT8 agrees with FP32 on {agreement:.1%} of faces, under the {LEAST_AGREEMENT:.0%} "
            "required; the ranges were not kept"
        )
    return write_ranges(recipe.card, ranges, model_folders()[-1]), agreement


def photos_in(folder: Path) -> list[Path]:
    """The folder's pictures, thinned evenly if there are many."""
    photos = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            if medium.sniff(file.read(medium.HEAD_BYTES)):
                photos.append(path)
    if not photos:
        raise ConfigError(f"{folder} is not a folder with pictures in it")
    return photos[:: -(-len(photos) // MOST_PHOTOS)]


def trial_graphs(card: Card, ranges: Ranges) -> dict[str, str]:
    """The INT8 graphs for ranges that are not installed."""
    with tempfile.TemporaryDirectory() as scratch:
        trial = write_ranges(card, ranges, Path(scratch))
        graphs = exported(card, *store.checked_weights(card), "int8", trial)
    return {network: str(path) for network, path in graphs.items()}


def _agreement(recipe: Recipe, ranges: Ranges, photos: list[Path]) -> float:
    """The share of either precision's faces that the other finds too."""
    threshold = recipe.settings.threshold or 0.0
    floor = max(threshold - SCORE_SLACK, threshold / 2)
    recipe = replace(recipe, settings=replace(recipe.settings, threshold=floor, single_pass=True))
    exact = Finder(recipe, usable_cores())
    rounded = Finder(replace(recipe, graphs=trial_graphs(recipe.card, ranges)), usable_cores())
    agreed = []
    for photo in photos:
        first, second = detect_file(exact, photo), detect_file(rounded, photo)
        agreed += [*_found_in(first, second, threshold), *_found_in(second, first, threshold)]
    if len(agreed) < 2 * LEAST_FACES:
        raise ConfigError(f"the photos must show at least {LEAST_FACES} faces, to check INT8 on")
    return float(np.mean(agreed))


def _found_in(rows: Boxes, others: Boxes, threshold: float) -> list[bool]:
    ious = overlaps(rows[rows[:, 4] >= threshold], others, False)
    return [bool((row >= LEAST_IOU).any()) for row in ious]
