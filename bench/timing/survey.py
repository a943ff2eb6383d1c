"""Sampling the evidence, through its containers, and timing some of it on this machine."""

import math
import os
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from msgspec.structs import replace

from facesieve.bench.timing import messages as wire
from facesieve.bench.timing.client import Lost, Timer
from facesieve.engine import locator
from facesieve.engine.coordinator.walk import walk
from facesieve.engine.recipe import Model
from facesieve.engine.settings import Settings
from facesieve.engine.task import Action, Task
from facesieve.profiles.evidence import Evidence, Sampled
from facesieve.profiles.strata import Stratum, draws, stratify

T = TypeVar("T")

SAMPLING_S = 3.0  # apart from listing folders and building engines
_BUILDING_S = 4.0
_OVERRUN_S = 6.0  # this long past the budget, nothing more is decoded or unpacked
_STALL_S = 10.0  # for one file, more than the detector needs
_MOST_DRAWN = 6000
_MOST_CARRIED_BYTES = 64 << 20  # of members unpacked while listing
_PEERS = 6  # files of the same size that are compared to find copies


def survey(
    paths: Sequence[str],
    settings: Settings,
    fps: float,
    timed: bool,
    budget_s: float = SAMPLING_S,
    embedder: Model | None = None,
    carve: bool = True,
) -> Evidence:
    """Without `timed`, only headers are read."""
    sampler = _Sampler(wire.Use(settings, fps, embedder, carve), timed)
    try:
        files, unopened = _list(paths)
        sample = sampler.begin(files, budget_s) + _unopened(unopened)
    finally:
        sampler.timer.close()
    tried = settings if timed else None
    return Evidence(
        sample, tried, fps, sampler.first_use_s, sampler.built, sampler.loading_embedder_s
    )


class _Sampler:
    def __init__(self, use: wire.Use, timed: bool) -> None:
        self._use, self._timed = use, timed
        self.first_use_s: list[float] = []
        self.built: set[tuple[int, int]] = set()
        self.loading_embedder_s = 0.0
        self._digests: dict[str, str | None] = {}  # by locator
        self._chance = random.Random(0)
        self._finding_s, self._idle_s = 0.0, 0.0
        self._find_budget_s = self._overrun_at = math.inf
        self._start()

    def begin(self, files: list[tuple[bytes, int]], budget_s: float) -> list[Sampled]:
        self._ready()
        self._find_budget_s, self._overrun_at = 0.7 * budget_s, self._now() + budget_s + _OVERRUN_S
        return self._sample([(*file, file) for file in files], _on_disk, budget_s)

    def _start(self) -> None:
        self.timer, self._starting, self._has_found = Timer(), True, False
        self.timer.send(self._use)

    def _ready(self) -> None:
        if self._starting:
            self._starting = False
            self.timer.receive(wire.Using)

    def _now(self) -> float:
        """A clock that stops while the detector loads."""
        return time.monotonic() - self._idle_s

    def _sample(
        self, files: Sequence[tuple[bytes, int, T]], task_of: Callable[[T], Task], budget_s: float
    ) -> list[Sampled]:
        strata, end = stratify(files), self._now() + budget_s
        total = sum(stratum.cost for stratum in strata)
        same_size = defaultdict(list)
        for _, size, item in files:
            same_size[size].append(item)
        drawn: list[tuple[Stratum[T], list[Sampled]]] = []
        for stratum, item in islice(draws(strata), max(_MOST_DRAWN, len(strata))):
            task = task_of(item)
            share = stratum.cost / len(stratum.items) / total
            file, *members = self._visit(task, budget_s * share)
            file.stratum = stratum
            if file.picture or members:
                peers = same_size[task.size or 0]
                some = self._chance.sample(peers, min(len(peers), _PEERS + 1))
                copies = 1 + (len(peers) - 1) * self._share_alike(task, map(task_of, some))
                for each in (file, *members):
                    each.copies *= copies
            drawn.append((stratum, [file, *members]))
            if len(drawn) >= len(strata) and self._now() > end:
                break
        for stratum, group in drawn:
            for file in group:
                file.weight *= stratum.weight
        return [file for _, group in drawn for file in group]

    def _visit(self, task: Task, budget_s: float) -> list[Sampled]:
        """The file, then a sample of what it holds."""
        in_time = self._now() < self._overrun_at
        decode = self._timed and in_time
        find = (
            decode and self._finding_s < self._find_budget_s and sum(self.first_use_s) < _BUILDING_S
        )
        seen = self._look(wire.Look(task, decode, find))
        self._digests[task.locator] = seen.digest
        file = Sampled(seen.size, seen.read, seen.picture, seen.decode, frames=seen.frames)
        file.importing_s, file.parts, file.outline_s = seen.importing, seen.parts, seen.outline
        if seen.faces is not None and seen.picture:
            file.find_s, file.embed_s = seen.find, seen.embed
            self.built.add((seen.picture.width, seen.picture.height))
        if seen.page and in_time:
            return [file, *self._members(task, seen, file, budget_s)]
        if seen.page or seen.unseen:
            file.guessed_bytes = seen.size
        return [file, *_unopened(seen.page.listed / (seen.listed_share or 1) if seen.page else 0)]

    def _members(
        self, task: Task, seen: wire.Seen, file: Sampled, budget_s: float
    ) -> list[Sampled]:
        """A listing that is cut short stands for the whole container."""
        end = self._now() + budget_s / 2
        tasks: list[Task] = []
        listed = carried = 0
        share, listing_s = 1.0, 0.0
        while page := seen.page:
            members = [entry.task for entry in page.entries if entry.task]
            tasks += members
            listed += len(page.entries)
            carried += sum(len(member.content or b"") for member in members)
            share = seen.listed_share
            if not page.more or self._now() > end or carried > _MOST_CARRIED_BYTES:
                break
            more = replace(task, action=Action.LIST, listed=page.listed, expanded=page.expanded)
            seen = self._look(wire.Look(more))
            listing_s += seen.read
        stored = sum(max(member.size or 0, 512) for member in tasks)
        share = share or min(1.0, stored / max(file.size, 1)) or 1.0
        file.listing_s = listing_s / share
        files = [(member.path, member.size or 0, member) for member in tasks]
        sample = self._sample(
            files, lambda member: member, max(budget_s / 2, end + budget_s / 2 - self._now())
        )
        sample += _unopened(listed - len(tasks))
        for member in sample:
            member.weight /= share
            member.listed_share *= share
        return sample

    def _share_alike(self, task: Task, peers: Iterator[Task]) -> float:
        others = list(islice((peer for peer in peers if peer.locator != task.locator), _PEERS))
        if not others or (own := self._digests[task.locator]) is None:
            return 0.0
        for peer in others:
            if peer.locator not in self._digests:
                self._digests[peer.locator] = self._look(wire.Look(peer, False, False)).digest
        return sum(self._digests[peer.locator] == own for peer in others) / len(others)

    def _look(self, look: wire.Look) -> wire.Seen:
        assert isinstance(look.file, Task)
        self._ready()
        loading = look.find and not self._has_found
        began = time.monotonic()
        try:
            seen = self.timer.ask(look, wire.Seen, _STALL_S * (6 if look.find else 1))
        except Lost:  # a scan survives such a file too
            self.timer.close()
            self._start()
            return wire.Seen(size=look.file.size or 0, unseen=True)
        if seen.faces is not None:
            self._has_found = True
            self._idle_s += (
                time.monotonic() - began if loading else seen.warming + seen.loading_embedder
            )
            self.loading_embedder_s += seen.loading_embedder
            self._finding_s += (seen.find + seen.embed) * min(seen.frames or 1, 4)
            self.first_use_s += [seen.warming / seen.new_shapes for _ in range(seen.new_shapes)]
        return seen


def _list(paths: Sequence[str]) -> tuple[list[tuple[bytes, int]], int]:
    """Each file's path and size, and how many other entries there are."""
    files, entries = [], 0
    for entry in (entry for path in paths for entry in walk(path)):
        entries += 1
        if entry.task:
            with suppress(OSError):
                files.append((entry.task.origin, os.stat(entry.task.origin).st_size))
    return files, entries - len(files)


def _on_disk(file: tuple[bytes, int]) -> Task:
    path, size = file
    return Task(path, locator.escape(os.fsdecode(path)), path, follow=True, size=size)


def _unopened(count: float) -> list[Sampled]:
    """Files that are only counted, such as links and devices."""
    return [Sampled(0, 0.0, weight=count)] if count else []
