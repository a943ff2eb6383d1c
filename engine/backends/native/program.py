"""An INT8 graph as layers for `kernels.int8`. It suits any size of picture."""

from typing import Literal

import msgspec

FILL = "fill_border"  # the kernel that follows a bordered layer


class Uncovered(Exception):
    """The graph, or the shape, has something for which there is no kernel."""


class Layer(msgspec.Struct, kw_only=True):
    """Its result is the tensor of the same index."""

    kind: Literal["pixels", "convolution", "phases", "pool", "double", "flat", "add", "output"]
    kernel: str
    sources: list[int] = []
    channels: int
    planes: int
    scale: float = 0.0  # of a step; 0 if the result is float32
    zero: int = 0  # the byte that stands for 0
    window: int = 1
    stride: int = 1
    pad: int = 0
    round_up: bool = False  # whether a window may hang over the edge
    bordered: bool = False  # whether a reader pads it
    is_flat: bool = False  # whether an output is a row for each picture, and not a map
    weights: bytes = b""
    factors: bytes = b""


class Program(msgspec.Struct):
    layers: list[Layer]
    outputs: dict[str, int]
    code: bytes = b""
