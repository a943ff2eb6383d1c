"""TensorRT on NVIDIA GPUs. Workers are clients, and one server process runs each GPU."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from facesieve.engine.backend import Backend, Network
from facesieve.engine.backends.tensorrt.driver import usable_gpus
from facesieve.engine.backends.tensorrt.resizer import kernel_file
from facesieve.engine.backends.tensorrt.runtime import flavour
from facesieve.engine.runner import Runner

if TYPE_CHECKING:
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
    def hosting(self, graphs: list[Path]) -> Iterator[str | None]:
        from facesieve.engine.backends.tensorrt.hosting import hosted

        with hosted(usable_gpus(), graphs) as address:
            yield address

    def load(self, graph: Path) -> Network:
        """With an address, all networks share one link, and closing one closes them all."""
        from facesieve.engine.backends.tensorrt.client.links import InProcessLink
        from facesieve.engine.backends.tensorrt.client.network import GpuNetwork

        link = self._link if self.address else InProcessLink()
        return GpuNetwork(graph, link, device_resizes=kernel_file() is not None)

    def new_lock(self) -> AbstractContextManager[object]:
        return nullcontext()  # calls that overlap share a batch

    def runner(self, saturated: bool, on_error: Callable[[BaseException], object]) -> Runner:
        return self._link if self.address else super().runner(saturated, on_error)

    def detector_module(self, decoder: str) -> str:
        own = f"{__name__}.client.anchored"
        return own if decoder == "anchored" else super().detector_module(decoder)

    @cached_property
    def _link(self) -> "LaneLink":
        from facesieve.engine.backends.tensorrt.client.lanes import LaneLink
        from facesieve.engine.backends.tensorrt.client.links import ConsumerLink

        return LaneLink(ConsumerLink(str(self.address)))


BACKEND = TensorRt
