"""A pool whose workers are on a cluster's nodes. It grows and shrinks as nodes come and go."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import ray
from ray._private.state import available_resources_per_node

from facesieve.engine.coordinator.cluster.agent import graph_files
from facesieve.engine.coordinator.cluster.relay import Relay
from facesieve.engine.coordinator.local_link import Link
from facesieve.engine.coordinator.pool import Limits, Pool
from facesieve.engine.recipe import Recipe
from facesieve.engine.worker.messages import Setup, ToCoordinator
from facesieve.export.child import start_guarded
from facesieve.export.errors import RunError

log = logging.getLogger("facesieve")

_SURVEY_S = 1.0
_PLACEMENT_S = 120.0  # for Ray to start an agent; another job may have taken the cores
_TRIES = 3  # agents on one node


class ClusterPool(Pool):
    """`nodes` gains a description of each node that takes part."""

    batch_s = 1.5  # each message costs milliseconds of CPU here, so send fewer
    lends_idle_cores = False  # they may be on another node

    def __init__(
        self,
        recipe: Recipe,
        setup: Setup,
        limits: Limits,
        per_node: int | None,
        nodes: list[dict[str, object]],
    ) -> None:
        super().__init__(setup, 0, limits, self._place)
        self._recipe, self._graphs = setup.recipe, ray.put(graph_files(recipe))
        self._on_gpus = recipe.settings.backend == "tensorrt"
        self._per_node, self._nodes = per_node, nodes
        self._relays: dict[str, Relay] = {}  # by node, including those that are starting
        self._working: list[Relay] = []
        self._tries: dict[str, int] = {}
        self._last_loss = ""
        self._threads: list[threading.Thread] = []
        self._spawn(self._survey)

    def close(self) -> None:
        super().close()
        self._threads[0].join()  # the survey: no agent starts after this
        for relay in list(self._relays.values()):
            self._spawn(relay.close)
        for thread in self._threads:
            thread.join(30)

    def _place(
        self, on_reply: Callable[[ToCoordinator], None], on_end: Callable[[str], None]
    ) -> Link:
        """The `Launch`: on the node that is least full."""
        relay = min(self._working, key=lambda relay: len(relay.links) / relay.workers)
        return relay.launch(on_reply, on_end)

    def _survey(self) -> None:
        last_staffed = time.monotonic()
        while True:
            free = available_resources_per_node()  # type: ignore[no-untyped-call]
            for node in ray.nodes():  # type: ignore[no-untyped-call]
                if node["Alive"] and node["NodeID"] not in self._relays:
                    self._enlist(node, free.get(node["NodeID"], {}))
            if self._relays:
                last_staffed = time.monotonic()
            elif time.monotonic() - last_staffed > self._limits.stall_s:
                lacking = "a core and a GPU" if self._on_gpus else "a core"
                raise RunError(f"no node of the cluster has {lacking} for us{self._last_loss}")
            if self._stopped.wait(_SURVEY_S):
                return

    def _enlist(self, node: dict[str, Any], free: dict[str, float]) -> None:
        cores = int(free.get("CPU", 0))
        gpus = int(free.get("GPU", 0)) if self._on_gpus else 0
        tries = self._tries.get(node["NodeID"], 0)
        if cores and (gpus or not self._on_gpus) and tries < _TRIES:
            relay = Relay(node, min(cores, self._per_node or cores), gpus)
            self._relays[relay.id], self._tries[relay.id] = relay, tries + 1
            self._spawn(lambda: self._serve(relay))

    def _serve(self, relay: Relay) -> None:
        try:
            self._join(relay)
            relay.run()
        except ray.exceptions.RayError as error:
            if not self._stopped.is_set():
                self._leave(relay, error)

    def _join(self, relay: Relay) -> None:
        ray.get(relay.agent.can_read.remote(""), timeout=_PLACEMENT_S)
        facts = ray.get(relay.agent.prepare.remote(self._recipe, self._graphs))
        if "error" in facts:
            raise RunError(f"the node {relay.address} cannot scan: {facts['error']}")
        with self.lock:
            self._nodes.append({"id": relay.id, "workers": relay.workers} | facts)
            self._working.append(relay)
            self.size += relay.workers
            self._moved_on()

    def _leave(self, relay: Relay, error: Exception) -> None:
        log.debug("%s", error)
        with self.lock:
            if relay in self._working:
                log.warning("lost the node %s; the others take over its files", relay.address)
                self._working.remove(relay)
                self.size -= relay.workers
                relay.abandon()
            else:
                log.warning("could not start on the node %s: %s", relay.address, error)
            self._last_loss = f"; the last to be lost was {relay.address}"
        relay.close()
        del self._relays[relay.id]

    def _spawn(self, work: Callable[[], None]) -> None:
        self._threads.append(start_guarded(work, self._fail))

    def _fail(self, error: BaseException) -> None:
        with self.lock:
            self._stop(
                error if isinstance(error, RunError) else RunError(f"the cluster failed: {error!r}")
            )
