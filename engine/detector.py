"""What a detector must offer: boxes for upright faces in one picture, at the size given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

import numpy as np

from facesieve.engine.backend import Backend, Network, detector_module
from facesieve.engine.frame import Pixels, Size
from facesieve.engine.resize import resize_into
from facesieve.export.card import Card
from facesieve.kernels.boxes import Detections


class Prepared(NamedTuple):
    detect: Callable[[float], Detections]  # given a threshold
    size: int  # the bytes that it holds meanwhile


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

    def prepare(self, pixels: Pixels, size: Size, padded: Size, recurring: bool) -> Prepared:
        """Get ready for one run on the picture at `size`, on a canvas of the `padded` size."""
        canvas = self.new_canvas(*padded)
        resize_into(pixels, canvas, recurring, size)
        return Prepared(lambda threshold: self.detect(canvas, threshold, recurring), canvas.size)

    @abstractmethod
    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        """The faces in a contiguous picture, after suppression. See `Network.run`."""


def open_detector(
    card: Card,
    networks: Mapping[str, Network],
    options: Mapping[str, str | float],
    backend: Backend | None = None,
) -> Detector:
    """`backend` is the one that loaded the networks."""
    name = backend.detector_module(card.decoder) if backend else detector_module(card.decoder)
    detector: Detector = import_module(name).DETECTOR(card, networks, options)
    return detector
