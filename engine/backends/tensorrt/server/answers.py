"""From a batch's outputs to each job's reply, fetching as little from the device as will do."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.backends.tensorrt.jobs import (
    Floats,
    GpuJob,
    GpuReply,
    OutputTensor,
    Shapes,
    TopRows,
)
from facesieve.export.graphs.top import INDEX, ROW, SCORE
from facesieve.kernels.jit import kernel

SCORE_SLACK = 1e-4  # the graph and the decoder round scores differently


def answers(
    jobs: list[GpuJob],
    shapes: dict[str, tuple[int, ...]],
    fetch: Callable[[list[str]], dict[str, Floats]],
) -> list[GpuReply]:
    """`shapes` are those of the batch's outputs, and `fetch` copies some of them by name."""
    names = list(shapes)
    tops: list[TopRows | None] = [None] * len(jobs)
    thresholds = [job.request.threshold for job in jobs if job.request.threshold is not None]
    if "top" in shapes and len(thresholds) == len(jobs):
        names.remove("top")
        heads = tuple([shapes[f"head{index}"][1:] for index in range(len(names))])
        tops = top_rows(fetch(["top"])["top"], heads, thresholds)
    # The whole heads are still on the device, so a crowd need not be run again.
    whole = fetch(names) if None in tops else {}
    replies, start = [], 0
    for job, rows in zip(jobs, tops, strict=True):
        own = slice(start, start := start + len(job.pixels))
        tensors = (
            {} if rows else {name: OutputTensor.of(values[own]) for name, values in whole.items()}
        )
        replies.append(GpuReply(tensors, rows))
    return replies


def top_rows(top: Floats, heads: Shapes, thresholds: list[float]) -> list[TopRows | None]:
    """For each picture, the rows that may pass; or None, if only its whole heads can tell."""
    starts, tops = _starts(heads), list[TopRows | None]()
    for entries, threshold in zip(top, thresholds, strict=True):
        places, rows, enough = _passing(entries, starts, threshold - SCORE_SLACK)
        tops.append(TopRows(heads, bytearray(places), bytearray(rows)) if enough else None)
    return tops


@lru_cache(maxsize=1024)
def _starts(heads: Shapes) -> NDArray[np.int64]:
    return np.cumsum([0, *(math.prod(shape[:-1]) for shape in heads)])


@kernel
def _passing(
    top: Floats, starts: NDArray[np.int64], floor: float
) -> tuple[NDArray[np.int64], Floats, bool]:
    """Their places and the rows, and whether no head overflows `top` or looks dead."""
    heads, most, columns = top.shape
    places, entries = np.empty(heads * most, np.int64), np.empty(heads * most, np.int64)
    count = 0
    for head in range(heads):
        if not (top[head, most - 1, SCORE] < floor and top[head, 0, ROW:].any()):
            return places[:0], np.empty((0, 0), np.float32), False
        for rank in range(most):
            if not top[head, rank, SCORE] >= floor:
                break
            place, at = starts[head] + int(top[head, rank, INDEX]), count
            while at and places[at - 1] > place:
                places[at], entries[at] = places[at - 1], entries[at - 1]
                at -= 1
            places[at], entries[at] = place, head * most + rank
            count += 1
    rows = np.empty((count, columns - ROW), np.float32)
    for index in range(count):
        head, rank = divmod(entries[index], most)
        for column in range(ROW, columns):
            rows[index, column - ROW] = top[head, rank, column]
    return places[:count], rows, True
