"""How a network's jobs reach a GPU: through a consumer process, or within this one."""

import atexit
import itertools
import os
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from mmap import mmap
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakSet

import msgspec
import numpy as np

from facesieve.engine.backends.tensorrt import shared
from facesieve.engine.backends.tensorrt.areas import Areas, Place
from facesieve.engine.backends.tensorrt.driver import usable_gpus
from facesieve.engine.backends.tensorrt.hosting import Address
from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuReply, GpuRequest
from facesieve.engine.frame import Pixels
from facesieve.export.errors import RunError

if TYPE_CHECKING:
    from facesieve.engine.backends.tensorrt.server.device import Device


class GpuLink(ABC):
    """Safe from many threads."""

    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        """A new array, which `ask` takes with the least copying."""
        return np.empty(shape, np.uint8)

    @abstractmethod
    def ask(self, request: GpuRequest, pixels: Pixels) -> GpuReply: ...

    @abstractmethod
    def close(self) -> None: ...


class ConsumerLink(GpuLink):
    """To every consumer. A message is an `Area`, or requests with their pixels' places."""

    def __init__(self, address: str) -> None:
        known = msgspec.json.decode(address, type=Address)
        with _consumer_errors():
            self._connections: list[Any] = [
                Client(consumer, authkey=known.key) for consumer in known.consumers
            ]
        self._turns = itertools.count(os.getpid())  # the GPUs take turns
        self._areas = Areas(self._share, self._forget)
        self._lock = threading.Lock()
        self._decode = msgspec.msgpack.Decoder(list[GpuReply]).decode
        self._awaited: deque[Any] = deque()

    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        """A decoder must not be blamed for a consumer's end, so that is left for `ask` to tell."""
        try:
            with self._lock:
                return self._areas.lend(shape)
        except RunError:
            return super().pixels(shape)

    def placed(self, pixels: Pixels) -> tuple[Place, Pixels]:
        """Where the consumers find these pixels, for as long as the array given back is kept."""
        if place := self._areas.place_of(pixels):
            return place, pixels
        with self._lock:
            copy = self._areas.lend(pixels.shape)
        copy[...] = pixels
        return self.placed(copy)

    def ask(self, request: GpuRequest, pixels: Pixels) -> GpuReply:
        place, pixels = self.placed(pixels)
        with self._lock:
            try:
                self.send([(place, request)])
                return self.receive()[0]
            except BaseException:  # after an interrupt, the reply must not pass for the next one's
                self.close()
                raise

    def tidy(self) -> None:
        with self._lock, suppress(RunError):
            self._areas.collect()

    def send(self, requests: list[tuple[Place, GpuRequest]]) -> None:
        connection = self._connections[next(self._turns) % len(self._connections)]
        with _consumer_errors():
            connection.send_bytes(msgspec.msgpack.encode(requests))
        self._awaited.append(connection)

    def receive(self) -> list[GpuReply]:
        """The replies to the oldest message."""
        with _consumer_errors():
            return self._decode(self._awaited.popleft().recv_bytes())

    def close(self) -> None:
        for connection in self._connections:
            connection.close()
        self._areas = Areas(self._share, self._forget)

    def _share(self, number: int, size: int) -> mmap:
        with _consumer_errors():
            return shared.share(self._connections, shared.Area(number, size))

    def _forget(self, number: int) -> None:
        with _consumer_errors():
            for connection in self._connections:
                connection.send_bytes(msgspec.msgpack.encode(shared.Area(number, 0)))


class InProcessLink(GpuLink):
    """The links of a process share the first GPU, until the last is closed or the process ends."""

    _lock = threading.Lock()
    _open: ClassVar["WeakSet[InProcessLink]"] = WeakSet()
    _shared: ClassVar[list["Device"]] = []  # at most one

    def __init__(self) -> None:
        from facesieve.engine.backends.tensorrt.server.device import Device

        with self._lock:
            if not (self._open and self._shared):
                self._close_device()
                self._shared.append(Device(usable_gpus()[0], []))
                atexit.register(InProcessLink._close_device)  # while the driver is still loaded
            self._open.add(self)
            self._device = self._shared[0]

    def ask(self, request: GpuRequest, pixels: Pixels) -> GpuReply:
        replies: SimpleQueue[GpuReply] = SimpleQueue()
        self._device.submit([GpuJob(request, pixels.reshape(request.shape), replies.put)])
        return replies.get()

    def close(self) -> None:
        with self._lock:
            self._open.discard(self)
            if not self._open:
                self._close_device()

    @staticmethod
    def _close_device() -> None:
        if InProcessLink._shared:
            atexit.unregister(InProcessLink._close_device)
            InProcessLink._shared.pop().close()


@contextmanager
def _consumer_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, AuthenticationError) as error:
        raise RunError(f"the process that runs the GPU has stopped ({error!r})") from error
