"""A scan as an asynchronous iterator, over a plain or an asynchronous source."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from facesieve.engine.coordinator.inputs import NOTHING_YET
from facesieve.engine.record import Record

_END = object()
_PATIENCE_S = 0.005


async def awaited(
    scan: Callable[[Any], Generator[list[Record], None, None]],
    items: Any,
    check_open: Callable[[], None],
) -> AsyncIterator[Record]:
    """The scan runs in one other thread, a step at a time, so the event loop never blocks."""
    loop = asyncio.get_running_loop()
    bridge = _bridged(aiter(items), loop) if isinstance(items, AsyncIterable) else None
    thread = ThreadPoolExecutor(1, "facesieve")
    batches = None
    try:
        batches = await loop.run_in_executor(thread, scan, bridge or items)
        while (records := await loop.run_in_executor(thread, next, batches, None)) is not None:
            for record in records:
                yield record
        check_open()
    finally:
        closed = [thread.submit(each.close) for each in (batches, bridge) if each]
        thread.shutdown(wait=False)
        for future in closed:
            await asyncio.wrap_future(future)


def _bridged(
    items: AsyncIterator[Any], loop: asyncio.AbstractEventLoop
) -> Generator[Any, None, None]:
    """Never waits long, so that results keep coming while the source has nothing to give."""

    async def fetch() -> Any:
        return await anext(items, _END)

    while True:
        coming = asyncio.run_coroutine_threadsafe(fetch(), loop)
        try:
            while not wait([coming], _PATIENCE_S).done:
                yield NOTHING_YET
        finally:
            coming.cancel()
        if coming.result() is _END:
            return
        yield coming.result()
