"""Running a detector over a data set."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.engine import medium
from facesieve.engine.cpu import usable_cores
from facesieve.engine.errors import EvidenceError
from facesieve.engine.recipe import prepare
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError, RunError

SCORE_FLOOR = 0.02  # AP needs the weak detections too


def detect_dataset(
    samples: Sequence[Sample],
    settings: Settings,
    *,
    floor: float = SCORE_FLOOR,
    workers: int | None = None,
) -> tuple[list[Boxes], Settings]:
    """Each sample's detections down to `floor`, and the settings with their defaults settled."""
    if workers is not None and workers < 1:
        raise ConfigError(f"workers must be at least 1, not {workers}")
    workers = workers or usable_cores()
    recipe = prepare(settings)
    floor = max(floor, recipe.card.floor)
    lowered = replace(recipe.settings, threshold=min(floor, recipe.settings.threshold or 0))
    local = threading.local()
    with replace(recipe, settings=lowered).hosted() as hosted:

        def detect(sample: Sample) -> Boxes:
            if not hasattr(local, "finder"):
                local.finder = Finder(hosted)
            return detect_file(local.finder, sample.path)

        with ThreadPoolExecutor(workers) as pool:
            results = pool.map(detect, samples)
            found = list(tqdm(results, total=len(samples), unit="image", leave=False, disable=None))
    return found, recipe.settings


def detect_file(finder: Finder, path: Path) -> Boxes:
    """From a picture file to its boxes, in this thread."""
    content = path.read_bytes()
    format = medium.sniff(content[: medium.HEAD_BYTES])
    if format is None:
        raise RunError(f"{path} is not a picture")
    try:
        return as_boxes(finder.find(next(medium.frames(format, content, finder.scale_needed))))
    except EvidenceError as error:
        raise RunError(f"{path}: {error}") from error


def as_boxes(faces: Iterable[Face]) -> Boxes:
    return np.array([(*face.box, face.score) for face in faces], np.float32).reshape(-1, 5)
