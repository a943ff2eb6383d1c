"""Single-shot detectors: one network whose heads score and shift a grid of anchors.

A head of four dimensions is one level's NHWC map. One of three is a row an anchor, for one level
or for all of them in order.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.backend import Best, Network, Shapes, Sieve
from facesieve.engine.detector import Detector
from facesieve.engine.frame import Pixels
from facesieve.engine.detectors.fixed_size import windowed
from facesieve.export.card import Card
from facesieve.export.errors import RunError
from facesieve.export.graphs.top import LEAST_GPU_SIDE
from facesieve.kernels import anchors
from facesieve.kernels.boxes import Detections, no_detections
from facesieve.kernels.nms import nms

Head = NDArray[np.float32]
Places = NDArray[np.int64]
Size = tuple[int, int]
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
        net = networks.get("net")
        self._sieve = net if isinstance(net, Sieve) else None

    def canvas_size(self, width: int, height: int) -> tuple[int, int]:
        step = self.card.input.multiple
        if self._sieve:
            width, height = max(width, LEAST_GPU_SIDE), max(height, LEAST_GPU_SIDE)
        return width + -width % step, height + -height % step

    def new_canvas(self, width: int, height: int) -> Pixels:
        return (self._sieve.new_canvas if self._sieve else super().new_canvas)(width, height)

    def resizes(self, pixels: Pixels, size: Size) -> bool:
        return self._sieve is not None and self._sieve.resizes(pixels, size)

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        size = (canvas.shape[1], canvas.shape[0])
        if self._sieve:
            return self.sift(canvas, size, size, threshold)
        return self._faces(self.networks["net"].run(canvas[None], recurring), size, threshold)

    def sift(self, pixels: Pixels, size: Size, canvas: Size, threshold: float) -> Detections:
        """`detect` on a device, which `resizes` the picture to `size` and pads it."""
        assert self._sieve is not None
        return self._faces(self._sieve.sift(pixels, size, canvas, threshold), canvas, threshold)

    def _faces(self, outputs: dict[str, Head] | Best, size: Size, least: float) -> Detections:
        if isinstance(outputs, Best):
            return nms(self.decode_best(outputs, *size, least), self.card.nms)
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

    def decode_best(self, best: Best, width: int, height: int, threshold: float) -> Detections:
        maps = self._maps(best.shapes, width, height)
        if not best.places:
            return no_detections()
        places = np.frombuffer(best.places, np.int64)
        rows = np.frombuffer(best.rows, np.float32).reshape(len(places), -1)
        found, first, listed = [], 0, places.tolist()
        for each in maps:
            if (last := bisect_left(listed, each.end, first)) > first:
                part = np.ascontiguousarray(rows[first:last, : each.row_width])
                found.append(self._decoded(part, places[first:last] - each.start, each, threshold))
                first = last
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
