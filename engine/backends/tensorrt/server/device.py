"""One GPU at work: its context, engines and streams, behind a batcher."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from facesieve.engine.backends.tensorrt.driver import Context, Gpu
from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuRequest
from facesieve.engine.backends.tensorrt.resizer import kernel_file
from facesieve.engine.backends.tensorrt.server.batcher import Batcher
from facesieve.engine.backends.tensorrt.server.engines import Engines
from facesieve.engine.backends.tensorrt.server.stream import Stream
from facesieve.engine.backends.tensorrt.shapes import graph_input
from facesieve.engine.frame import Pixels
from facesieve.engine.resize import resized
from facesieve.export.errors import RunError

STREAMS = 3  # while one computes, one copies in and one copies out


class Device:
    """`graphs` are made ready for the usual sizes now. Others are, when a job needs them."""

    def __init__(self, gpu: Gpu, graphs: list[Path]) -> None:
        kernel = kernel_file()
        self._context = Context(gpu)
        with self._context.current():
            self._engines = Engines(gpu)
            self._streams = [Stream(self._context, self._engines, kernel) for _ in range(STREAMS)]
        self._batcher = Batcher(self._streams)
        try:
            if kernel:
                self._check_kernel(kernel)
            for graph in graphs:
                for profile in graph_input(graph).usual_profiles():
                    for stream in self._streams:
                        stream.load(graph, profile)
        except BaseException:
            self.close()
            raise

    def submit(self, jobs: list[GpuJob]) -> None:
        self._batcher.submit(jobs)

    def pinned(self, memory: Pixels) -> AbstractContextManager[bool]:
        return self._context.pinned(memory)

    def longest_wait(self) -> float:
        """The seconds for which a stream has now been waiting for the GPU."""
        starts = [stream.waiting_since for stream in self._streams]
        return max((time.monotonic() - start for start in starts if start), default=0)

    def close(self) -> None:
        self._batcher.close()
        with self._context.current():
            self._engines.close()
            while self._streams:
                self._streams.pop().close()

    def _check_kernel(self, kernel: Path) -> None:
        noise = np.random.default_rng(0).integers(0, 256, (1, 90, 70, 3), np.uint8)
        sizes = [(45, 58), (61, 33)]
        jobs = [GpuJob(GpuRequest("", (1, 90, 70, 3), size, (64, 96)), noise) for size in sizes]
        expected = np.zeros((len(jobs), 96, 64, 3), np.int16)
        for canvas, (width, height) in zip(expected, sizes, strict=True):
            canvas[:height, :width] = resized(noise[0], width, height)
        if np.abs(self._streams[0].resized(jobs) - expected).max() > 2:
            raise RunError(f"the kernel {kernel} does not resize as OpenCV does; build it again")
