"""Single-shot detectors: one network whose heads score and shift a grid of anchors.

A head of four dimensions is one level's NHWC map. One of three is a row an anchor, for one level
or for all of them in order.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.backend import Network, Sieve
from facesieve.engine.detector import Detector
from facesieve.engine.frame import Pixels
from facesieve.engine.windowed import windowed
from facesieve.export.card import Card
from facesieve.export.errors import RunError
from facesieve.export.top import LEAST_GPU_SIDE
from facesieve.kernels import anchors
from facesieve.kernels.boxes import Detections
from facesieve.kernels.nms import nms

Head = NDArray[np.float32]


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
        stretch = math.sqrt(spec.aspect)
        self._shapes = [np.outer(level.sizes, [1 / stretch, stretch]) for level in spec.levels]
        net = networks.get("net")
        self.sieve = net if isinstance(net, Sieve) else None

    def canvas_size(self, width: int, height: int) -> tuple[int, int]:
        step = self.card.input.multiple
        if self.sieve:
            width, height = max(width, LEAST_GPU_SIDE), max(height, LEAST_GPU_SIDE)
        return width + -width % step, height + -height % step

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        size = (canvas.shape[1], canvas.shape[0])
        if self.sieve:
            return self.faces(self.sieve.sift(canvas, size, size, threshold), size, threshold)
        return self.faces(self.networks["net"].run(canvas[None], recurring), size, threshold)

    def faces(self, outputs: dict[str, Head], size: tuple[int, int], least: float) -> Detections:
        """From the network's outputs for a canvas of this width and height."""
        heads = [outputs[f"head{index}"][0] for index in range(len(outputs))]
        return nms(self.decode(heads, *size, least), self.card.nms)

    def decode(self, heads: list[Head], width: int, height: int, threshold: float) -> Detections:
        spec = self._spec
        limits = (float(width), float(height)) if spec.clamp else (math.inf, math.inf)
        found = []
        for level, shapes, (head, map_width) in zip(
            spec.levels, self._shapes, self._maps(heads, width, height), strict=True
        ):
            geometry = (float(level.stride), spec.offset, *spec.variances, *limits)
            shapes = np.minimum(shapes, limits) if spec.clamp else shapes
            try:
                rows = anchors.decode(head, map_width, shapes, geometry, self._layout, threshold)
            except ValueError as error:
                raise RunError(f"the runtime broke {self.card.name}: {error}") from error
            found.append(rows)
        return np.concatenate(found)

    def _maps(self, heads: list[Head], width: int, height: int) -> Iterator[tuple[Head, int]]:
        """Each level's rows, and the width of its map."""
        if heads[0].ndim == 3:
            yield from ((head.reshape(-1, head.shape[2]), head.shape[1]) for head in heads)
            return
        rows = np.concatenate(heads) if len(heads) > 1 else heads[0]
        levels = self._spec.levels
        widths = [math.ceil(width / level.stride) for level in levels]
        ends = np.cumsum(
            [
                map_width * math.ceil(height / level.stride) * len(level.sizes)
                for level, map_width in zip(levels, widths, strict=True)
            ]
        )
        if ends[-1] != len(rows):
            raise RunError(
                f"the card of {self.card.name} describes {ends[-1]} anchors at {width}x{height}, "
                f"but the network has {len(rows)}"
            )
        yield from zip(np.split(rows, ends[:-1]), widths, strict=True)


DETECTOR = windowed(Anchored)
