"""TensorRT on NVIDIA GPUs. Its parts are in `engine.gpu`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from facesieve.engine.backend import Backend, Network
from facesieve.engine.gpu.driver import usable_gpus
from facesieve.engine.gpu.resizer import kernel_file
from facesieve.engine.gpu.runtime import flavour


class TensorRt(Backend):
    forms: ClassVar = {"fp16": "fp16-gpu", "fp32": "fp32-gpu", "int8": "int8-gpu"}
    lanes = 4  # each waits for the GPU, and between them all workers' lanes fill its batches

    @cached_property
    def package(self) -> str:  # type: ignore[override]
        return flavour().distribution

    def default_precision(self, has_int8_ranges: bool) -> str:
        return "fp16"

    def device(self) -> str:
        kernel_file()
        return " + ".join(gpu.name for gpu in usable_gpus())

    @contextmanager
    def hosting(self, graphs: list[Path], workers: int) -> Iterator[str | None]:
        from facesieve.engine.gpu.hosting import hosted

        with hosted(usable_gpus(), graphs) as address:
            yield address

    def load(self, graph: Path) -> Network:
        from facesieve.engine.gpu.links import LocalLink, RemoteLink
        from facesieve.engine.gpu.network import GpuNetwork

        link = RemoteLink(self.address) if self.address else LocalLink()
        return GpuNetwork(graph, link, device_resizes=kernel_file() is not None)


BACKEND = TensorRt
