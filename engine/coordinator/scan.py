"""Driving a traversal from the caller's thread: files in, records out, in order."""

import time
from collections.abc import Generator, Iterator

from facesieve.engine.coordinator.pool import Pool
from facesieve.engine.coordinator.traversal import Traversal
from facesieve.engine.task import CaseRow, Entry

_PULL_S = 0.005  # a slow source is asked for one file between looks at the results
_PULL_BYTES = 16 << 20
_TICK_S = 0.1

# A file with its caller's id; or None, from a source that has nothing just now.
Source = Iterator[tuple[Entry, object] | None]


def stream(pool: Pool, tree: Traversal, source: Source) -> Generator[list[CaseRow], None, None]:
    """Yields at least ten times a second, if only an empty list, unless `source` blocks."""
    pulled: list[tuple[Entry, object]] = []
    more = True
    try:
        while True:
            with pool.lock:
                for entry, id in pulled:
                    tree.add(entry, id)
                rows = tree.collect()
                pool.dispatch()
                if not rows:
                    pool.check()
                    if tree.empty and not more:
                        return
                    if not (more and tree.room() > 0):
                        pool.lock.wait(_TICK_S)
                room = tree.room() if more else 0
            yield rows
            pulled = []
            if room > 0:
                more = _pull(source, room, pulled)
    finally:
        with pool.lock:
            tree.cancelled = True


def _pull(source: Source, most: int, pulled: list[tuple[Entry, object]]) -> bool:
    """False once the source has ended."""
    deadline, size = time.monotonic() + _PULL_S, 0
    for given in source:
        if given is None:
            return True
        pulled.append(given)
        task = given[0].task
        size += len(task.content) if task and task.content else 0
        if len(pulled) >= most or size > _PULL_BYTES or time.monotonic() > deadline:
            return True
    return False
