"""What a runtime must offer. A back end only compiles ONNX graphs and runs them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, ClassVar

import msgspec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from facesieve.engine.frame import NewPixels, Pixels

    Outputs = dict[str, NDArray[np.float32]]

Shapes = tuple[tuple[int, ...], ...]


class Network(ABC):
    """A compiled graph, for whoever holds a lock from its back end."""

    @abstractmethod
    def run(self, pixels: "Pixels", recurring: bool = False) -> "Outputs":
        """Outputs by name for a contiguous NHWC batch, valid until the next call.

        `recurring` says that the shape is one of a small set, so worth compiling for.
        """

    def close(self) -> None:  # noqa: B027
        """Free what garbage collection would not."""


class Best(msgspec.Struct, frozen=True, array_like=True):
    """The rows of one picture's heads that may reach a threshold, in the heads' order."""

    shapes: Shapes  # of the whole heads, without the batch
    places: bytearray  # int64: each row's number, counting through all the heads
    rows: bytearray  # float32, as wide as the widest head


class Sieve(Network):
    """A detector's network on a device, where less is copied if it knows what is wanted."""

    @abstractmethod
    def new_canvas(self, width: int, height: int) -> "Pixels":
        """Memory for a picture, from which the device reads with no further copy."""

    @abstractmethod
    def resizes(self, pixels: "Pixels", size: tuple[int, int]) -> bool:
        """Whether the device should bring the picture to this width and height."""

    @abstractmethod
    def sift(
        self, pixels: "Pixels", size: tuple[int, int], canvas: tuple[int, int], threshold: float
    ) -> "Outputs | Best":
        """`run` on one picture, which is the `canvas`, or `resizes` to `size` and is padded."""


class Lanes(ABC):
    """Work that takes turns in one thread, each piece pausing while a device runs its network."""

    @abstractmethod
    def start(self, work: Callable[[], None], size: int) -> None:
        """The work holds `size` bytes, must not raise, and goes on only during these two calls."""

    @abstractmethod
    def finish(self) -> None: ...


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

    def lanes(self) -> Lanes | None:
        """For a worker to use this back end's networks in, if they wait for a device."""
        return None

    def frame_memory(self) -> "NewPixels | None":
        """Where to decode, if a device that resizes can read from there."""
        return None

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
