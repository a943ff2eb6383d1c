"""Single-shot detectors: one network whose heads score and shift a grid of anchors.

A head of four dimensions is one level's NHWC map. One of three is a row an anchor, for one level
or for all of them in order.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.backend import Network
from facesieve.engine.detector import Detector
from facesieve.engine.detectors.fixed_size import windowed
from facesieve.engine.frame import Pixels, Size
from facesieve.export.card import Card
from facesieve.export.errors import RunError
from facesieve.kernels import anchors
from facesieve.kernels.boxes import Detections
from facesieve.kernels.nms import nms

Head = NDArray[np.float32]
Places = NDArray[np.int64]
Shapes = tuple[tuple[int, ...], ...]
_ALL = np.empty(0, np.int64)


class _Map(NamedTuple):
    """One level, for a canvas of some size."""

    start: int  # of its rows, counting through all the heads
    end: int
    width: int  # in cells
    row_width: int
    anchors: NDArray[np.float64]
    geometry: tuple[float, float, float, float, float, float]


class Anchored(Detector):
    pads = True

    def __init__(
        self, card: Card, networks: Mapping[str, Network], options: Mapping[str, str | float]
    ) -> None:
        super().__init__(card, networks, options)
        assert card.anchors is not None
        self._spec = spec = card.anchors
        kind = getattr(anchors, spec.score.upper().replace("-", "_"))
        self._layout = (kind, spec.box == "sides", spec.landmarks)
        self._maps = lru_cache(maxsize=256)(self._lay_out)

    def canvas_size(self, width: int, height: int) -> tuple[int, int]:
        step = self.card.input.multiple
        return width + -width % step, height + -height % step

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        outputs = self.networks["net"].run(canvas[None], recurring)
        return self._faces(outputs, (canvas.shape[1], canvas.shape[0]), threshold)

    def _faces(self, outputs: dict[str, Head], size: Size, least: float) -> Detections:
        heads = [outputs[f"head{index}"][0] for index in range(len(outputs))]
        return nms(self.decode(heads, *size, least), self.card.nms)

    def decode(self, heads: list[Head], width: int, height: int, threshold: float) -> Detections:
        maps = self._maps(tuple([head.shape for head in heads]), width, height)
        if heads[0].ndim == 3:
            parts = [head.reshape(-1, head.shape[2]) for head in heads]
        else:
            rows = np.concatenate(heads) if len(heads) > 1 else heads[0]
            parts = [rows[each.start : each.end] for each in maps]
        found = [
            self._decoded(part, _ALL, each, threshold)
            for part, each in zip(parts, maps, strict=True)
        ]
        return np.concatenate(found)

    def _decoded(self, rows: Head, places: Places, level: _Map, threshold: float) -> Detections:
        try:
            return anchors.decode(
                rows, places, level.width, level.anchors, level.geometry, self._layout, threshold
            )
        except ValueError as error:
            raise RunError(f"the runtime broke {self.card.name}: {error}") from error

    def _lay_out(self, heads: Shapes, width: int, height: int) -> list[_Map]:
        spec, levels = self._spec, self._spec.levels
        if len(heads[0]) == 3:
            sizes = [(across, down * across, columns) for down, across, columns in heads]
        else:
            widths = [math.ceil(width / level.stride) for level in levels]
            sizes = [
                (across, across * math.ceil(height / level.stride) * len(level.sizes), heads[0][1])
                for level, across in zip(levels, widths, strict=True)
            ]
            described, given = sum(size[1] for size in sizes), sum(head[0] for head in heads)
            if described != given:
                raise RunError(
                    f"the card of {self.card.name} describes {described} anchors at "
                    f"{width}x{height}, but the network has {given}"
                )
        limits = (float(width), float(height)) if spec.clamp else (math.inf, math.inf)
        stretch = math.sqrt(spec.aspect)
        maps, start = [], 0
        for level, (across, count, columns) in zip(levels, sizes, strict=True):
            shapes = np.minimum(np.outer(level.sizes, [1 / stretch, stretch]), limits)
            geometry = (float(level.stride), spec.offset, *spec.variances, *limits)
            maps.append(_Map(start, start := start + count, across, columns, shapes, geometry))
        return maps


DETECTOR = windowed(Anchored)
