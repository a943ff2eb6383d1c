"""Viola-Jones: OpenCV's Haar cascades, alone or combined."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facesieve.engine.backend import Network
from facesieve.engine.detector import Detector
from facesieve.engine.frame import Pixels
from facesieve.export.card import Card
from facesieve.export.errors import ConfigError
from facesieve.export.store import find_weights
from facesieve.kernels.boxes import COLUMNS, SCORE, TURNS, Detections
from facesieve.kernels.nms import nms

CASCADES = {
    "default": "haarcascade_frontalface_default.xml",
    "alt": "haarcascade_frontalface_alt.xml",
    "alt2": "haarcascade_frontalface_alt2.xml",
    "alt_tree": "haarcascade_frontalface_alt_tree.xml",
    "profile": "haarcascade_profileface.xml",
}
EVEN_ODDS = 4  # this many windows on one face score 0.5


class Haar(Detector):
    """A face's score rises with the number of windows that agree on it."""

    def __init__(
        self, card: Card, networks: Mapping[str, Network], options: Mapping[str, str | float]
    ) -> None:
        super().__init__(card, networks, options)
        self._cascades = {name: _load(card, name) for name in _names(str(options["cascades"]))}
        window = min(cascade.getOriginalWindowSize()[0] for cascade in self._cascades.values())
        self.smallest_face = max(self.smallest_face, window)
        self._search = {
            "scaleFactor": float(options["scale_factor"]),
            "minNeighbors": int(options["neighbours"]),
            "minSize": (int(options["min_size"]),) * 2,
        }

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        grey = cv2.cvtColor(canvas, cv2.COLOR_RGB2GRAY)
        found = [self._run(cascade, grey) for cascade in self._cascades.values()]
        if "profile" in self._cascades:  # it knows only one side of the head
            mirrored = self._run(self._cascades["profile"], cv2.flip(grey, 1))
            mirrored[:, [0, 2]] = grey.shape[1] - mirrored[:, [2, 0]]
            found.append(mirrored)
        rows = np.concatenate(found)
        return nms(rows[rows[:, SCORE] >= threshold], self.card.nms)

    def _run(self, cascade: Any, grey: Any) -> Detections:
        boxes, windows = cascade.detectMultiScale2(grey, **self._search)
        rows = np.full((len(boxes), COLUMNS), np.nan, np.float32)
        rows[:, :4] = np.reshape(boxes, (-1, 4))
        rows[:, 2:4] += rows[:, :2]
        rows[:, SCORE] = np.ravel(windows) / (np.ravel(windows) + EVEN_ODDS)
        rows[:, TURNS] = 0
        return rows


def _names(text: str) -> list[str]:
    names = re.findall(r"[^\s,+;]+", text.lower().replace("-", "_"))
    if names == ["all"]:
        return list(CASCADES)
    if not names or not set(names) <= set(CASCADES):
        known = ", ".join(CASCADES)
        raise ConfigError(f"cascades must be all, or some of {known}, not {text!r}")
    return names


def _load(card: Card, name: str) -> Any:
    path = (find_weights(card) or Path()) / CASCADES[name]
    if not hasattr(cv2, "CascadeClassifier") or not path.is_file():
        raise ConfigError(
            "haar needs the contrib build of OpenCV, which another OpenCV wheel has displaced; run "
            "`pip install --force-reinstall --no-deps opencv-contrib-python-headless`, "
            "or choose another detector"
        )
    # From memory, because OpenCV cannot open a Windows path that is not ASCII.
    stored = cv2.FileStorage(
        path.read_text("latin-1"), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY
    )
    cascade = cv2.CascadeClassifier()
    if not cascade.read(stored.getFirstTopLevelNode()):
        raise ConfigError(f"{path} is not a cascade")
    return cascade


DETECTOR = Haar
