"""A double of `pycuda.driver` on host memory, stricter than a GPU.

A stream does nothing until it is waited for, so reading a buffer too early gives garbage. Copies
must use pinned memory, and everything needs a current context. FAKE_GPUS lists the cards,
FAKE_GPU_BYTES limits their memory, and the GPU is lost once the file FAKE_GPU_LOST exists.
"""

import ctypes
import os
import threading
from types import SimpleNamespace

import numpy as np

streams = {}  # by handle
live = set()  # allocations that have not been freed
_thread = threading.local()
event_flags = SimpleNamespace(BLOCKING_SYNC=1, DISABLE_TIMING=2)


class Error(Exception):
    pass


class MemoryError(Error):
    pass


def _cards():
    cards = os.environ.get("FAKE_GPUS", "Fake RTX:8.6")
    return [card.split(":") for card in cards.split(",") if card]


def require_context():
    assert getattr(_thread, "depth", 0), "no context is current in this thread"


def init():
    if not _cards():
        raise Error("cuInit failed: no CUDA-capable device is detected")


def get_driver_version():
    return int(os.environ.get("FAKE_CUDA_VERSION", "13000"))


class Context:
    def push(self):
        _thread.depth = getattr(_thread, "depth", 0) + 1

    @staticmethod
    def pop():
        require_context()
        _thread.depth -= 1


class Device:
    def __init__(self, ordinal):
        self._name, self._capability = _cards()[ordinal]

    @staticmethod
    def count():
        return len(_cards())

    def name(self):
        return self._name

    def compute_capability(self):
        return tuple(map(int, self._capability.split(".")))

    def retain_primary_context(self):
        return Context()


class Stream:
    def __init__(self):
        require_context()
        self.handle, self.work = id(self), []
        streams[self.handle] = self.work


class Event:
    def __init__(self, flags):
        require_context()

    def record(self, stream):
        self._work = stream.work

    def synchronize(self):
        require_context()
        if os.path.exists(os.environ.get("FAKE_GPU_LOST", "")):
            raise Error("cuEventSynchronize failed: unspecified launch failure")
        while self._work:
            self._work.pop(0)()


class _Allocation:
    def __init__(self, size, on_device):
        require_context()
        used = sum(other.size for other in list(live) if other.on_device)
        if on_device and used + size > int(os.environ.get("FAKE_GPU_BYTES", 1 << 40)):
            raise MemoryError("cuMemAlloc failed: out of memory")
        self.size, self.on_device = size, on_device
        self._memory = np.full(size + 256, 0xFF, np.uint8)  # as floats, NaN
        self.address = self._memory.ctypes.data + -self._memory.ctypes.data % 256
        self.__array_interface__ = {
            "shape": (size,),
            "typestr": "|u1",
            "data": (self.address, False),
        }
        live.add(self)

    def __int__(self):
        return self.address

    def free(self):
        require_context()
        live.remove(self)


def mem_alloc(size):
    return _Allocation(size, on_device=True)


def pagelocked_empty(size, dtype):
    return np.asarray(_Allocation(size, on_device=False))


class _Pinned:
    on_device = False

    def __init__(self, address, size):
        self.address, self.size = address, size


class Library:
    """The calls that go past pycuda. The system refuses to pin over FAKE_PINNED_BYTES at once."""

    def cuMemHostRegister_v2(self, address, size, flags):
        require_context()
        if size.value > int(os.environ.get("FAKE_PINNED_BYTES", 1 << 40)):
            return 2
        assert address.value % 4096 == size.value % 4096 == 0
        assert all(one.address != address.value for one in list(live)), "it is pinned already"
        live.add(_Pinned(address.value, size.value))
        return 0

    def cuMemHostUnregister(self, address):
        require_context()
        (pinned,) = (one for one in list(live) if one.address == address.value)
        live.remove(pinned)


def require_inside(address, size, on_device):
    assert any(
        one.on_device == on_device and one.address <= address <= one.address + one.size - size
        for one in list(live)
    ), "not within one allocation of the right kind"


def _copy(to, source, size, to_device):
    require_inside(to, size, to_device)
    require_inside(source, size, not to_device)
    ctypes.memmove(to, source, size)


def memcpy_htod_async(address, array, stream):
    require_context()
    stream.work.append(lambda: _copy(address, array.ctypes.data, array.nbytes, True))


def memcpy_dtoh_async(array, address, stream):
    require_context()
    stream.work.append(lambda: _copy(array.ctypes.data, address, array.nbytes, False))
