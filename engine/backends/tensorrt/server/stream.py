"""One CUDA stream and its buffers: copy a batch in, run an engine, copy the results out."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np

from facesieve.engine.backends.tensorrt import resizer
from facesieve.engine.backends.tensorrt.driver import Context, DeviceBuffer, PinnedBuffer, cuda
from facesieve.engine.backends.tensorrt.jobs import Floats, GpuJob, GpuReply, GpuRequest
from facesieve.engine.backends.tensorrt.runtime import OutOfMemory, checked
from facesieve.engine.backends.tensorrt.server.answers import answers
from facesieve.engine.backends.tensorrt.server.engines import Engine, Engines
from facesieve.engine.backends.tensorrt.shapes import ShapeRange, shape_range_for
from facesieve.engine.frame import Pixels

ALIGNMENT = 256  # of a tensor's address

Placed = dict[str, tuple[int, tuple[int, ...]]]  # outputs' addresses and shapes, by name


class Stream:
    """For one thread at a time. Make and close it with the context current."""

    def __init__(self, context: Context, engines: Engines, kernel: Path | None) -> None:
        self._context, self._engines, self._cuda = context, engines, cuda()
        self._stream: Any = self._cuda.Stream()
        flags = self._cuda.event_flags  # sleep while waiting: the cores are for decoding
        self._done: Any = self._cuda.Event(flags.BLOCKING_SYNC | flags.DISABLE_TIMING)
        self._resizer = resizer.Resizer(kernel) if kernel else None
        self._host_in, self._host_out = PinnedBuffer(), PinnedBuffer()
        self._packed, self._input, self._output, self._work = (DeviceBuffer() for _ in range(4))
        self.waiting_since: float | None = None

    def largest_batch(self, request: GpuRequest) -> int:
        return _profile(request).most[0]

    def load(self, graph: Path, profile: ShapeRange) -> None:
        """Make an engine ready before the first job needs it."""
        with self._context.current():
            self._engines.get(graph, profile, self._execute).context(self)

    def run(self, jobs: list[GpuJob]) -> list[GpuReply]:
        graph, profile = Path(jobs[0].request.graph), _profile(jobs[0].request)
        try:
            with self._context.current():
                return self._execute(self._engines.get(graph, profile, self._execute), jobs)
        except OutOfMemory:
            self.release()
            raise

    def resized(self, jobs: list[GpuJob]) -> Pixels:
        """The batch as an engine would see it."""
        shape = _batch_shape(jobs)
        with self._context.current():
            address = self._upload(jobs, shape)
            batch = self._host_out.array(3 * math.prod(shape))
            self._cuda.memcpy_dtoh_async(batch, address, self._stream)
            self._wait()
            return batch.reshape(*shape, 3).copy()

    def release(self) -> None:
        with self._context.current():
            self._wait()
            self._free()

    def close(self) -> None:
        self._free()
        self._resizer = self._done = self._stream = None

    def _free(self) -> None:
        for on_device in (self._packed, self._input, self._output, self._work):
            on_device.free()
        self._host_in.free()
        self._host_out.free()

    def _execute(self, engine: Engine, jobs: list[GpuJob]) -> list[GpuReply]:
        shape = _batch_shape(jobs)
        placed = self._bind(engine, shape)
        self._upload(jobs, shape)
        checked(engine.context(self).execute_async_v3(self._stream.handle), "run an engine")
        return answers(
            jobs,
            {name: dims for name, (_, dims) in placed.items()},
            lambda names: self._download({name: placed[name] for name in names}),
        )

    def _bind(self, engine: Engine, shape: tuple[int, int, int]) -> Placed:
        """Give every tensor, by name, its place for this batch."""
        execution = engine.context(self)
        checked(execution.set_input_shape("pixels", (*shape, 3)), f"take a batch of {shape}")
        shapes = {name: tuple(execution.get_tensor_shape(name)) for name in engine.outputs}
        known = all(dims[:1] == shape[:1] and min(dims) > 0 for dims in shapes.values())
        checked(known, f"size its outputs for a batch of {shape}")
        offsets, size = _laid_out(shapes)
        start = self._output.address(size)
        addresses = {name: start + offset for name, offset in offsets.items()}
        addresses["pixels"] = self._input.address(3 * math.prod(shape))
        for name, address in addresses.items():
            checked(execution.set_tensor_address(name, address), f"bind {name}")
        needed = execution.update_device_memory_size_for_shapes()
        execution.set_device_memory(self._work.address(needed), needed)
        return {name: (addresses[name], dims) for name, dims in shapes.items()}

    def _upload(self, jobs: list[GpuJob], shape: tuple[int, int, int]) -> int:
        batch = self._input.address(3 * math.prod(shape))
        parts = [(job.pixels, job.pinned) for job in jobs]
        if all(job.pixels.shape[1:3] == job.request.size[::-1] == shape[1:] for job in jobs):
            self._copy_in(parts, batch)
            return batch
        assert self._resizer is not None
        parts.insert(0, (resizer.table(jobs), False))
        packed = self._packed.address(sum(part.size for part, _ in parts))
        self._copy_in(parts, packed)
        self._resizer.launch(self._stream, packed, batch, shape)
        return batch

    def _copy_in(self, parts: list[tuple[Pixels, bool]], address: int) -> None:
        """One after another. A part that is not pinned goes through this stream's own buffer."""
        free = self._host_in.array(sum(part.size for part, pinned in parts if not pinned))
        for part, pinned in parts:
            if not pinned:
                staged, free = free[: part.size].reshape(part.shape), free[part.size :]
                staged[...] = part
                part = staged
            self._cuda.memcpy_htod_async(address, part, self._stream)
            address += part.size

    def _download(self, placed: Placed) -> dict[str, Floats]:
        """Valid until the next download."""
        offsets, size = _laid_out({name: dims for name, (_, dims) in placed.items()})
        host = self._host_out.array(size)
        arrays = {}
        for name, (address, dims) in placed.items():
            arrays[name] = np.ndarray(dims, np.float32, host, offsets[name])
            self._cuda.memcpy_dtoh_async(arrays[name], address, self._stream)
        self._wait()
        return arrays

    def _wait(self) -> None:
        self.waiting_since = time.monotonic()
        try:
            self._done.record(self._stream)
            self._done.synchronize()
        finally:
            self.waiting_since = None


def _profile(request: GpuRequest) -> ShapeRange:
    return shape_range_for(request.graph, *request.canvas)


def _batch_shape(jobs: list[GpuJob]) -> tuple[int, int, int]:
    width, height = jobs[0].request.canvas
    return sum(len(job.pixels) for job in jobs), height, width


def _laid_out(shapes: dict[str, tuple[int, ...]]) -> tuple[dict[str, int], int]:
    """Where each float32 tensor starts in one buffer, and the buffer's size."""
    offsets, end = {}, 0
    for name, dims in shapes.items():
        offsets[name] = end
        end += ALIGNMENT * math.ceil(4 * math.prod(dims) / ALIGNMENT)
    return offsets, end
