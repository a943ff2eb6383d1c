"""TensorRT on NVIDIA GPUs. Its parts are in `engine.gpu`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from facesieve.engine.backend import Backend, Network
from facesieve.engine.backends.tensorrt.driver import usable_gpus
from facesieve.engine.backends.tensorrt.resizer import kernel_file
from facesieve.engine.backends.tensorrt.runtime import flavour

if TYPE_CHECKING:
    from facesieve.engine.frame import NewPixels
    from facesieve.engine.backends.tensorrt.client.lanes import LaneLink


class TensorRt(Backend):
    forms: ClassVar = {"fp16": "fp16-gpu", "fp32": "fp32-gpu", "int8": "int8-gpu"}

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
        from facesieve.engine.backends.tensorrt.hosting import hosted

        with hosted(usable_gpus(), graphs) as address:
            yield address

    def load(self, graph: Path) -> Network:
        """With an address, all networks share one link, and closing one closes them all."""
        from facesieve.engine.backends.tensorrt.client.links import LocalLink
        from facesieve.engine.backends.tensorrt.client.network import GpuNetwork

        link = self.lanes() or LocalLink()
        return GpuNetwork(graph, link, device_resizes=kernel_file() is not None)

    def new_lock(self) -> AbstractContextManager[object]:
        return nullcontext()  # calls that overlap share a batch

    def lanes(self) -> "LaneLink | None":
        return self._link if self.address else None

    def frame_memory(self) -> "NewPixels | None":
        return self._link.pixels if self.address and kernel_file() else None

    @cached_property
    def _link(self) -> "LaneLink":
        from facesieve.engine.backends.tensorrt.client.lanes import LaneLink
        from facesieve.engine.backends.tensorrt.client.links import RemoteLink

        return LaneLink(RemoteLink(str(self.address)))


BACKEND = TensorRt
