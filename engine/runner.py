"""Where a worker's searches run while it goes on decoding. Each back end gives its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from queue import SimpleQueue

from facesieve.export.child import start_guarded

Work = Callable[[], None]

_PLACES = 3
_LARGE_BYTES = 64 << 20


class Runner(ABC):
    """For one thread, which decodes."""

    @abstractmethod
    def start(self, work: Work, size: int, more_follows: bool) -> None:
        """Blocks only while enough is waiting. The work holds `size` bytes, and does not raise.

        `more_follows` says that the file has several frames.
        """

    def finish(self) -> None:  # noqa: B027
        """Complete any work that moves only while this runner is being called."""


class QueueRunner(Runner):
    """A second thread, behind a bounded queue.

    With a worker on every core (`saturated`), that thread would only move a still picture out of
    the cache that it was decoded into, so stills are searched at once instead.
    """

    def __init__(self, saturated: bool, on_error: Callable[[BaseException], object]) -> None:
        self._saturated = saturated
        self._waiting: SimpleQueue[Work] = SimpleQueue()
        self._free_places: SimpleQueue[None] = SimpleQueue()  # work holds one until it has ended
        for _ in range(_PLACES):
            self._free_places.put(None)
        start_guarded(self._consume, on_error)

    def start(self, work: Work, size: int, more_follows: bool) -> None:
        if self._saturated and not more_follows:
            work()
            return
        self._free_places.get()
        self._waiting.put(work)
        if size > _LARGE_BYTES:  # never hold several: wait for every place
            for place in [self._free_places.get() for _ in range(_PLACES)]:
                self._free_places.put(place)

    def _consume(self) -> None:
        while True:
            self._waiting.get()()
            self._free_places.put(None)
