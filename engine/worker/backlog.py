"""The files that a worker has been given and has not begun."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from facesieve.engine.task import Action, Task
from facesieve.engine.worker.read import Reading

_HAND_BACK_S = 0.5  # on one file, after which those behind it go back to the coordinator


class Unopened(NamedTuple):
    ticket: int
    task: Task


class Undecoded(NamedTuple):
    ticket: int
    reading: Reading


class Backlog:
    """The listening thread adds, the main thread takes, and any other hands back."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._unopened: deque[Unopened] = deque()
        self._undecoded: deque[Undecoded] = deque()
        self._busy_since: float | None = None  # None while the main thread is on no file

    def add_tasks(self, tasks: Iterable[tuple[int, Task]]) -> None:
        with self._changed:
            for ticket, task in tasks:
                if task.action == Action.LIST:  # other workers are waiting for it
                    self._unopened.appendleft(Unopened(ticket, task))
                else:
                    self._unopened.append(Unopened(ticket, task))
            self._changed.notify()

    def add_opened(self, ticket: int, reading: Reading) -> None:
        with self._changed:
            if isinstance(reading.content, bytes):
                self._undecoded.append(Undecoded(ticket, reading))
            else:  # a large file goes first, so that what waits behind it can go to other workers
                self._undecoded.appendleft(Undecoded(ticket, reading))

    def wait_for_tasks(self, seconds: float) -> bool:
        with self._changed:
            return bool(self._changed.wait_for(lambda: self._unopened, seconds))

    @property
    def has_unopened(self) -> bool:
        return bool(self._unopened)

    @property
    def has_undecoded(self) -> bool:
        return bool(self._undecoded)

    def next_to_open(self) -> Unopened | None:
        with self._changed:
            self._busy_since = time.monotonic() if self._unopened else None
            return self._unopened.popleft() if self._unopened else None

    def next_to_decode(self) -> Undecoded | None:
        with self._changed:
            self._busy_since = time.monotonic() if self._undecoded else None
            return self._undecoded.popleft() if self._undecoded else None

    def pause(self) -> None:
        """Say that the main thread is on no file, until it takes the next."""
        self._busy_since = None

    def take_back_if_held_up(self) -> list[int]:
        """The tickets of all that wait behind a long file. They leave the backlog."""
        with self._changed:
            since = self._busy_since
            if since is None or time.monotonic() - since < _HAND_BACK_S:
                return []
            return self._take_back(len(self._undecoded), len(self._unopened))

    def take_back_half(self) -> list[int]:
        """Not a listing, which another worker would have to begin again."""
        with self._changed:
            movable = sum(file.task.action != Action.LIST for file in self._unopened)
            half = (len(self._undecoded) + movable) // 2
            return self._take_back(max(0, half - movable), min(half, movable))

    def _take_back(self, undecoded: int, unopened: int) -> list[int]:
        """The last ones of each kind, in their order."""
        tickets = [self._unopened.pop().ticket for _ in range(unopened)]
        for _ in range(undecoded):
            ticket, reading = self._undecoded.pop()
            reading.close()
            tickets.append(ticket)
        return tickets[::-1]
