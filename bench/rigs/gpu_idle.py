"""A GPU's consumer process with the GPU left out, for `gpu_feeding`."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path
from threading import Lock

import numpy as np

from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.engine.backends.tensorrt.jobs import Floats, GpuJob, GpuReply, GpuRequest
from facesieve.engine.backends.tensorrt.server import consumer
from facesieve.engine.backends.tensorrt.server.answers import answers
from facesieve.engine.backends.tensorrt.server.batcher import Batcher
from facesieve.engine.backends.tensorrt.server.device import STREAMS
from facesieve.engine.backends.tensorrt.shapes import shape_range_for
from facesieve.engine.frame import Pixels
from facesieve.engine.resize import resize_into

_SAMPLES = 13  # of a picture's bytes, by which it is recognised

_network = cache(lambda graph: OnnxRuntimeNetwork(Path(graph)))
_running = Lock()
_recorded: dict[tuple[GpuRequest, bytes], dict[str, Floats]] = {}


class _Runner:
    """Runs a picture on the CPU the first time, and from then on replays its outputs."""

    def largest_batch(self, request: GpuRequest) -> int:
        return shape_range_for(request.graph, *request.canvas).most[0]

    def run(self, jobs: list[GpuJob]) -> list[GpuReply]:
        outputs = list(map(_outputs, jobs))
        pictures = sum(len(job.pixels) for job in jobs)
        shapes = {name: (pictures, *values.shape[1:]) for name, values in outputs[0].items()}
        return answers(jobs, shapes, partial(_joined, outputs))

    def release(self) -> None:
        pass


def _outputs(job: GpuJob) -> dict[str, Floats]:
    request, flat = job.request, job.pixels.reshape(-1)
    key = request, flat[:: flat.size // _SAMPLES + 101].tobytes()
    if key not in _recorded:
        canvas = np.empty((len(job.pixels), *request.canvas[::-1], 3), np.uint8)
        for source, target in zip(job.pixels, canvas, strict=True):
            resize_into(source, target, size=request.size)
        with _running:
            _recorded[key] = _network(request.graph).run(canvas)
    return _recorded[key]


def _joined(outputs: list[dict[str, Floats]], names: list[str]) -> dict[str, Floats]:
    return {name: np.concatenate([each[name] for each in outputs]) for name in names}


class _Device(Batcher):
    def pinned(self, memory: Pixels) -> AbstractContextManager[bool]:
        return nullcontext(True)

    def longest_wait(self) -> float:
        return 0


if __name__ == "__main__":
    consumer.main(lambda gpu, graphs: _Device([_Runner() for _ in range(STREAMS)]))
