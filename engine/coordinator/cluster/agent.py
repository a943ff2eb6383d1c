"""The one actor on each node. It starts ordinary workers, and relays their messages in bundles."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from importlib import metadata
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from facesieve import __version__
from facesieve.engine.coordinator.local_link import LocalLink
from facesieve.engine.recipe import Recipe
from facesieve.engine.worker.messages import Setup, ToCoordinator, ToWorker
from facesieve.export.errors import FacesieveError
from facesieve.export.folders import cache_folder, write_atomically

T = TypeVar("T")

_POLL_S = 1.0
_MEMORY_S = 0.5

Orders = list[tuple[int, ToWorker | None]]  # by worker; None kills it


class News(msgspec.Struct, array_like=True):
    replies: list[tuple[int, ToCoordinator | str]]  # by worker; a string says how it ended
    memory: dict[int, int]


_decode_orders = msgspec.msgpack.Decoder(Orders).decode


class Agent:
    """`deliver` and `collect` run at the same time, each in one thread at a time."""

    def __init__(self) -> None:
        self._workers: dict[int, LocalLink] = {}
        self._replies: SimpleQueue[tuple[int, ToCoordinator | str]] = SimpleQueue()
        self._resources = ExitStack()
        self._recipe = b""
        self._measured = 0.0

    def prepare(self, packed: bytes, graphs: dict[str, bytes]) -> dict[str, object]:
        """Describe this node, or give an "error". Graphs are compiled here, for this hardware."""
        try:
            recipe = _at_home(msgspec.json.decode(packed, type=Recipe), graphs)
            versions, device = _versions(recipe), recipe.backend().device()
            self._recipe = msgspec.json.encode(self._resources.enter_context(recipe.hosted()))
        except (FacesieveError, OSError, ImportError) as error:
            return {"error": str(error)}
        return {"host": socket.gethostname(), "device": device, "versions": versions}

    def deliver(self, bundle: bytes) -> None:
        for number, order in _decode_orders(bundle):
            if isinstance(order, Setup):
                self._start(number, order)
            elif worker := self._workers.get(number):
                worker.kill() if order is None else worker.send(order)

    def collect(self) -> bytes:
        """Waits for news, but not for long."""
        replies = list(drained(self._replies, _POLL_S))
        memory = {}
        if time.monotonic() - self._measured > _MEMORY_S:
            self._measured = time.monotonic()
            memory = {number: each.memory() for number, each in self._workers.copy().items()}
        for number, reply in replies:
            if isinstance(reply, str):
                self._workers.pop(number, None)
        return msgspec.msgpack.encode(News(replies, memory))

    def can_read(self, path: str) -> bool:
        return os.access(path, os.R_OK)

    def close(self) -> None:
        workers = list(self._workers.values())
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.wait()
        self._resources.close()

    def _start(self, number: int, setup: Setup) -> None:
        tell = partial(self._tell, number)
        self._workers[number] = worker = LocalLink(tell, tell)
        shared = os.access(setup.spill_folder, os.W_OK)  # otherwise the node's temporary folder
        spill_folder = setup.spill_folder if shared else b""
        worker.send(replace(setup, recipe=self._recipe, spill_folder=spill_folder))

    def _tell(self, number: int, reply: ToCoordinator | str) -> None:
        self._replies.put((number, reply))


def drained(queue: SimpleQueue[T], wait_s: float | None = None) -> Iterator[T]:
    """All that a queue holds, after waiting for its first item."""
    with suppress(Empty):
        yield queue.get(timeout=wait_s)
        for _ in range(queue.qsize()):
            yield queue.get_nowait()


def graph_files(recipe: Recipe) -> dict[str, bytes]:
    """What a node needs in place of weights, so that every node runs the very same graphs."""
    paths = [
        *recipe.graphs.values(),
        *([recipe.matching.embedder.graph] if recipe.matching else []),
    ]
    return {path: Path(path).read_bytes() for path in paths}


def _at_home(recipe: Recipe, graphs: dict[str, bytes]) -> Recipe:
    """The recipe, with its graphs in this node's cache."""
    here = {}
    for path, content in graphs.items():
        copy = cache_folder() / "graphs" / Path(path).name
        if not copy.is_file() or copy.read_bytes() != content:
            write_atomically(copy, content)
        here[path] = str(copy)
    if matching := recipe.matching:
        embedder = replace(matching.embedder, graph=here[matching.embedder.graph])
        matching = replace(matching, embedder=embedder)
    moved = {name: here[path] for name, path in recipe.graphs.items()}
    return replace(recipe, graphs=moved, matching=matching)


def _versions(recipe: Recipe) -> dict[str, str]:
    if __version__ != (wanted := recipe.versions["facesieve"]):
        raise FacesieveError(f"it has facesieve {__version__}, not {wanted}")
    return {name: metadata.version(name) for name in (recipe.backend().package, "numba", "numpy")}
