"""A detector's best boxes, labelled by their overlap with annotated faces, and cut out."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.bench.accuracy.detections import detect_file
from facesieve.engine.detectors.mtcnn import FACTOR, pyramid
from facesieve.engine.frame import Pixels
from facesieve.engine.recipe import prepare
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from facesieve.kernels.cascade import crops
from facesieve.kernels.nms import overlaps

PER_IMAGE = 300
FACE_IOU, BACKGROUND_IOU = 0.5, 0.3
PROPOSAL_NMS = 0.7  # as in a region proposal network
SIDE = 48


@dataclass(frozen=True, slots=True)
class Proposals:
    path: Path
    boxes: Boxes  # with the detector's score
    is_face: NDArray[np.bool_]

    def patches(self) -> Pixels:
        """The square around each box, at SIDE pixels."""
        picture = np.array(read_photo(self.path).pixels)
        centres = (self.boxes[:, :2] + self.boxes[:, 2:4]) / 2
        half = (self.boxes[:, 2:4] - self.boxes[:, :2]).max(axis=1, keepdims=True) / 2
        patches = np.empty((len(half), SIDE, SIDE, 3), np.uint8)
        squares = np.hstack([centres - half, centres + half])
        crops(picture, *pyramid(picture, FACTOR), squares, patches)
        return patches


def open_proposer(detector: str) -> Finder:
    """The detector with no threshold, and with suppression loosened."""
    settings = Settings(detector=detector, threshold=1e-6, single_pass=True, precision="fp32")
    recipe = prepare(settings)
    if recipe.card.anchors is None:
        raise ConfigError(f"{detector} does not score every anchor, so it proposes too few boxes")
    return Finder(replace(recipe, card=replace(recipe.card, nms=PROPOSAL_NMS)))


def propose(proposer: Finder, sample: Sample) -> Proposals:
    return label(sample, detect_file(proposer, sample.path)[:PER_IMAGE])


def label(sample: Sample, boxes: Boxes) -> Proposals:
    """Boxes between the two overlaps, or on an ignored face, are neither kind and are dropped."""
    ious = overlaps(boxes, sample.boxes, False)
    is_face = ious[:, ~sample.ignored].max(axis=1, initial=0) > FACE_IOU
    kept = is_face | (ious.max(axis=1, initial=0) < BACKGROUND_IOU)
    return Proposals(sample.path, boxes[kept], is_face[kept])


def shrunk(patches: Pixels, side: int) -> Pixels:
    """Area averaging never mixes two patches, so a column of them is resized at once."""
    columns = np.array_split(patches, 1 + len(patches) // 512)
    parts = [
        cv2.resize(
            part.reshape(-1, SIDE, 3), (side, side * len(part)), interpolation=cv2.INTER_AREA
        )
        for part in columns
    ]
    return np.concatenate(parts).astype(np.uint8, copy=False).reshape(-1, side, side, 3)
