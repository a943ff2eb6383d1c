"""What a runtime must offer. A back end only compiles ONNX graphs and runs them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from facesieve.engine.frame import Pixels

    Outputs = dict[str, NDArray[np.float32]]


class Network(ABC):
    """A compiled graph, for one thread at a time."""

    @abstractmethod
    def run(self, pixels: "Pixels", recurring: bool = False) -> "Outputs":
        """Outputs by name for a contiguous NHWC batch, valid until the next call.

        `recurring` says that the shape is one of a small set, so worth compiling for.
        """

    def close(self) -> None:  # noqa: B027
        """Free what garbage collection would not."""


class Sieve(Network):
    """A detector's network on a device, where less is copied if it knows what is wanted."""

    @abstractmethod
    def sift(
        self,
        pixels: "Pixels",
        size: tuple[int, int],
        canvas: tuple[int, int],
        threshold: float,
        smooth: bool = True,
    ) -> "Outputs":
        """`run` on one picture, resized to `size` (width, height) and padded to `canvas`.

        Rows that score under `threshold` may be replaced by others that do, or left off the end
        of a map.
        """


class Backend(ABC):
    """Making one is cheap: the runtime is imported by `load`."""

    forms: ClassVar[dict[str, str]]  # for each precision offered, the form of graph that it runs
    package: ClassVar[str]  # the runtime's distribution
    lanes = 1  # how many threads of a worker should run networks at once

    def __init__(self, threads: int = 1, address: str | None = None) -> None:
        self.threads = threads
        self.address = address  # of the process that `hosting` started

    @abstractmethod
    def load(self, graph: Path) -> Network: ...

    def default_precision(self, has_int8_ranges: bool) -> str:
        return "fp32"

    def device(self) -> str:
        """The hardware's name. Raises ConfigError if it cannot be used."""
        from facesieve.engine.cpu import cpu_name

        return cpu_name()

    @contextmanager
    def hosting(self, graphs: list[Path], workers: int) -> Iterator[str | None]:
        """Run whatever the workers share, and give its address."""
        yield None


def open_backend(name: str, threads: int = 1, address: str | None = None) -> Backend:
    backend: Backend = import_module(f"facesieve.engine.backends.{name}").BACKEND(threads, address)
    return backend
