"""The paper's generalised linear models of time and F1, and ours, on one split by image."""

import random
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from facesieve.export.errors import ConfigError
from facesieve.profiles.accuracy import interpolate, profile_curves
from facesieve.profiles.profile import Picture, Profile, Row
from facesieve.profiles.time_model import (
    Observation,
    TimeModel,
    detector_key,
    family,
    fit_time_model,
)

Floats = NDArray[np.float64]

LEAST_IMAGES = 10
_TEST_SHARE = 0.2


class Glm(msgspec.Struct):
    """A prediction is the sum of the terms, or its exponential for either kind of logarithm."""

    name: str
    family: Literal["gaussian", "negative binomial"] = "gaussian"
    log_response: bool = False
    concatenated: bool = False  # one term for each combination of the categories
    coefficients: dict[str, float] = {}


TIME_MODELS = (
    Glm("Gaussian"),
    Glm("Gaussian, log time", log_response=True),
    Glm("Negative binomial", "negative binomial"),
    Glm("Gaussian, concatenated", concatenated=True),
    Glm("Gaussian, concatenated, log time", log_response=True, concatenated=True),
)
F1_MODELS = (TIME_MODELS[0], TIME_MODELS[2], TIME_MODELS[3])


class Models(msgspec.Struct):
    """What `facesieve fit --output` writes."""

    format: Literal[2]
    time: list[Glm]
    f1: list[Glm]
    header: dict[str, TimeModel]  # by the machine's fingerprint


@dataclass(frozen=True)
class Fit:
    models: Models
    time_errors: list[dict[str, object]]  # on the images that were held out
    f1_errors: list[dict[str, object]]
    train_images: int
    test_images: int


@dataclass(frozen=True)
class _Case:
    image: tuple[Picture, int]  # the same in every profile of the same files
    categories: dict[str, str]
    value: float
    row: Row | None = None
    key: str = ""


def fit_models(profiles: Sequence[Profile], seed: int = 0) -> Fit:
    times, scores = _cases(profiles)
    images = list(dict.fromkeys(case.image for case in times))
    if len(images) < LEAST_IMAGES:
        raise ConfigError(
            f"too few rows to fit: {len(times)} from {len(images)} images, where at least "
            f"{LEAST_IMAGES} images are needed; profile more files, or raise --seconds"
        )
    train, test = _split(times, seed)
    truth, floor = _values(test), float(_values(train).min())
    time_models = [_fitted(model, train) for model in TIME_MODELS]
    predictions = {model.name: _predicted(model, test) for model in time_models}
    header = _header_models(profiles, train)
    predictions["Header"] = np.array(
        [header[c.categories["machine"]].row_s(c.key, c.image[0], c.row) for c in test if c.row]
    )
    time_errors: list[dict[str, object]] = [
        {"model": name}
        | errors(truth, predicted)
        # A linear model may predict no time at all, which has no logarithm.
        | errors(np.log(truth), np.log(np.maximum(predicted, floor / 2)), "log_")
        for name, predicted in predictions.items()
    ]
    f1_models, f1_errors = _fit_f1(profiles, scores, seed)
    held_out = len({case.image for case in test})
    models = Models(2, time_models, f1_models, header)
    return Fit(models, time_errors, f1_errors, len(images) - held_out, held_out)


def errors(truth: Floats, predicted: Floats, prefix: str = "") -> dict[str, object]:
    mse = float(np.mean((truth - predicted) ** 2))
    measures = {"mae": float(np.abs(truth - predicted).mean()), "rmse": mse**0.5, "mse": mse}
    return {prefix + name: value for name, value in measures.items()}


def _cases(profiles: Sequence[Profile]) -> tuple[list[_Case], list[_Case]]:
    times, scores = [], {}
    for profile in profiles:
        images = [(picture, place) for place, picture in enumerate(profile.images)]
        for run in profile.runs:
            method = f"{run.settings.detector} {run.settings.backend} {run.settings.precision}"
            kind = {"method": method, "resized": run.size_label}
            timed, key = kind | {"machine": profile.machine.fingerprint}, detector_key(run.settings)
            times += [_Case(images[r.image], timed, max(r.total, 1e-7), r, key) for r in run.rows]
            for image, f1 in zip(images, run.scores.image_f1 if run.scores else (), strict=False):
                scores[image, method, run.size_label] = _Case(image, kind, f1)
    return times, list(scores.values())


def _split(cases: list[_Case], seed: int) -> tuple[list[_Case], list[_Case]]:
    """No image is on both sides. A run with no image left to learn from is not tested."""
    images = list(dict.fromkeys(case.image for case in cases))
    held_out = set(random.Random(seed).sample(images, round(_TEST_SHARE * len(images))))
    train = [case for case in cases if case.image not in held_out]
    learnt = {_combination(case) for case in train}
    return train, [c for c in cases if c.image in held_out and _combination(c) in learnt]


def _combination(case: _Case) -> str:
    return ", ".join(case.categories.values())


def _terms(model: Glm, case: _Case) -> dict[str, float]:
    picture = case.image[0]
    levels = [f"{name}: {level}" for name, level in case.categories.items()]
    area = {"intercept": 1.0, "megapixels": picture.width * picture.height / 1e6}
    return area | dict.fromkeys([_combination(case)] if model.concatenated else levels, 1.0)


def _values(cases: Sequence[_Case]) -> Floats:
    return np.array([case.value for case in cases])


def _fitted(model: Glm, cases: Sequence[_Case]) -> Glm:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    terms = [_terms(model, case) for case in cases]
    names = list(dict.fromkeys(name for each in terms for name in each))
    design = np.array([[each.get(name, 0.0) for name in names] for each in terms])
    response = np.log(_values(cases)) if model.log_response else _values(cases)
    spread = (
        families.Gaussian() if model.family == "gaussian" else families.NegativeBinomial(alpha=1)
    )
    coefficients = np.zeros(len(names))
    coefficients[0] = 0 if model.family == "gaussian" else -30
    if response.any():  # statsmodels cannot start from a response that is all zero
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # every level has a term; the pseudo-inverse copes
            coefficients = GLM(response, design, spread).fit(wls_method="pinv").params
    return msgspec.structs.replace(
        model, coefficients=dict(zip(names, coefficients.tolist(), strict=True))
    )


def _predicted(model: Glm, cases: Sequence[_Case]) -> Floats:
    sums = np.array(
        [sum(model.coefficients[name] * x for name, x in _terms(model, c).items()) for c in cases]
    )
    return np.exp(sums) if model.log_response or model.family != "gaussian" else sums


def _header_models(profiles: Sequence[Profile], train: Sequence[_Case]) -> dict[str, TimeModel]:
    """Decoders that no training image needs are learnt from the profile's generated files."""
    finding: dict[str, dict[str, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for case in train:
        if case.row:
            finding[case.categories["machine"]][case.key].append((case.image[0], case.row))
    models = {}
    for machine, runs in finding.items():
        timed = [pair for pairs in runs.values() for pair in pairs]
        known = {family(picture) for picture, _ in timed}
        generated = [
            (profile.images[row.image], row)
            for profile in profiles
            if profile.machine.fingerprint == machine
            for row in profile.decoding
            if family(profile.images[row.image]) not in known
        ]
        models[machine] = fit_time_model(timed + generated, runs)
    return models


def _fit_f1(
    profiles: Sequence[Profile], cases: list[_Case], seed: int
) -> tuple[list[Glm], list[dict[str, object]]]:
    if len({case.image for case in cases}) < LEAST_IMAGES:
        return [], []
    train, test = _split(cases, seed)
    models = [_fitted(model, train) for model in F1_MODELS]
    table: list[dict[str, object]] = [
        {"model": model.name, "of": "an image"} | errors(_values(test), _predicted(model, test))
        for model in models
    ]
    # Ours predicts the whole set's F1, here at each inner size from all the others.
    pairs = []
    for curve in (curve for profile in profiles for curve in profile_curves(profile)):
        sides, f1 = curve.sides, [row[0] for row in curve.f1]
        for i in range(1, len(sides) - 1):
            pairs.append(
                (f1[i], interpolate(sides[:i] + sides[i + 1 :], f1[:i] + f1[i + 1 :], sides[i]))
            )
    if pairs:
        table.append({"model": "Size curve", "of": "the data set"} | errors(*np.array(pairs).T))
    return models, table
