"""The engines loaded on one GPU. None is handed out before it has passed its check."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuReply
from facesieve.engine.backends.tensorrt.plans import plan, plan_path
from facesieve.engine.backends.tensorrt.runtime import bindings, checked, flavour, logger
from facesieve.engine.backends.tensorrt.server.check import check_engine
from facesieve.engine.backends.tensorrt.shapes import ShapeRange
from facesieve.engine.errors import Refused
from facesieve.export.errors import RunError
from facesieve.export.folders import read_checked, write_atomically, write_checked


class Engine:
    """`stem` starts the names of the files that belong to this plan on this card and driver."""

    def __init__(self, engine: Any, stem: Path) -> None:
        trt = bindings()
        self._engine = engine
        names = map(engine.get_tensor_name, range(engine.num_io_tensors))
        self.outputs = [n for n in names if engine.get_tensor_mode(n) == trt.TensorIOMode.OUTPUT]
        self.passed = Path(f"{stem}.passed")
        self._config = checked(engine.create_runtime_config(), "configure an engine")
        # We lend the working memory, so that it follows the batch and engines share it.
        ours = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        self._config.set_execution_context_allocation_strategy(ours)
        self._kernels, self._kernels_path = None, Path(f"{stem}.kernels")
        if flavour().is_rtx:
            self._kernels = checked(self._config.create_runtime_cache(), "cache kernels")
            if stored := read_checked(self._kernels_path):
                self._kernels.deserialize(stored)  # what it rejects is compiled again
            checked(self._config.set_runtime_cache(self._kernels), "cache kernels")
        self.contexts: dict[object, Any] = {}

    def context(self, owner: object) -> Any:
        """The execution context that is one stream's alone."""
        if owner not in self.contexts:
            made = self._engine.create_execution_context(self._config)
            self.contexts[owner] = checked(made, "make an execution context")
        return self.contexts[owner]

    def close(self) -> None:
        self.contexts.clear()
        if self._kernels is not None and (kernels := self._kernels.serialize()) is not None:
            with suppress(OSError):  # a full cache costs only time
                write_checked(self._kernels_path, bytes(kernels))
        self._config = None
        self._kernels = None
        self._engine = None


class Engines:
    """Safe from many threads, each with the GPU's context current."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._runtime = bindings().Runtime(logger())
        self._loaded: dict[tuple[Path, ShapeRange], Engine] = {}
        self._refused: dict[tuple[Path, ShapeRange], str] = {}
        self._loading = threading.Lock()

    def get(
        self,
        graph: Path,
        profile: ShapeRange,
        run: Callable[[Engine, list[GpuJob]], list[GpuReply]],
    ) -> Engine:
        key = (graph, profile)
        if key not in self._loaded:
            with self._loading:
                if key not in self._loaded:
                    engine = self._load(graph, profile)
                    try:
                        if not engine.passed.exists():
                            check_engine(graph, profile, lambda jobs: run(engine, jobs))
                            write_atomically(engine.passed, b"")
                    except BaseException:
                        engine.close()
                        raise
                    self._loaded[key] = engine
        return self._loaded[key]

    def close(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()
        self._runtime = None

    def _load(self, graph: Path, profile: ShapeRange) -> Engine:
        stored = self._plan(graph, profile)
        engine = self._runtime.deserialize_cuda_engine(stored)
        if engine is None:
            stored = plan(graph, profile, self._gpu, unusable=stored)
            engine = self._runtime.deserialize_cuda_engine(stored)
        digest = hashlib.sha256(stored)
        digest.update(f"{self._gpu.name} {self._gpu.cuda_version}".encode())
        stem = plan_path(graph, profile, self._gpu).with_suffix(f".{digest.hexdigest()[:16]}")
        return Engine(checked(engine, f"load the engine of {graph.name}"), stem)

    def _plan(self, graph: Path, profile: ShapeRange) -> bytes:
        """A size for which no engine builds is that picture's problem, and is tried once."""
        if (graph, profile) not in self._refused:
            try:
                return plan(graph, profile, self._gpu)
            except RunError as error:
                if profile.is_usual:
                    raise
                self._refused[graph, profile] = f"the picture is too large for this GPU: {error}"
        raise Refused(self._refused[graph, profile])
