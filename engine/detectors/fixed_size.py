"""Showing a picture of any size to a network that takes only one."""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from facesieve.engine.backend import Network
from facesieve.engine.detector import Detector
from facesieve.engine.detectors.tiles import from_tile, tiles
from facesieve.engine.frame import Pixels
from facesieve.engine.resize import resized
from facesieve.export.card import Card
from facesieve.kernels.boxes import Detections, rescale
from facesieve.kernels.nms import nms

Maker = Callable[[Card, Mapping[str, Network], Mapping[str, str | float]], Detector]
OVERLAP_SHARE = 0.25  # of the window's short side


def windowed(make: Maker) -> Maker:
    """`make`, wrapped wherever the card fixes the input's size."""

    def make_windowed(
        card: Card, networks: Mapping[str, Network], options: Mapping[str, str | float]
    ) -> Detector:
        detector = make(card, networks, options)
        return Windowed(detector, card.input.size) if card.input.size else detector

    return make_windowed


class Windowed(Detector):
    """A smaller picture is padded. A larger one is tiled, so that the size asked for is kept."""

    def __init__(self, inner: Detector, window: tuple[int, int]) -> None:
        super().__init__(inner.card, inner.networks, inner.options)
        self._inner, self._window = inner, window

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        full = (canvas.shape[1], canvas.shape[0])
        fit = min(side / length for side, length in zip(self._window, full, strict=True))
        if fit >= 1:
            return self._once(canvas, threshold)
        overlap = round(OVERLAP_SHARE * min(self._window))
        scale, found = 1.0, []
        while True:  # each smaller scale finds the faces that are too big for the last overlap
            size = (max(1, round(full[0] * scale)), max(1, round(full[1] * scale)))
            pixels = resized(canvas, *size)
            across = tiles((size[0], 1), self._window[0], overlap)
            down = tiles((1, size[1]), self._window[1], overlap)
            for (x1, _, x2, _), (_, y1, _, y2) in product(across, down):
                rows = from_tile(
                    self._once(pixels[y1:y2, x1:x2], threshold), (x1, y1, x2, y2), size
                )
                found.append(rescale(rows, full[0] / size[0], full[1] / size[1], 0.0, 0.0))
            if scale == fit:
                return nms(np.concatenate(found), self.card.nms)
            scale = max(fit, scale / 3)

    def _once(self, pixels: Pixels, threshold: float) -> Detections:
        canvas = np.zeros((self._window[1], self._window[0], 3), np.uint8)
        canvas[: pixels.shape[0], : pixels.shape[1]] = pixels
        return self._inner.detect(canvas, threshold, recurring=True)
