"""The CUDA driver, through pycuda: which GPUs can be used, their contexts and their memory."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from facesieve.engine.backends.tensorrt.runtime import OutOfMemory, flavour
from facesieve.export.errors import ConfigError, RunError

if TYPE_CHECKING:
    from facesieve.engine.frame import Pixels

LEAST_CAPABILITY = 7.5


class Gpu(NamedTuple):
    name: str
    capability: float
    ordinal: int = 0
    cuda_version: int = 0  # the newest that its driver offers, as 13000


def cuda() -> Any:
    try:
        return import_module("pycuda.driver")
    except ModuleNotFoundError as error:
        raise ConfigError("pycuda is not installed; install facesieve's `gpu` extra") from error
    except (ImportError, OSError) as error:
        raise ConfigError(f"the NVIDIA driver cannot be loaded: {error}") from error


def library() -> Any:
    """The driver itself, for pinning: `register_host_memory` crashes in pycuda 2026.1."""
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


def usable_gpus() -> list[Gpu]:
    """Call this before making any TensorRT object: with no driver, the runtime may crash."""
    runtime = flavour()
    driver = cuda()
    try:
        driver.init()
        version = driver.get_driver_version()
        devices = map(driver.Device, range(driver.Device.count()))
        gpus = [
            Gpu(device.name(), float("{}.{}".format(*device.compute_capability())), index, version)
            for index, device in enumerate(devices)
        ]
    except driver.Error as error:
        raise ConfigError(f"no NVIDIA GPU can be used: {error}") from error
    if not gpus:
        raise ConfigError("the NVIDIA driver sees no GPU; is CUDA_VISIBLE_DEVICES set?")
    require_supported(max(gpus, key=lambda gpu: gpu.capability))
    if version // 1000 < runtime.cuda:
        raise ConfigError(
            f"{runtime.distribution} needs CUDA {runtime.cuda}, but the NVIDIA driver offers "
            f"{version // 1000}.{version % 1000 // 10}; update the driver"
        )
    return [gpu for gpu in gpus if gpu.capability >= LEAST_CAPABILITY]


def require_supported(gpu: Gpu) -> None:
    if gpu.capability < LEAST_CAPABILITY:
        raise ConfigError(
            f"the {gpu.name} (compute capability {gpu.capability}) is too old for TensorRT 11 and "
            f"TensorRT-RTX, which need {LEAST_CAPABILITY}: use the CPU (`--backend native` or "
            "`--backend openvino`), "
            "or a GTX 16, RTX 20 or later card"
        )


class Context:
    """A GPU's primary context, which is the one that TensorRT uses."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self._driver = cuda()
        with self._errors():
            self._context = self._driver.Device(gpu.ordinal).retain_primary_context()
        # Never drop it: pycuda would call cuCtxDetach, which is not for primary contexts, on one
        # that TensorRT and the host program share. It goes with the process.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._context))

    @contextmanager
    def current(self) -> Iterator[None]:
        """Everything on the GPU is made, used and dropped inside this.

        It always pops: pycuda aborts the process if a thread ends with a context pushed.
        """
        with self._errors():
            self._context.push()
            try:
                yield
            finally:
                self._driver.Context.pop()

    @contextmanager
    def pinned(self, memory: "Pixels") -> Iterator[bool]:
        """Lock whole pages, so that the GPU copies from them itself. The system may refuse."""
        driver, address, locked = library(), ctypes.c_void_p(memory.ctypes.data), False
        with suppress(RunError), self.current():  # a lost GPU is reported by the next job
            locked = not driver.cuMemHostRegister_v2(address, ctypes.c_size_t(memory.size), 0)
        try:
            yield locked
        finally:
            if locked:
                with suppress(RunError), self.current():
                    driver.cuMemHostUnregister(address)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except self._driver.MemoryError as error:
            raise OutOfMemory(f"the {self.gpu.name} is out of memory: {error}") from None
        except self._driver.Error as error:
            raise RunError(f"the {self.gpu.name} failed: {error}") from None


class DeviceBuffer:
    """Memory on the GPU that grows to the most that was asked. Growing loses its content."""

    def __init__(self) -> None:
        self._allocation: Any = None
        self._size = 0

    def address(self, size: int) -> int:
        if size >= self._size:
            self.free()
            self._allocation = cuda().mem_alloc(_rounded(size))
            self._size = _rounded(size)
        return int(self._allocation)

    def free(self) -> None:
        allocation, self._allocation, self._size = self._allocation, None, 0
        if allocation is not None:
            allocation.free()


class PinnedBuffer:
    """The same in page-locked host memory, which the GPU copies while it computes."""

    def __init__(self) -> None:
        self._array: Pixels | None = None

    def array(self, size: int) -> "Pixels":
        if self._array is None or size > len(self._array):
            self.free()
            self._array = cuda().pagelocked_empty(_rounded(size), "uint8")
        return self._array[:size]

    def free(self) -> None:
        array: Any = self._array
        self._array = None
        if array is not None:
            array.base.free()


def _rounded(size: int) -> int:
    return (size | 0xFFFFF) + 1
