"""Which child takes which file.

The wanted files inside one file on disk are a run, which one child goes through in order. So an
archive that reads only forwards is read once. That child passes on what others can do as well:
members that can be read in place, and the bytes of small ones once no other run is left.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec


@dataclass(slots=True)
class Wanted:
    number: int
    locator: str
    record: msgspec.Raw  # encoded, it takes a fraction of the memory
    twins: list["Wanted"] = field(default_factory=list)  # identical files, which share its answer
    content: bytes | None = None

    @property
    def container(self) -> str:
        return self.locator.rpartition("#")[0]


class Agenda:
    """Shared by the threads that drive the children."""

    def __init__(self, files: Iterable[Wanted], children: int) -> None:
        runs: dict[str, list[Wanted]] = {}
        for file in files:
            runs.setdefault(file.locator.partition("#")[0], []).append(file)
        self._runs = deque(runs.values())
        self._most_passed = 2 * (children - 1)
        self._passed: deque[Wanted] = deque()
        self._in_place: set[str] = set()
        self._running = 0
        self._is_dropped = False
        self._changed = threading.Condition()

    def turns(self) -> Iterator[tuple[Wanted, bool]]:
        """One child's files, and for each whether its bytes had better be passed on."""
        while work := self._next():
            if isinstance(work, Wanted):
                yield work, False
                continue
            for file in work:
                if self._is_dropped:
                    return
                if file.container in self._in_place:
                    self.pass_on(file)
                else:
                    has_room = not self._runs and len(self._passed) < self._most_passed
                    yield file, has_room and file is not work[-1]
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def pass_on(self, file: Wanted) -> None:
        with self._changed:
            self._passed.append(file)
            self._changed.notify()

    def note_in_place(self, file: Wanted) -> None:
        self._in_place.add(file.container)

    def drop(self) -> None:
        with self._changed:
            self._is_dropped = True
            self._changed.notify_all()

    def _next(self) -> Wanted | list[Wanted] | None:
        with self._changed:
            while not self._is_dropped:
                if self._passed:
                    return self._passed.popleft()
                if self._runs:
                    self._running += 1
                    return self._runs.popleft()
                if not self._running:
                    break
                self._changed.wait()
        return None
