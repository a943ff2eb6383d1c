"""One node, as the coordinator sees it: a `Link` to each of its workers, through its agent."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from typing import Any

import msgspec
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from facesieve.engine import locator
from facesieve.engine.coordinator.cluster.agent import Agent, News, drained
from facesieve.engine.worker.messages import Broken, Opened, Ready, ToCoordinator, ToWorker

_CLOSE_S = 15
_decode_news = msgspec.msgpack.Decoder(News).decode
_RemoteAgent: Any = ray.remote(Agent)


class RemoteLink:
    def __init__(
        self,
        post: Callable[[ToWorker | None], None],
        on_reply: Callable[[ToCoordinator], None],
        on_end: Callable[[str], None],
    ) -> None:
        self._post, self.on_reply, self.on_end = post, on_reply, on_end
        self.resident = 0

    def send(self, order: ToWorker) -> None:
        self._post(order)

    def memory(self) -> int:
        return self.resident

    def kill(self) -> None:
        self._post(None)

    def wait(self) -> None:
        """`Relay.close` waits for all of a node's workers at once."""


class Relay:
    """At most one call each way is under way, so messages keep their order and bundle up."""

    def __init__(self, node: dict[str, Any], workers: int, gpus: int) -> None:
        self.id, self.address, self.workers = node["NodeID"], node["NodeManagerAddress"], workers
        self.links: dict[int, RemoteLink] = {}
        self.agent = _RemoteAgent.options(
            num_cpus=workers,
            num_gpus=gpus,
            max_concurrency=4,
            scheduling_strategy=NodeAffinitySchedulingStrategy(self.id, soft=False),
        ).remote()
        self._numbers = count()
        self._orders: SimpleQueue[tuple[int, ToWorker | None]] = SimpleQueue()
        self._closed = False
        self._sender = threading.Thread(target=self._send, name="facesieve", daemon=True)

    def launch(
        self, on_reply: Callable[[ToCoordinator], None], on_end: Callable[[str], None]
    ) -> RemoteLink:
        number = next(self._numbers)
        link = RemoteLink(lambda order: self._orders.put((number, order)), on_reply, on_end)
        self.links[number] = link
        return link

    def run(self) -> None:
        """Relay until closed. Raises RayError if the node or its agent is lost."""
        self._sender.start()
        while not self._closed:
            news = _decode_news(ray.get(self.agent.collect.remote()))
            for number, resident in news.memory.items():
                if link := self.links.get(number):
                    link.resident = resident
            for number, reply in news.replies:
                if isinstance(reply, str):
                    self.links.pop(number).on_end(f"{reply}, on {self.address}")
                else:
                    self.links[number].on_reply(self._unshared(reply) or reply)

    def abandon(self) -> None:
        """The pool takes back the lost workers' files, as after any crash."""
        while self.links:
            _, link = self.links.popitem()
            link.on_reply(Ready(True))  # it did not fail to start
            link.on_end(f"the node {self.address} was lost")

    def close(self) -> None:
        self._closed = True
        self._orders.put((-1, None))  # wakes the sender
        if not ray.is_initialized():  # the host has left the cluster, and the agent has gone
            return
        with suppress(ray.exceptions.RayError):
            ray.get(self.agent.close.remote(), timeout=_CLOSE_S if self._sender.ident else 0)
        ray.kill(self.agent)
        if self._sender.ident:
            self._sender.join(_CLOSE_S)

    def _send(self) -> None:
        try:
            while (orders := list(drained(self._orders))) and not self._closed:
                ray.get(self.agent.deliver.remote(msgspec.msgpack.encode(orders)))
        except ray.exceptions.RayError:
            if not self._closed and ray.is_initialized():
                ray.kill(self.agent)  # orders are missing, so `run` must end too

    def _unshared(self, reply: ToCoordinator) -> Broken | None:
        """A file that only this node cannot read is not bad evidence, and must stop the run."""
        outcomes = reply.outcomes if isinstance(reply, Opened) else []
        records = (each.record for _, each in outcomes if each.problem and each.record)
        for path in {locator.split(record.locator)[0] for record in records}:
            is_here = "\0" not in path and os.access(path, os.R_OK)
            if is_here and not ray.get(self.agent.can_read.remote(path)):
                return Broken(
                    f"the node {self.address} cannot read {path!r}; "
                    "every node needs the evidence at the same path"
                )
        return None
