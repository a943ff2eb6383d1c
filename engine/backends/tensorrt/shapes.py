"""Optimisation profiles: the ranges of batch and size that engines are built for."""

import math
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from facesieve.engine.errors import Refused

USUAL_SIDES = (320, 640, 1280)  # for the probe, the main pass, and strips and tiles
BATCH_PIXELS = 16 * 640 * 640
MAX_BATCH = 256
MAX_SIDE = 16384
MAX_PIXELS = 8192 * 8192

Shape = tuple[int, int, int]  # batch, height, width


class ShapeRange(NamedTuple):
    least: Shape
    best: Shape
    most: Shape

    @property
    def is_usual(self) -> bool:
        return self.most[1] * self.most[2] < 1024 * 2048

    def __str__(self) -> str:
        return "x".join(map(str, self.most))


class GraphInput(NamedTuple):
    """What a graph declares; see `export.gpu_form`."""

    batches: bool
    least: tuple[int, int]  # height and width
    fixed: bool

    def usual_profiles(self) -> list[ShapeRange]:
        return list(dict.fromkeys(self.profile(side, side) for side in USUAL_SIDES))

    def profile(self, height: int, width: int) -> ShapeRange:
        most = best = self.least
        if not self.fixed:
            top, across = _limits(height, width)
            step = self.least[0]
            most = (top + -top % step, across + -across % step)
            best = (step * math.ceil(0.7 * top / step), most[1])
        batch = min(max(BATCH_PIXELS // math.prod(most), 1), MAX_BATCH) if self.batches else 1
        batch = batch if self.fixed or max(height, width) <= USUAL_SIDES[-1] else 1
        return ShapeRange((1, *self.least), (min(max(batch // 2, 1), 32), *best), (batch, *most))


@cache
def graph_input(graph: Path) -> GraphInput:
    import onnx

    batch, *sides, _ = onnx.load(graph).graph.input[0].type.tensor_type.shape.dim
    height, width = (side.dim_value or int(side.dim_param.split("*")[0]) for side in sides)
    return GraphInput(not batch.dim_value, (height, width), bool(sides[0].dim_value))


@lru_cache(maxsize=1024)
def shape_range_for(graph: str, width: int, height: int) -> ShapeRange:
    return graph_input(Path(graph)).profile(height, width)


def _limits(height: int, width: int) -> tuple[int, int]:
    for side in USUAL_SIDES:
        if max(height, width) <= side:
            return side, side
    top, across = (max(1024, 1 << (length - 1).bit_length()) for length in (height, width))
    if max(top, across) > MAX_SIDE or top * across > MAX_PIXELS:
        raise Refused(f"at {width}x{height} the picture is too large for one pass on a GPU")
    return top, across
