"""Single items, handed over from any thread and answered in any order."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future
from functools import partial

from facesieve.engine.coordinator.duplicates import Duplicates
from facesieve.engine.coordinator.known import KnownFiles
from facesieve.engine.coordinator.pool import Pool
from facesieve.engine.coordinator.traversal import Traversal
from facesieve.engine.record import Record
from facesieve.engine.task import Entry

_LEAST_IN_FLIGHT = 64
_BYTES_IN_FLIGHT = 256 << 20


class _Request:
    tree: Traversal

    def __init__(self, entries: list[Entry], id: object) -> None:
        self.entries, self.id = entries, id
        self.size = sum(len(entry.task.content or b"") for entry in entries if entry.task)
        self.records: list[Record] = []
        self.future: Future[list[Record]] = Future()
        self.future.set_running_or_notify_cancel()


class Requests:
    """Futures are completed by a thread of their own, so a slow callback holds up no worker."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._ledger = pool, Duplicates()
        self._open: set[_Request] = set()
        self._changed: dict[_Request, None] = {}
        self._bytes = 0
        self._thread = threading.Thread(target=self._deliver, name="facesieve", daemon=True)
        self._thread.start()

    def submit(
        self, items: Iterable[tuple[Iterable[Entry], object]], known: KnownFiles | None
    ) -> list[Future[list[Record]]]:
        """Each item is its entries and its id. Blocks while the workers have enough to do."""
        pool = self._pool
        requests = [_Request(list(entries), id) for entries, id in items]
        with pool.lock:
            if threading.current_thread() is not self._thread:  # no callback waits for itself
                pool.lock.wait_for(lambda: pool.error or self._has_room())
            pool.check()
            for request in requests:
                self._admit(request, known)
            pool.dispatch()
        return [request.future for request in requests]

    def close(self) -> None:
        """After the pool has been closed."""
        if threading.current_thread() is not self._thread:
            self._thread.join()
        self._ledger.close()

    def _admit(self, request: _Request, known: KnownFiles | None) -> None:
        changed = partial(self._note_change, request)
        request.tree = Traversal(self._pool, self._ledger, known, on_change=changed)
        self._open.add(request)
        self._bytes += request.size
        entries, request.entries = request.entries, []
        for entry in entries:
            request.tree.add(entry, request.id)
        if not any(entry.task for entry in entries):
            changed()
            self._pool.lock.notify_all()

    def _note_change(self, request: _Request) -> None:
        self._changed[request] = None

    def _has_room(self) -> bool:
        most = max(_LEAST_IN_FLIGHT, 2 * self._pool.appetite())
        return len(self._open) < most and self._bytes < _BYTES_IN_FLIGHT

    def _deliver(self) -> None:
        pool = self._pool
        while True:
            with pool.lock:
                pool.lock.wait_for(lambda: pool.error or self._changed)
                if not self._changed:
                    abandoned, self._open = self._open, set()
                    break
                done = self._collect()
            for request in done:
                request.future.set_result(request.records)
        for request in abandoned:
            request.future.set_exception(pool.error)

    def _collect(self) -> list[_Request]:
        changed, self._changed = self._changed, {}
        for request in changed:
            while rows := request.tree.collect():
                request.records += (row.record for row in rows)
        done = [request for request in changed if request.tree.empty]
        self._open.difference_update(done)
        self._bytes -= sum(request.size for request in done)
        self._pool.dispatch()
        self._pool.lock.notify_all()
        return done
