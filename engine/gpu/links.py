"""How a network's jobs reach a GPU: through a consumer process, or within this one."""

import atexit
import itertools
import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet

import msgspec
import numpy as np

from facesieve.engine.frame import Pixels
from facesieve.engine.gpu import shared
from facesieve.engine.gpu.driver import usable_gpus
from facesieve.engine.gpu.hosting import Address
from facesieve.engine.gpu.jobs import Job, Reply, Request
from facesieve.export.errors import RunError

if TYPE_CHECKING:
    from facesieve.engine.gpu.device import Device

USUAL_AREA = 16 << 20  # only the pages that are written take memory


class Link(ABC):
    """For one thread at a time."""

    @abstractmethod
    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        """Where to write the next request's pixels."""

    @abstractmethod
    def ask(self, request: Request) -> Reply: ...

    @abstractmethod
    def close(self) -> None: ...


class RemoteLink(Link):
    """A message is a request, or the size of the shared area that follows it."""

    _turn = itertools.count(os.getpid())  # links take the GPUs in turn

    def __init__(self, address: str) -> None:
        known = msgspec.json.decode(address, type=Address)
        with _consumer_errors():
            consumer = known.consumers[next(self._turn) % len(known.consumers)]
            self._connection: Any = Client(consumer, authkey=known.key)
        self._area = np.empty(0, np.uint8)
        self._decoder = msgspec.msgpack.Decoder(Reply)

    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        size = max(math.prod(shape), USUAL_AREA)
        if not size <= len(self._area) <= 4 * size:  # one giant must not hold memory for good
            with _consumer_errors():
                self._connection.send_bytes(msgspec.msgpack.encode(size))
                self._area = np.frombuffer(shared.share(self._connection, size), np.uint8)
        return np.ndarray(shape, np.uint8, self._area)

    def ask(self, request: Request) -> Reply:
        with _consumer_errors():
            self._connection.send_bytes(msgspec.msgpack.encode(request))
            return self._decoder.decode(self._connection.recv_bytes())

    def close(self) -> None:
        self._connection.close()
        self._area = np.empty(0, np.uint8)


class LocalLink(Link):
    """The links of a process share the first GPU, until the last is closed or the process ends."""

    _lock = threading.Lock()
    _open: ClassVar["WeakSet[LocalLink]"] = WeakSet()
    _shared: ClassVar[list["Device"]] = []  # at most one

    def __init__(self) -> None:
        from facesieve.engine.gpu.device import Device

        with self._lock:
            if not (self._open and self._shared):
                self._close_device()
                self._shared.append(Device(usable_gpus()[0], []))
                atexit.register(LocalLink._close_device)  # while the driver is still loaded
            self._open.add(self)
            self._device = self._shared[0]

    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        self._pixels = np.empty(shape, np.uint8)
        return self._pixels

    def ask(self, request: Request) -> Reply:
        replies: SimpleQueue[Reply] = SimpleQueue()
        self._device.submit(Job(request, self._pixels, replies.put))
        return replies.get()

    def close(self) -> None:
        with self._lock:
            self._open.discard(self)
            if not self._open:
                self._close_device()

    @staticmethod
    def _close_device() -> None:
        if LocalLink._shared:
            atexit.unregister(LocalLink._close_device)
            LocalLink._shared.pop().close()


@contextmanager
def _consumer_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, AuthenticationError) as error:
        raise RunError(f"the process that runs the GPU has stopped ({error!r})") from error
