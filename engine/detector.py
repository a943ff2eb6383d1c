"""What a detector must offer: boxes for upright faces in one picture, at the size given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module

import numpy as np

from facesieve.engine.backend import Network
from facesieve.engine.frame import Pixels
from facesieve.export.card import Card
from facesieve.kernels.boxes import Detections


class Detector(ABC):
    """For one thread at a time, unless its networks are for many."""

    pads = False  # whether its cost depends on how many shapes it sees

    def __init__(
        self, card: Card, networks: Mapping[str, Network], options: Mapping[str, str | float]
    ) -> None:
        self.card = card
        self.networks = networks
        self.options = options
        self.smallest_face = float(options.get("min_size", card.smallest_face))

    def canvas_size(self, width: int, height: int) -> tuple[int, int]:
        """The size to which a picture must be padded, at its right and bottom."""
        return width, height

    def new_canvas(self, width: int, height: int) -> Pixels:
        """Memory for a picture that `detect` will get."""
        return np.empty((height, width, 3), np.uint8)

    def resizes(self, pixels: Pixels, size: tuple[int, int]) -> bool:
        """Whether its device should bring the picture to this width and height."""
        return False

    @abstractmethod
    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        """The faces in a contiguous picture, after suppression. See `Network.run`."""


def open_detector(
    card: Card, networks: Mapping[str, Network], options: Mapping[str, str | float]
) -> Detector:
    module = import_module(f"facesieve.engine.detectors.{card.decoder}")
    detector: Detector = module.DETECTOR(card, networks, options)
    return detector
