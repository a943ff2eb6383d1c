"""A GPU's consumer process with the GPU left out, for `gpu_feeding`."""

from functools import cache
from pathlib import Path

import numpy as np

from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.engine.gpu import consumer, resizer
from facesieve.engine.gpu.batcher import Batcher
from facesieve.engine.gpu.device import STREAMS
from facesieve.engine.gpu.jobs import Floats, Job, Reply, Request, Tensor, best_rows
from facesieve.engine.gpu.shapes import profile_for


class _Runner:
    """Stages a batch as a stream does, and answers as if each picture were black."""

    def __init__(self) -> None:
        self._staging = np.empty(1 << 30, np.uint8)  # only the pages that are written take memory

    def largest_batch(self, request: Request) -> int:
        return profile_for(request.graph, *request.canvas).most[0]

    def run(self, jobs: list[Job]) -> list[Reply]:
        resizer.pack(jobs, self._staging)
        top, shapes = _of_black(jobs[0].request.graph, *jobs[0].request.canvas)
        thresholds = [job.request.threshold or 0 for job in jobs]
        return [Reply(shapes, rows) for rows in best_rows(top.repeat(len(jobs), 0), thresholds)]

    def release(self) -> None:
        pass


@cache
def _of_black(graph: str, width: int, height: int) -> tuple[Floats, dict[str, Tensor]]:
    outputs = OnnxRuntimeNetwork(Path(graph)).run(np.zeros((1, height, width, 3), np.uint8))
    return outputs.pop("top"), {name: Tensor(head.shape) for name, head in outputs.items()}


class _Device(Batcher):
    def longest_wait(self) -> float:
        return 0


if __name__ == "__main__":
    consumer.main(lambda gpu, graphs: _Device([_Runner() for _ in range(STREAMS)]))
