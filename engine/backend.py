"""What a runtime must offer. A back end only compiles ONNX graphs and runs them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, ClassVar

from facesieve.engine.runner import QueueRunner, Runner

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from facesieve.engine.frame import Pixels

    Outputs = dict[str, NDArray[np.float32]]


class Network(ABC):
    """A compiled graph, for whoever holds a lock from its back end."""

    any_shape = False  # whether a new shape costs it next to nothing

    @abstractmethod
    def run(self, pixels: "Pixels", recurring: bool = False) -> "Outputs":
        """Outputs by name for a contiguous NHWC batch, valid until the next call.

        `recurring` says that the shape is one of a small set, so worth compiling for.
        """

    def close(self) -> None:  # noqa: B027
        """Free what garbage collection would not."""


class Backend(ABC):
    """Making one is cheap: the runtime is imported by `load`."""

    forms: ClassVar[dict[str, str]]  # for each precision offered, the form of graph that it runs
    package: ClassVar[str]  # the runtime's distribution

    def __init__(self, threads: int = 1, address: str | None = None) -> None:
        self.threads = threads
        self.address = address  # of the process that `hosting` started

    @abstractmethod
    def load(self, graph: Path) -> Network: ...

    def new_lock(self) -> AbstractContextManager[object]:
        """To hold while using a network."""
        return Lock()

    def runner(self, saturated: bool, on_error: Callable[[BaseException], object]) -> Runner:
        """For a worker to run its searches in. `saturated` says that every core has a worker."""
        return QueueRunner(saturated, on_error)

    def detector_module(self, decoder: str) -> str:
        """The module whose `DETECTOR` drives this back end's networks, for a card's `decoder`."""
        return detector_module(decoder)

    def default_precision(self, has_int8_ranges: bool) -> str:
        return "fp32"

    def device(self) -> str:
        """The hardware's name. Raises ConfigError if it cannot be used."""
        from facesieve.engine.cpu import cpu_name

        return cpu_name()

    @contextmanager
    def hosting(self, graphs: list[Path]) -> Iterator[str | None]:
        """Run whatever the workers share, and give its address."""
        yield None


def detector_module(decoder: str) -> str:
    return f"facesieve.engine.detectors.{decoder}"


def open_backend(name: str, threads: int = 1, address: str | None = None) -> Backend:
    backend: Backend = import_module(f"facesieve.engine.backends.{name}").BACKEND(threads, address)
    return backend
