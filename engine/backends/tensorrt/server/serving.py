"""A consumer's side of one worker's link. See `links.ConsumerLink`."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, Protocol

import msgspec
import numpy as np

from facesieve.engine.backends.tensorrt import shared
from facesieve.engine.backends.tensorrt.areas import Place
from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuReply, GpuRequest
from facesieve.engine.frame import Pixels


class Served(Protocol):
    def submit(self, jobs: list[GpuJob]) -> None: ...

    def pinned(self, memory: Pixels) -> AbstractContextManager[bool]: ...

    def longest_wait(self) -> float: ...

    def close(self) -> None: ...


class _Mapped(NamedTuple):
    memory: Pixels
    pinned: bool
    unpin: Callable[[], None]


class _Answer:
    """The replies to one message. Whoever waits for them wakes once."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._replies: dict[int, GpuReply] = {}
        self._complete: SimpleQueue[None] = SimpleQueue()

    def give(self, index: int, reply: GpuReply) -> None:
        self._replies[index] = reply
        if len(self._replies) == self._count:
            self._complete.put(None)

    def wait(self) -> list[GpuReply]:
        self._complete.get()
        return [self._replies[index] for index in range(self._count)]


class Serving:
    """`read` and `write` each take a thread, so that neither end waits for the other to listen."""

    def __init__(self, connection: Any, device: Served) -> None:
        self._connection, self._device = connection, device
        self._areas: dict[int, _Mapped] = {}
        self._answers: SimpleQueue[_Answer | None] = SimpleQueue()

    def read(self) -> None:
        """Until the worker goes."""
        decode = msgspec.msgpack.Decoder(list[tuple[Place, GpuRequest]] | shared.Area).decode
        with suppress(OSError, EOFError):
            while True:
                message = decode(self._connection.recv_bytes())
                if isinstance(message, list):
                    self._submit(message)
                elif message.size:
                    self._map(message)
                else:
                    self._areas.pop(message.number).unpin()
        self._answers.put(None)

    def write(self) -> None:
        """Memory is let go only after the GPU has done with it."""
        while answer := self._answers.get():
            replies = msgspec.msgpack.encode(answer.wait())
            with suppress(OSError):
                self._connection.send_bytes(replies)
        for area in self._areas.values():
            area.unpin()
        self._connection.close()

    def _map(self, area: shared.Area) -> None:
        memory = np.frombuffer(shared.receive(self._connection, area.size), np.uint8)
        stack = ExitStack()
        pinned = stack.enter_context(self._device.pinned(memory))
        self._areas[area.number] = _Mapped(memory, pinned, stack.close)

    def _submit(self, requests: list[tuple[Place, GpuRequest]]) -> None:
        answer, jobs = _Answer(len(requests)), []
        for index, ((number, offset), request) in enumerate(requests):
            area = self._areas[number]
            pixels: Pixels = np.ndarray(request.shape, np.uint8, area.memory, offset)
            jobs.append(GpuJob(request, pixels, partial(answer.give, index), area.pinned))
        self._device.submit(jobs)
        self._answers.put(answer)
