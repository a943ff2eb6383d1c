"""The network inputs that a picture's size calls for, found by searching with a blind detector.

So a prediction follows the real search, whatever passes that makes.
"""

import math
import time

import numpy as np

from facesieve.engine.detector import Detector, open_detector
from facesieve.engine.frame import Pixels, Size
from facesieve.engine.search.strategy import Search, finest_scale
from facesieve.engine.settings import Settings
from facesieve.export.card import Card
from facesieve.kernels.boxes import Detections, no_detections

_BLANK = np.zeros((2, 2, 3), np.uint8)
_MOST_PIXELS = 30e6  # a larger search is scaled up from one of this size


class _Blind(Detector):
    def __init__(self, real: Detector) -> None:
        super().__init__(real.card, {}, real.options)
        self._real = real
        self.pads, self.smallest_face = real.pads, real.smallest_face
        self.shown: list[Size] = []

    def canvas_size(self, width: int, height: int) -> Size:
        return self._real.canvas_size(width, height)

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        self.shown.append((canvas.shape[1], canvas.shape[0]))
        return no_detections()


class NetworkInputs:
    """After `budget_s` of searching, a new size is scaled from the nearest one searched."""

    def __init__(self, card: Card, settings: Settings, budget_s: float = math.inf) -> None:
        self._blind = _Blind(open_detector(card, {}, settings.options))
        self._settings, self._left_s = settings, budget_s
        self._known: dict[Size, list[Size]] = {}

    def pixels(self, width: int, height: int) -> list[int]:
        """The size of each input. Passes that only a picture's content earns are left out."""
        searched = self._stand_in(width, height)
        growth = self._area(width, height) / self._area(*searched)
        return [round(w * h * growth) for w, h in self._search(searched)]

    def shapes(self, width: int, height: int) -> set[Size]:
        """Those that need an engine of their own. A cascade's engines follow the width alone."""
        if self._settings.max_side is None or self._blind.card.importer is None:
            return set()
        shapes = self._search(self._stand_in(width, height))
        return set(shapes) if self._blind.pads else {(w // 128, 0) for w, _ in shapes}

    def _stand_in(self, width: int, height: int) -> Size:
        if self._left_s <= 0 and (width, height) not in self._known:
            return min(
                self._known,
                key=lambda s: abs(math.log(s[0] / width)) + abs(math.log(s[1] / height)),
            )
        shrink = min(1.0, math.sqrt(_MOST_PIXELS / self._area(width, height)))
        return math.ceil(width * shrink), math.ceil(height * shrink)

    def _search(self, size: Size) -> list[Size]:
        if size not in self._known:
            began = time.thread_time()
            self._blind.shown = self._known[size] = []
            Search(self._blind, self._settings, _BLANK, size).run()
            if len(self._known) > 1:  # the first also loads the kernels
                self._left_s -= time.thread_time() - began
        return self._known[size]

    def _area(self, width: int, height: int) -> float:
        return width * height * finest_scale(self._settings, width, height) ** 2
