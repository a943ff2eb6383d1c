"""Many searches in one thread, whose requests go to the GPU together.

Each search is a greenlet that pauses when it asks. So the code of a search is the CPU's own, and
no picture costs a change of thread or a message of its own. Searches also begin in groups, because
decoding a picture drives Python out of the CPU's cache.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from greenlet import getcurrent, greenlet

from facesieve.engine.backends.tensorrt.areas import Place
from facesieve.engine.backends.tensorrt.client.links import ConsumerLink, GpuLink
from facesieve.engine.backends.tensorrt.jobs import GpuReply, GpuRequest
from facesieve.engine.frame import Pixels
from facesieve.engine.runner import Runner
from facesieve.export.errors import RunError

# A group begins once it has this many searches or bytes, or this long after the last one did.
GROUP, GROUP_BYTES, GROUP_S = 32, 32 << 20, 0.1
MOST_SEARCHES, MOST_BYTES = 2 * GROUP + 8, 96 << 20  # with more unfinished, `start` waits
_DONE = object()


class _Lane(greenlet):
    """It is used again, since a new one costs as much as a message."""

    size = 0  # of its work's bytes

    def run(self) -> None:
        while True:
            self.pause(_DONE)()

    def pause(self, state: object = None) -> Any:
        assert self.parent is not None
        return self.parent.switch(state)


class _Call(NamedTuple):
    lane: _Lane
    place: Place
    request: GpuRequest


class LaneLink(GpuLink, Runner):
    """Once `start` has been called, it is for that thread alone."""

    def __init__(self, link: ConsumerLink) -> None:
        self._link = link
        self._idle: list[_Lane] = []
        self._group: list[tuple[Callable[[], None], int]] = []
        self._unsent: list[_Call] = []
        self._sent: deque[list[_Call]] = deque()  # by message
        self._group_bytes, self._group_ends, self._bytes = 0, 0.0, 0
        self._failure: GpuReply | None = None

    def start(self, work: Callable[[], None], size: int, more_follows: bool = False) -> None:
        self._group.append((work, size))
        self._group_bytes += size
        if (
            len(self._group) >= GROUP
            or self._group_bytes >= GROUP_BYTES
            or time.monotonic() >= self._group_ends
        ):
            for _ in range(len(self._sent)):
                self._receive()
            self._send_with_group()
            while sum(map(len, self._sent)) > MOST_SEARCHES or self._bytes > MOST_BYTES:
                self._receive()
                self._send()

    def finish(self) -> None:
        self._send_with_group()
        while self._sent:
            self._receive()
            self._send()
        self._link.tidy()

    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        return self._link.pixels(shape)

    def ask(self, request: GpuRequest, pixels: Pixels) -> GpuReply:
        lane = getcurrent()
        if not isinstance(lane, _Lane):
            return self._link.ask(request, pixels)
        place, pixels = self._link.placed(pixels)
        self._unsent.append(_Call(lane, place, request))
        reply: GpuReply = lane.pause()
        return reply

    def close(self) -> None:
        self._link.close()

    def _send(self) -> None:
        """In several messages, so that the GPU has one while the replies to another are used."""
        while self._unsent:
            calls, self._unsent = self._unsent[:GROUP], self._unsent[GROUP:]
            self._sent.append(calls)
            self._tried(self._link.send, [(call.place, call.request) for call in calls])

    def _receive(self) -> None:
        calls = self._sent.popleft()
        replies = self._tried(self._link.receive) or [self._failure] * len(calls)
        for call, reply in zip(calls, replies, strict=True):
            self._resume(call.lane, reply)

    def _tried(self, call: Callable[..., Any], *args: object) -> Any:
        """From the first failure on, each search is answered with it, and raises it itself."""
        try:
            return None if self._failure else call(*args)
        except RunError as error:
            self._failure = GpuReply(error=str(error))
            return None

    def _send_with_group(self) -> None:
        for work, size in self._group:
            if not self._idle:
                self._resume(_Lane())
            lane = self._idle.pop()
            lane.size = size
            self._bytes += size
            self._resume(lane, work)
        self._group.clear()
        self._group_bytes, self._group_ends = 0, time.monotonic() + GROUP_S
        self._send()

    def _resume(self, lane: _Lane, *given: object) -> None:
        if lane.switch(*given) is _DONE:
            self._bytes -= lane.size
            self._idle.append(lane)
