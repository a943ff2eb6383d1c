"""What a worker asks of a GPU, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.errors import Refused
from facesieve.engine.frame import Pixels
from facesieve.export.errors import RunError

Floats = NDArray[np.float32]
Shapes = tuple[tuple[int, ...], ...]


class GpuRequest(msgspec.Struct, frozen=True, array_like=True):
    graph: str
    shape: tuple[int, int, int, int]  # of the pixels sent
    size: tuple[int, int]  # the width and height that they are resized to
    canvas: tuple[int, int]  # and then padded to
    threshold: float | None = None  # for one picture: rows that score less need not come back

    @classmethod
    def as_they_are(cls, graph: str, pixels: Pixels, threshold: float | None = None) -> Self:
        count, height, width, _ = pixels.shape
        return cls(graph, (count, height, width, 3), (width, height), (width, height), threshold)


class OutputTensor(msgspec.Struct, frozen=True, array_like=True):
    shape: tuple[int, ...]
    data: bytearray

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values.shape, bytearray(values.data))

    def array(self) -> Floats:
        return np.frombuffer(self.data, np.float32).reshape(self.shape)


class TopRows(msgspec.Struct, frozen=True, array_like=True):
    """The rows of one picture's heads that may reach a threshold, in the heads' order."""

    shapes: Shapes  # of the whole heads, without the batch
    places: bytearray  # int64: each row's number, counting through all the heads
    rows: bytearray  # float32, as wide as the widest head


class GpuReply(msgspec.Struct, frozen=True, array_like=True):
    tensors: dict[str, OutputTensor] = {}
    top: TopRows | None = None  # instead of the tensors
    error: str | None = None
    refused: bool = False  # the error is this picture's, and the GPU is well

    def outputs(self) -> dict[str, Floats]:
        if self.error is not None:
            raise (Refused if self.refused else RunError)(self.error)
        return {name: tensor.array() for name, tensor in self.tensors.items()}


@dataclass(slots=True)
class GpuJob:
    request: GpuRequest
    pixels: Pixels  # stay unchanged until `answer` is called
    answer: Callable[[GpuReply], None] = lambda reply: None
    pinned: bool = False  # whether the GPU can copy the pixels from where they are
