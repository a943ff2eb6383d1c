"""Many searches in one thread, whose requests go to the GPU together.

Each search is a greenlet that pauses when it asks. So the code of a search is the CPU's own, and
no picture costs a change of thread or a message of its own. Searches also begin in groups, because
decoding a picture drives Python out of the CPU's cache.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from greenlet import getcurrent, greenlet

from facesieve.engine.backend import Lanes
from facesieve.engine.frame import Pixels
from facesieve.engine.gpu.jobs import Reply, Request
from facesieve.engine.gpu.links import Link, RemoteLink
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
    area: int
    request: Request


class LaneLink(Link, Lanes):
    """Once `start` has been called, it is for that thread alone."""

    def __init__(self, link: RemoteLink) -> None:
        self._link = link
        self._idle: list[_Lane] = []
        self._group: list[tuple[Callable[[], None], int]] = []
        self._unsent: list[_Call] = []
        self._sent: list[_Call] = []
        self._group_bytes, self._group_ends, self._bytes = 0, 0.0, 0
        self._failure: Reply | None = None

    def start(self, work: Callable[[], None], size: int) -> None:
        self._group.append((work, size))
        self._group_bytes += size
        if (
            len(self._group) >= GROUP
            or self._group_bytes >= GROUP_BYTES
            or time.monotonic() >= self._group_ends
        ):
            self._exchange()
            while len(self._sent) > MOST_SEARCHES or self._bytes > MOST_BYTES:
                self._exchange()

    def finish(self) -> None:
        while self._group or self._sent:
            self._exchange()

    def pixels(self, shape: tuple[int, ...]) -> Pixels:
        return self._link.pixels(shape)

    def ask(self, request: Request, pixels: Pixels) -> Reply:
        lane = getcurrent()
        if not isinstance(lane, _Lane):
            return self._link.ask(request, pixels)
        area, pixels = self._link.placed(pixels)
        self._unsent.append(_Call(lane, area, request))
        reply: Reply = lane.pause()
        return reply

    def close(self) -> None:
        self._link.close()

    def _exchange(self) -> None:
        """Go on with the searches that asked last time, begin the group, and send what all ask.

        A failure is raised in each search, and never here.
        """
        for call, reply in zip(self._sent, self._replies(), strict=True):
            self._resume(call.lane, reply)
        self._begin_group()
        self._sent, self._unsent = self._unsent, []
        if self._sent and not self._failure:
            try:
                self._link.send([(call.area, call.request) for call in self._sent])
            except RunError as error:
                self._failure = Reply(error=str(error))

    def _replies(self) -> list[Reply]:
        if self._sent and not self._failure:
            try:
                return self._link.receive()
            except RunError as error:
                self._failure = Reply(error=str(error))
        return [self._failure or Reply()] * len(self._sent)

    def _begin_group(self) -> None:
        for work, size in self._group:
            if not self._idle:
                self._resume(_Lane())
            lane = self._idle.pop()
            lane.size = size
            self._bytes += size
            self._resume(lane, work)
        self._group.clear()
        self._group_bytes, self._group_ends = 0, time.monotonic() + GROUP_S

    def _resume(self, lane: _Lane, *given: object) -> None:
        if lane.switch(*given) is _DONE:
            self._bytes -= lane.size
            self._idle.append(lane)
