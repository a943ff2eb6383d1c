"""What a worker asks of a GPU, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.frame import Pixels
from facesieve.engine.problems import Refused
from facesieve.export.errors import RunError
from facesieve.export.top import INDEX, ROW, SCORE, TOP

Floats = NDArray[np.float32]
SCORE_SLACK = 1e-4  # the graph and the decoder round scores differently


class Request(msgspec.Struct, frozen=True, array_like=True):
    graph: str
    shape: tuple[int, int, int, int]  # of the pixels sent
    size: tuple[int, int]  # the width and height that they are resized to
    canvas: tuple[int, int]  # and then padded to
    threshold: float | None = None  # for one picture: rows that score less need not come back

    @classmethod
    def as_they_are(cls, graph: str, pixels: Pixels, threshold: float | None = None) -> Self:
        count, height, width, _ = pixels.shape
        return cls(graph, (count, height, width, 3), (width, height), (width, height), threshold)


class Tensor(msgspec.Struct, frozen=True, array_like=True):
    shape: tuple[int, ...]
    data: bytearray | None = None

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values.shape, bytearray(values.data))

    def array(self) -> Floats:
        assert self.data is not None
        return np.frombuffer(self.data, np.float32).reshape(self.shape)


class Reply(msgspec.Struct, frozen=True, array_like=True):
    tensors: dict[str, Tensor] = {}
    top: Tensor | None = None  # if given, the tensors are only shapes
    error: str | None = None
    refused: bool = False  # the error is this picture's, and the GPU is well

    def outputs(self) -> dict[str, Floats]:
        if self.error is not None:
            raise (Refused if self.refused else RunError)(self.error)
        if self.top is None:
            return {name: tensor.array() for name, tensor in self.tensors.items()}
        return {
            f"head{index}": _restored(entries, self.tensors[f"head{index}"].shape)
            for index, entries in enumerate(self.top.array())
        }


@dataclass(slots=True)
class Job:
    request: Request
    pixels: Pixels  # stay unchanged until `answer` is called
    answer: Callable[[Reply], None] = lambda reply: None


def best_rows(top: Floats, thresholds: list[float]) -> list[Tensor | None]:
    """For each picture, the entries that may pass and one that does not; None if all may."""
    floors = np.array(thresholds)[:, None, None] - SCORE_SLACK
    counts = (top[..., SCORE] >= floors).sum(2).max(1).tolist()
    return [
        Tensor.of(entries[:, : count + 1]) if count < TOP else None
        for entries, count in zip(top, counts, strict=True)
    ]


def _restored(entries: Floats, shape: tuple[int, ...]) -> Floats:
    """A head that decodes as the whole one would: the last entry, which fails, fills the gaps."""
    head = np.empty(shape, np.float32)
    rows = head.reshape(-1, shape[-1])
    values = entries[:, ROW : ROW + shape[-1]]
    whole_row = f"V{rows.strides[0]}"  # copied in one step, not value by value
    rows.view(whole_row).fill(values[-1].view(whole_row)[0])
    real = entries[:, SCORE] >= 0
    rows[entries[real, INDEX].astype(np.intp)] = values[real]
    return head
