"""Fits a card's `weighing`: python -m facesieve.bench.calibration.weighing DATA DETECTOR...

DATA holds wider-few/, no-faces/ and no-faces-more/. Only the even images of each are used, as they
are and under a few conditions. It prints the lines to put in each card.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from facesieve.bench.accuracy.conditions import changed
from facesieve.bench.accuracy.datasets import Boxes, load_dataset
from facesieve.bench.default_passes import no_face_photos
from facesieve.engine import medium
from facesieve.engine.detector import open_detector
from facesieve.engine.recipe import prepare, with_second_opinion
from facesieve.engine.search import verdict
from facesieve.engine.search.strategy import Search, decoding_scale
from facesieve.engine.settings import Settings
from facesieve.export.card import Weighing
from facesieve.kernels.nms import overlaps

Floats = NDArray[np.float64]

# How much each version of a photo counts. Most evidence is upright and well lit.
UNCHANGED = 6.0
WITH_FACES = {"mirrored": UNCHANGED, "thumbnail": 0.5} | dict.fromkeys(
    ("sideways", "tilted", "dark", "distant", "blurred", "close-up", "infrared", "compressed"), 1.0
)
WITH_NONE = {"mirrored": UNCHANGED, "sideways": 1.0, "dark": 1.0}
ON_A_FACE, OFF_ANY_FACE = 0.4, 0.25  # IoU; a box between them is left out
FLAGGED = 0.05  # of these photos with no face, of which nearly half show animals
_CUTS, _SOFTNESS = np.linspace(-1, 1, 41), 0.25  # logits; a soft count hangs on no one photo
_RIDGE = 0.5
_FOR_A_FACE = ("proposal", "best", "study", "second", "dim")  # the other facts speak against one
_FIELDS = Weighing.__struct_fields__


class Photo(NamedTuple):
    content: bytes
    boxes: Boxes
    weight: float


class Examined(NamedTuple):
    facts: NDArray[np.float32]  # a row for each box
    ious: NDArray[np.float32]  # with the nearest face
    weight: float
    has_faces: bool


def photos(data: Path) -> Iterator[Photo]:
    labelled = [
        (s.path, s.boxes, WITH_FACES) for s in load_dataset(data / "wider-few", half="even")
    ]
    empty = [
        (path, np.zeros((0, 4), np.float32), WITH_NONE) for path in no_face_photos(data, "even")
    ]
    for seed, (path, boxes, weights) in enumerate(labelled + empty):
        yield Photo(path.read_bytes(), boxes, UNCHANGED)
        pixels = medium.read_picture(path).pixels
        for name, weight in weights.items():
            content, moved = changed(name, pixels, boxes, seed)
            yield Photo(content, moved[~np.isnan(moved[:, 0])], weight)


def examine(name: str, examples: list[Photo]) -> tuple[list[Examined], float]:
    """What the search makes of each photo, and the card's threshold."""
    recipe = prepare(Settings(detector=name))
    card = replace(recipe.card, weighing=Weighing(*[0.0] * len(_FIELDS)))
    settings, backend = recipe.settings, recipe.backend()
    graphs = with_second_opinion(recipe).graphs
    networks = {key: backend.load(Path(path)) for key, path in graphs.items()}
    detector, found = open_detector(card, networks, settings.options), []
    for photo in examples:
        frame = next(medium.frames("jpeg", photo.content, partial(decoding_scale, settings)))
        search = Search(detector, settings, frame.pixels, (frame.width, frame.height))
        if search.has_room:
            findings = search.gather()
            ious = overlaps(findings.opinions.rows, photo.boxes, False).max(axis=1, initial=0)
            facts = verdict.terms(findings)
            found.append(Examined(facts, ious, photo.weight, len(photo.boxes) > 0))
    return found, card.threshold or 0.5


def fit(examined: list[Examined], threshold: float) -> Weighing:
    """A logistic regression, brought to the detector's own scale of scores.

    The threshold comes to flag a set share of the photos with no face, and the median face keeps
    the score that it had.
    """
    facts = np.concatenate([each.facts for each in examined]).astype(float)
    ious = np.concatenate([each.ious for each in examined])
    weights = np.concatenate([np.full(len(each.ious), each.weight) for each in examined])
    is_face = ious >= ON_A_FACE
    numbers = _regression(facts, is_face, weights * (is_face | (ious < OFF_ANY_FACE)))

    empty = [each for each in examined if not each.has_faces and each.weight == UNCHANGED]
    highest = np.array([(each.facts @ numbers).max(initial=-np.inf) for each in empty])
    flagged = expit((highest - _CUTS[:, None]) / _SOFTNESS).mean(axis=1)
    numbers[_FIELDS.index("bias")] -= _CUTS[np.abs(flagged - FLAGGED).argmin()]

    faces = facts[is_face & (weights == UNCHANGED)]
    own = np.median(faces[:, _FIELDS.index("proposal")]) - logit(threshold)
    numbers *= own / np.median(faces @ numbers)
    numbers[_FIELDS.index("bias")] += logit(threshold)
    return Weighing(*(numbers.round(2) + 0).tolist())


def _regression(facts: Floats, is_face: NDArray[np.bool_], weights: Floats) -> Floats:
    def loss(numbers: Floats) -> tuple[float, Floats]:
        logits = facts @ numbers
        cost = weights @ np.logaddexp(0, np.where(is_face, -logits, logits))
        slope = (weights * (expit(logits) - is_face)) @ facts
        return float(cost + _RIDGE * numbers @ numbers), slope + 2 * _RIDGE * numbers

    bounds = [(0, None) if name in _FOR_A_FACE else (None, 0) for name in _FIELDS[1:]]
    start = np.zeros(len(_FIELDS))
    numbers: Floats = minimize(loss, start, jac=True, bounds=[(None, None), *bounds]).x
    return numbers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("detectors", nargs="+")
    args = parser.parse_args()
    examples = list(photos(args.data))
    for name in args.detectors:
        numbers = asdict(fit(*examine(name, examples))).items()
        print(f"# {name}\nweighing:", *(f"  {k}: {v}" for k, v in numbers), sep="\n", flush=True)


if __name__ == "__main__":
    main()
