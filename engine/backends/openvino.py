"""OpenVINO on the CPU, with an engine compiled and cached for each recurring shape."""

import hashlib
import io
import os
import platform
from collections import OrderedDict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from facesieve.engine.backend import Backend, Network
from facesieve.export.errors import RunError
from facesieve.export.folders import cache_folder, read_checked, write_checked
from facesieve.export.store import digest

if TYPE_CHECKING:
    from facesieve.engine.backend import Outputs
    from facesieve.engine.frame import Pixels

Shape = tuple[int, ...] | None  # None is the engine that takes any shape

# Each engine holds its own weights and buffers. A big network gains little from a fixed shape.
MAX_STATIC_GRAPH_BYTES = 20 << 20
MAX_STATIC_PIXELS = 1280 * 1024
MAX_ENGINES = 40
MAX_HELD_PIXELS = 8_000_000


class _Engine:
    """One compiled model and its request."""

    def __init__(self, compiled: Any, shape: Shape) -> None:
        self.request = compiled.create_infer_request()
        self.names = [output.any_name for output in compiled.outputs]
        self.pixels = shape[0] * shape[1] * shape[2] if shape else 0
        # With a fixed shape, the outputs stay where they are.
        self.outputs = self.read_outputs() if shape else None

    def read_outputs(self) -> "Outputs":
        return {name: self.request.get_output_tensor(i).data for i, name in enumerate(self.names)}


class OpenVinoNetwork(Network):
    def __init__(self, graph: Path, threads: int) -> None:
        import openvino

        self._tensor = openvino.Tensor
        self._core = openvino.Core()
        self._graph = graph
        self._may_be_static = graph.stat().st_size <= MAX_STATIC_GRAPH_BYTES
        self._config = {
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": 1,
            "INFERENCE_PRECISION_HINT": "f32",  # otherwise it picks bf16 where it can
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": 20_000,  # kernels kept for shapes already seen
        }
        target = (
            digest(graph) if self._may_be_static else None,
            openvino.get_version(),
            self._core.get_property("CPU", "FULL_DEVICE_NAME"),
            self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"),
            os.environ.get("ONEDNN_MAX_CPU_ISA"),
            self._config,
        )
        self._key = hashlib.sha256(repr(target).encode()).hexdigest()[:20]
        self._engines: OrderedDict[Shape, _Engine] = OrderedDict()

    def run(self, pixels: "Pixels", recurring: bool = False) -> "Outputs":
        static = recurring and self._may_be_static and pixels.size <= 3 * MAX_STATIC_PIXELS
        engine = self._engine(pixels.shape if static else None)
        tensor = self._tensor(pixels, shared_memory=pixels.flags.writeable)
        engine.request.infer(tensor, share_outputs=True)
        return engine.outputs or engine.read_outputs()

    def _engine(self, shape: Shape) -> _Engine:
        engines = self._engines
        if shape not in engines:
            engines[shape] = _Engine(self._compiled(shape), shape)
            while (
                len(engines) > MAX_ENGINES
                or sum(engine.pixels for engine in engines.values()) > MAX_HELD_PIXELS
            ):
                engines.popitem(last=False)
        engines.move_to_end(shape)
        return engines[shape]

    def _compiled(self, shape: Shape) -> Any:
        label = "x".join(map(str, shape)) if shape else "any"
        path = cache_folder() / "openvino" / f"{self._key}-{label}.blob"
        if self._may_be_static and (stored := read_checked(path)):
            with suppress(RuntimeError):  # an engine that does not load is rebuilt
                return self._core.import_model(io.BytesIO(stored), "CPU", self._config)
        try:
            model = self._core.read_model(self._graph)
            if shape:
                model.reshape(list(shape))
            compiled = self._core.compile_model(model, "CPU", self._config)
        except RuntimeError as error:
            raise RunError(f"OpenVINO cannot compile {self._graph}: {error}") from error
        if self._may_be_static:
            with suppress(OSError):  # a full cache costs only time
                write_checked(path, compiled.export_model().getvalue())
        return compiled


class OpenVino(Backend):
    forms: ClassVar = {"fp32": "fp32", "int8": "int8"}
    package = "openvino"

    def default_precision(self, has_int8_ranges: bool) -> str:
        x86 = platform.machine().lower() in ("x86_64", "amd64")
        return "int8" if has_int8_ranges and x86 else "fp32"

    def load(self, graph: Path) -> Network:
        return OpenVinoNetwork(graph, self.threads)


BACKEND = OpenVino
