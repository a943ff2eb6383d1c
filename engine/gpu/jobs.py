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


class Best(msgspec.Struct, frozen=True, array_like=True):
    """One picture's `top`, cut short after the first entry that fails in every head."""

    entries: Tensor
    counts: list[int]  # of each head's entries that may pass


class Reply(msgspec.Struct, frozen=True, array_like=True):
    tensors: dict[str, Tensor] = {}
    top: Best | None = None  # if given, the tensors are only shapes
    error: str | None = None
    refused: bool = False  # the error is this picture's, and the GPU is well

    def outputs(self) -> dict[str, Floats]:
        if self.error is not None:
            raise (Refused if self.refused else RunError)(self.error)
        if self.top is None:
            return {name: tensor.array() for name, tensor in self.tensors.items()}
        entries = self.top.entries.array()
        return {
            f"head{index}": _restored(entries[index], count, self.tensors[f"head{index}"].shape)
            for index, count in enumerate(self.top.counts)
        }


@dataclass(slots=True)
class Job:
    request: Request
    pixels: Pixels  # stay unchanged until `answer` is called
    answer: Callable[[Reply], None] = lambda reply: None


def best_rows(top: Floats, thresholds: list[float]) -> list[Best | None]:
    """For each picture, the entries that may pass, or None if they overflow `top`."""
    floors = np.array(thresholds, np.float32)[:, None, None] - SCORE_SLACK
    passing = (top[..., SCORE] >= floors).sum(2).tolist()
    return [
        Best(Tensor.of(entries[:, : max(counts) + 1]), counts) if max(counts) < TOP else None
        for entries, counts in zip(top, passing, strict=True)
    ]


def _restored(entries: Floats, count: int, shape: tuple[int, ...]) -> Floats:
    """A head that decodes as the whole one would: the best row that fails fills the gaps.

    A map ends with its last passing row, since only its width places the rows.
    """
    values = entries[:, ROW : ROW + shape[-1]]
    if len(shape) == 4 and not count:
        return values[:1].reshape(1, 1, 1, -1)
    places = entries[:count, INDEX].astype(np.intp)
    if len(shape) == 4:
        shape = (1, max(places.tolist()) // shape[2] + 1, *shape[2:])
    head = np.empty(shape, np.float32)
    rows = head.reshape(-1, shape[-1])
    whole_row = f"V{rows.strides[0]}"  # copied in one step, not value by value
    rows.view(whole_row).fill(values[count].view(whole_row)[0])
    rows[places] = values[:count]
    return head
