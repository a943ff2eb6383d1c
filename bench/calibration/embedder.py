"""Calibrating an embedder for INT8 on the faces in some photos, and checking it against FP32."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from facesieve.bench.calibration.detector import LEAST_FACES, trial_graphs
from facesieve.bench.calibration.watcher import Watcher
from facesieve.engine.recipe import prepare
from facesieve.engine.recognition.align import aligned
from facesieve.engine.recognition.embedder import Embedder, prepare_embedder
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.card import model_folders
from facesieve.export.errors import ConfigError, RunError
from facesieve.export.ranges import write_ranges

LEAST_COSINE = 0.98


def calibrate_embedder(name: str, photos: Sequence[Path]) -> tuple[Path, float]:
    """Measure ranges and install them. Gives their file, and the mean cosine with FP32."""
    recipe = prepare(Settings(precision="fp32"))
    backend, finder = recipe.backend(), Finder(recipe)
    model = prepare_embedder(name, backend, "fp32")
    watcher = Watcher(model.card, {"net": model.graph})
    watched, crops = Embedder(model, watcher), []
    for frame in map(read_photo, photos):
        crops += [aligned(frame, face, watched.size) for face in finder.find(frame)[:1]]
    if len(crops) < LEAST_FACES:
        raise ConfigError(f"at least {LEAST_FACES} of the photos must show a face")
    for crop in crops:  # one a run, since a range covers a share of the runs
        watched.embed([crop])
    ranges = watcher.ranges(len(crops))
    graph = trial_graphs(model.card, ranges)["net"]
    rounded = Embedder(replace(model, graph=graph), backend).embed(crops)
    cosine = float((rounded * Embedder(model, backend).embed(crops)).sum(axis=1).mean())
    if cosine < LEAST_COSINE:
        raise RunError(
            f"INT8's embeddings have a mean cosine of {cosine:.3f} with FP32's, under the "
            f"{LEAST_COSINE} required; the ranges were not kept"
        )
    return write_ranges(model.card, ranges, model_folders()[-1]), cosine
