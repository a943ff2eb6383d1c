"""Settings, workers and an optional case: everything that a scan runs on."""

import os
import threading
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from facesieve.engine import locator
from facesieve.engine.case import Case
from facesieve.engine.case.manifest import check_agrees, manifest_of
from facesieve.engine.case.writer import CaseWriter, is_case, stored_manifest
from facesieve.engine.coordinator import inputs
from facesieve.engine.coordinator.duplicates import Duplicates
from facesieve.engine.coordinator.known import KnownFiles
from facesieve.engine.coordinator.pool import Limits, Pool
from facesieve.engine.coordinator.scan import Source, stream
from facesieve.engine.coordinator.traversal import Traversal
from facesieve.engine.coordinator.walk import resolved
from facesieve.engine.cpu import usable_cores
from facesieve.engine.files.outputs import Guard, check_output, is_stream
from facesieve.engine.files.paths import system_path
from facesieve.engine.recipe import Recipe, prepare
from facesieve.engine.record import Record
from facesieve.engine.settings import Settings
from facesieve.engine.worker.messages import Setup
from facesieve.export.errors import ConfigError, RunError
from facesieve.export.folders import cache_folder, data_folder

_NAMED_FILES = 1000  # a run's details list every folder that was named, and this many files
_KEPT_ON_RESUME = ("detector", "threshold", "precision", "backend")

# Told how many files are done, and how many are expected inside the containers met so far.
OnProgress = Callable[[int, int], None]


class Cluster(NamedTuple):
    address: str  # of a Ray cluster
    workers: int | None  # the most on each node


class Session:
    """Safe from many threads. Workers start when they are first needed."""

    def __init__(
        self,
        settings: Settings,
        *,
        workers: int,
        fps: float,
        limits: Limits,
        case: Path | None = None,
        skip_hashes: Sequence[str] = (),
        cluster: Cluster | None = None,
        carve: bool = True,
    ) -> None:
        self.workers, self.case = workers, case
        stored = None
        if case:
            if is_stream(case):
                raise ConfigError(f"a case must be a file, not {case}")
            check_output(case, [], is_case)
            stored = stored_manifest(case)
        if stored:
            kept = {key: stored["settings"][key] for key in _KEPT_ON_RESUME}
            if settings.embeds:
                kept["embedder"] = stored["settings"].get("embedder")
            unnamed = {key: kept[key] for key in kept if getattr(settings, key) is None}
            settings = replace(settings, **unnamed)
        self.known = KnownFiles(skip_hashes) if skip_hashes else None
        self.recipe = recipe = _prepare(settings, (stored or {}).get("matching") or {})
        self.manifest = manifest_of(recipe, fps, self.known and self.known.summary, carve)
        if case and stored:
            check_agrees(case, stored, self.manifest)
        self._limits, self._cluster = limits, cluster
        self._nodes: list[dict[str, object]] = []
        self._pool: Pool | None = None
        self._resources = ExitStack()
        if self.known:
            self._resources.callback(self.known.close)
        self._lock = threading.RLock()
        self._process_id: int | None = os.getpid()
        if cluster:
            from facesieve.engine.coordinator.cluster.connection import connected

            self._resources.enter_context(connected(cluster.address))

    def close(self) -> None:
        if self._process_id == os.getpid():
            with self._lock:
                self._process_id = None
            self._resources.close()

    def check_open(self) -> None:
        if self._process_id is None:
            raise RunError("the scanner is closed")
        if self._process_id != os.getpid():
            raise RunError("a scanner does not survive a fork; create one in each process")

    def pool(self) -> Pool:
        with self._lock:
            self.check_open()
            if self._pool is None:
                self._pool = self._new_pool()
                self._resources.callback(self._pool.close)
            return self._pool

    def _new_pool(self) -> Pool:
        spill = os.fsencode(system_path(str(self.case.absolute().parent))) if self.case else b""
        recipe, saturated = msgspec.json.encode(self.recipe), self.workers >= usable_cores()
        setup = Setup(recipe, self.manifest["fps"], spill, saturated, self.manifest["carve"])
        if self._cluster:
            from facesieve.engine.coordinator.cluster.pool import ClusterPool

            return ClusterPool(self.recipe, setup, self._limits, self._cluster.workers, self._nodes)
        served = self._resources.enter_context(self.recipe.hosted())
        return Pool(replace(setup, recipe=msgspec.json.encode(served)), self.workers, self._limits)

    def scan(
        self, items: inputs.Items, on_progress: OnProgress | None = None
    ) -> Generator[list[Record], None, None]:
        """Records in order, some at a time. A resumed case gives all of its own at the end."""
        self.check_open()
        many = inputs.as_many(items)
        evidence = _Evidence(self.case)
        if isinstance(many, Collection):  # checked before any work; a stream, as it comes
            for given in many:
                evidence.admit(inputs.id_and_item(given)[1])
        source = _source(many, None if isinstance(many, Collection) else evidence)
        if self.case:
            source = _stamped(source)
        return self._run(source, evidence, on_progress or (lambda done, members: None))

    def _run(
        self, source: Source, evidence: "_Evidence", on_progress: OnProgress
    ) -> Generator[list[Record], None, None]:
        with ExitStack() as stack:
            writer = None
            if self.case:
                source = chain(list(islice(source, 1)), source)  # checked before the case is made
                details: dict[str, Any] = {"workers": self.workers, "evidence": evidence.roots}
                if self._cluster:
                    details |= {"workers": self._cluster.workers, "nodes": self._nodes}
                writer = stack.enter_context(CaseWriter(self.case, self.manifest, details))
            resumed = writer if writer and writer.resumed else None
            pool, duplicates = self.pool(), stack.enter_context(closing(Duplicates()))
            tree = Traversal(pool, duplicates, self.known, resumed.is_done if resumed else None)
            for rows in stack.enter_context(closing(stream(pool, tree, source))):
                self.check_open()
                records = writer.write(rows) if writer else [row.record for row in rows]
                on_progress(tree.passed, tree.members)
                yield [] if resumed else records
            if writer:
                writer.finish()
        if resumed:
            with Case(resumed.path) as whole:
                everything = whole.records()
                yield from iter(lambda: list(islice(everything, 1024)), [])


def _prepare(settings: Settings, matched_before: dict[str, Any]) -> Recipe:
    try:
        recipe = prepare(settings)
        if settings.embeds:
            from facesieve.engine.recognition.references import with_references  # slow to import

            return with_references(recipe, matched_before.get("embedder_sha256"))
        return recipe
    except OSError as error:
        cache = cache_folder()
        if os.path.isdir(cache) and os.access(cache, os.W_OK):
            raise
        raise ConfigError(
            f"{error}; set FACESIEVE_CACHE to a folder that can be written, instead of {cache}"
        ) from error


def new_case_path() -> Path:
    """A fresh name in the user's data folder. Its folder may not exist yet."""
    name = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}.sqlite"
    return data_folder() / "cases" / name


class _Evidence:
    """The paths that were named, none of which may hold what a scan writes."""

    def __init__(self, case: Path | None) -> None:
        self.roots: list[str] = []
        self._has_case = case is not None
        self._guard = Guard([case] if case else [])

    def admit(self, item: inputs.Item) -> None:
        if (path := inputs.path_of(item)) is None:
            return
        if os.path.isdir(path):
            check_cache([path])
        if self._has_case:
            self._guard.check(path)
            if len(self.roots) < _NAMED_FILES or os.path.isdir(path):
                self.roots.append(locator.escape(resolved(path)))


def check_cache(evidence: Iterable[str]) -> None:
    guard = Guard([cache_folder()], "set FACESIEVE_CACHE to another folder")
    for root in evidence:
        guard.check(root)


def _stamped(source: Source) -> Source:
    for given in source:
        if given:
            inputs.stamp_by_content(given[0])
        yield given


def _source(many: Iterable[Any], evidence: _Evidence | None) -> Source:
    number = 0
    for given in many:
        if given is inputs.NOTHING_YET:
            yield None
            continue
        id, item = inputs.id_and_item(given)
        if evidence:
            evidence.admit(item)
        for entry in inputs.entries(item, number if id is None else id):
            yield entry, id
        number += 1
