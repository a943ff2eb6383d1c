"""WIDER FACE's official easy, medium and hard scores, on whichever images are present.

It differs from `metrics` as the official toolkit does: a box includes both of its end pixels, the
lists in the .mat files say which faces count, and the curve is sampled at 1,000 rescaled scores.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.bench.accuracy.metrics import Match, match_all
from facesieve.export.errors import ConfigError

LEVELS = ("easy", "medium", "hard")
STEPS = 1000
_END_PIXEL = np.array([0, 0, 1, 1, 0], np.float32)


def load_levels(folder: Path, samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    """For each level, the samples with the official boxes, and those outside it ignored."""
    levels = {}
    for level in LEVELS:
        path = next(folder.rglob(f"wider_{level}_val.mat"), None)
        if path is None:
            raise ConfigError(f"{folder} holds no wider_{level}_val.mat")
        faces = _read_level(path)
        if unknown := [sample.name for sample in samples if _stem(sample) not in faces]:
            raise ConfigError(f"{unknown[0]} is not in WIDER's validation set, which {path} lists")
        levels[level] = [
            replace(sample, boxes=faces[_stem(sample)][0], ignored=faces[_stem(sample)][1])
            for sample in samples
        ]
    return levels


def official_matches(
    level: Sequence[Sample], found: Sequence[Boxes]
) -> tuple[list[Match], list[Match]]:
    """The matches as they are, and with each score lowered to the step that first admits it."""
    widened = [replace(sample, boxes=sample.boxes + _END_PIXEL[:4]) for sample in level]
    matches = match_all(widened, [rows + _END_PIXEL for rows in found])
    scores = np.concatenate([rows[:, 4] for rows in found]).astype(np.float64).round(6)
    low, high = (scores.min(), scores.max()) if len(scores) else (0, 1)
    span = (high - low) or 1
    stepped = [
        replace(m, scores=np.minimum(np.floor((m.scores - low) / span * STEPS), STEPS - 1))
        for m in matches
    ]
    return matches, stepped


def _stem(sample: Sample) -> str:
    return PurePosixPath(sample.name).stem


def _read_level(path: Path) -> dict[str, tuple[Boxes, NDArray[np.bool_]]]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    faces = {}
    try:
        mat = loadmat(path)
        for event in zip(
            *(mat[key][:, 0] for key in ("file_list", "face_bbx_list", "gt_list")), strict=True
        ):
            for name, xywh, wanted in zip(*(cells[:, 0] for cells in event), strict=True):
                boxes = xywh.astype(np.float32).reshape(-1, 4)
                boxes[:, 2:] += boxes[:, :2]
                faces[str(name[0])] = boxes, ~np.isin(np.arange(1, len(boxes) + 1), wanted)
    except (MatReadError, OSError, ValueError, LookupError) as error:
        raise ConfigError(f"{path} is not one of WIDER's lists: {error}") from error
    return faces
