"""Validating back ends: the known pictures on each, against ONNX Runtime in FP32."""

import hashlib
import platform
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from facesieve import __version__
from facesieve.engine.backend import open_backend
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import Recipe, prepare
from facesieve.engine.sample_pictures import PORTRAIT_FACE, known_pictures
from facesieve.engine.search.finder import Finder
from facesieve.engine.selftest.scan import FileCheck
from facesieve.engine.settings import BACKENDS, Settings
from facesieve.export.errors import ConfigError, FacesieveError
from facesieve.export.store import digest
from facesieve.kernels.boxes import SCORE, Detections
from facesieve.kernels.nms import overlaps

REFERENCE = ("onnxruntime", "fp32")
Found = dict[str, Detections]  # by picture


class Limit(NamedTuple):
    mean_iou: float
    most_score_change: float
    least_iou: float = 0.6  # the least rounding can swap two boxes of one face that nearly tie


LIMITS = {"fp32": Limit(0.98, 0.01), "fp16": Limit(0.95, 0.03), "int8": Limit(0.85, 0.2)}


class Comparison(msgspec.Struct):
    faces: int
    reference_faces: int
    least_iou: float
    mean_iou: float
    most_score_change: float


class BackendCheck(msgspec.Struct, kw_only=True):
    detector: str
    backend: str
    precision: str
    result: Literal["pass", "fail", "unavailable"]
    cause: str | None = None
    device: str | None = None
    threshold: float | None = None
    versions: dict[str, str] = {}
    model_sha256: str | None = None
    graph_sha256: dict[str, str] = {}
    pictures: dict[str, Comparison] = {}


def report(checks: list[BackendCheck], files: list[FileCheck]) -> dict[str, object]:
    results = [check.result for check in checks] + [file.result for file in files]
    return {
        "facesieve_selftest": 1,
        "result": "fail" if "fail" in results else "pass",
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "facesieve": __version__,
        "host": platform.node(),
        "system": platform.platform(),
        "python": platform.python_version(),
        "reference": " ".join(REFERENCE),
        "limits": {precision: limit._asdict() for precision, limit in LIMITS.items()},
        "picture_sha256": {
            name: hashlib.sha256(pixels.tobytes()).hexdigest()
            for name, pixels in known_pictures().items()
        },
        "checks": checks,
        "evidence": files,
    }


def validate(
    detector: str | None, backend: str | None, precision: str | None
) -> Iterator[BackendCheck]:
    """The reference first. What was asked for by name must be available."""
    reference = prepare(Settings(detector=detector, backend=REFERENCE[0], precision=REFERENCE[1]))
    pairs = [
        (name, offered)
        for name in ([backend] if backend else BACKENDS)
        for offered in open_backend(name).forms
        if precision in (None, offered) and reference.graphs
    ]
    recipes: dict[tuple[str, str], Recipe | ConfigError] = {}
    for name, offered in pairs:
        try:
            asked = Settings(detector=reference.settings.detector, backend=name, precision=offered)
            recipes[name, offered] = prepare(asked)
        except ConfigError as error:
            recipes[name, offered] = error
    if (backend or precision) and not any(isinstance(r, Recipe) for r in recipes.values()):
        asked_for = " in ".join(filter(None, (backend, precision)))
        cause = next(iter(recipes.values()), f"{reference.card.name} does not run on {asked_for}")
        raise ConfigError(str(cause))
    recipes.pop(REFERENCE, None)

    expected = _find(reference)
    yield _check(reference, expected, expected, _misses_the_truth(reference, expected))
    for (name, offered), recipe in recipes.items():
        labels = {"detector": reference.card.name, "backend": name, "precision": offered}
        if isinstance(recipe, ConfigError):
            yield msgspec.convert(
                labels | {"result": "unavailable", "cause": str(recipe)}, BackendCheck
            )
            continue
        try:
            yield _check(recipe, _find(recipe), expected)
        except FacesieveError as error:
            yield _check(recipe, {}, {}, str(error))


def _find(recipe: Recipe) -> Found:
    """Down to half the threshold, so that a face near it is not lost by a hair."""
    lowered = replace(recipe.settings, threshold=(recipe.settings.threshold or 0) / 2)
    found = {}
    with replace(recipe, settings=lowered).hosted() as hosted, closing(Finder(hosted)) as finder:
        for name, pixels in known_pictures().items():
            faces = finder.find(Frame(pixels, pixels.shape[1], pixels.shape[0]))
            rows = np.array([(*face.box, face.score) for face in faces], np.float32)
            found[name] = rows.reshape(-1, SCORE + 1)
    return found


def _misses_the_truth(recipe: Recipe, found: Found) -> str | None:
    threshold = recipe.settings.threshold or 0
    truth = np.array([PORTRAIT_FACE], np.float32)
    if not (overlaps(truth, _passing(found["portrait"], threshold), False) >= 0.5).any():
        return "the face in the portrait was not found"
    return "a face was found in `no face`" if len(_passing(found["no face"], threshold)) else None


def _check(recipe: Recipe, found: Found, expected: Found, cause: str | None = None) -> BackendCheck:
    settings = recipe.settings
    threshold, limit = settings.threshold or 0, LIMITS[str(settings.precision)]
    pictures = {name: compare(found[name], expected[name], threshold) for name in found}
    wrong = [
        name
        for name, picture in pictures.items()
        if picture.least_iou < limit.least_iou
        or picture.most_score_change > limit.most_score_change
    ]
    if pictures and mean_iou(pictures) < limit.mean_iou:
        wrong += [name for name, picture in pictures.items() if picture.mean_iou < limit.mean_iou]
    if wrong:
        cause = f"differs from the reference on: {', '.join(dict.fromkeys(wrong))}"
    return BackendCheck(
        detector=recipe.card.name,
        backend=str(settings.backend),
        precision=str(settings.precision),
        result="fail" if cause else "pass",
        cause=cause,
        device=recipe.device,
        threshold=threshold,
        versions=recipe.versions,
        model_sha256=recipe.model_sha256,
        graph_sha256={name: digest(Path(path)) for name, path in recipe.graphs.items()},
        pictures=pictures,
    )


def compare(found: Detections, expected: Detections, threshold: float) -> Comparison:
    """Each face that passes the threshold on either side, against its closest on the other."""
    ious: list[float] = []
    changes = [0.0]
    nothing = np.zeros((1, SCORE + 1), np.float32)
    for ours, others in ((found, expected), (expected, found)):
        faces, others = _passing(ours, threshold), np.concatenate([nothing, others])
        shared = overlaps(faces, others, False)
        ious += shared.max(1).tolist()
        changes += np.abs(faces[:, SCORE] - others[shared.argmax(1), SCORE]).tolist()
    counts = (len(_passing(rows, threshold)) for rows in (found, expected))
    measures = (min(ious, default=1), fmean(ious or [1]), max(changes))
    return Comparison(next(counts), next(counts), *(round(value, 4) for value in measures))


def mean_iou(pictures: dict[str, Comparison]) -> float:
    """Over all their faces."""
    weights = [picture.faces + picture.reference_faces for picture in pictures.values()]
    return (
        fmean([picture.mean_iou for picture in pictures.values()], weights) if any(weights) else 1
    )


def _passing(rows: Detections, threshold: float) -> Detections:
    return rows[rows[:, SCORE] >= threshold]
