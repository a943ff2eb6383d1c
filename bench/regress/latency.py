"""Timing builds on one small workload, interleaved, in fresh processes."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import numpy as np
from PIL import Image

from facesieve.bench.accuracy import metrics
from facesieve.bench.accuracy.datasets import Sample
from facesieve.bench.timing import drive, scenes
from facesieve.bench.timing import messages as wire
from facesieve.bench.timing.client import Timer
from facesieve.bench.timing.whole_scan import timed_scan
from facesieve.engine.settings import Settings
from facesieve.profiles.planner import scan_options
from facesieve.profiles.profile import STAGES

WORKLOAD = 1  # raise it whenever the work changes, so that old baselines are not compared
TOTAL = "total"
# Timed beside the stages of one photo: photos through the whole pipeline, a mix of files like a
# drive's through it, and a whole process that scans one photo.
WHOLE_SCANS = PIPELINE, DRIVE, START_UP = "pipeline", "drive", "start-up"

_SIZES = ((1024, 768), (640, 480), (1024, 768), (2048, 1536), (1024, 768), (800, 600))
_PROCESSES, _PASSES = 2, 6


class Latency(msgspec.Struct):
    """One build's seconds for an image, in each pass over the workload."""

    versions: dict[str, str]
    device: str
    f1: float = 0.0
    stages: dict[str, list[float]] = {}  # with their total, and the `WHOLE_SCANS`
    yardstick: list[float] = []  # fixed work, which shows how fast the machine was in that pass
    waiting: float = 0.0  # the share of the yardstick's time in which it had no core


class _Build(NamedTuple):
    python: str | None
    timer: Timer
    result: Latency


def write_workload(folder: Path) -> list[Sample]:
    """Faces that shrink until some are missed, so that F1 can fall."""
    samples = []
    for number, size in enumerate(_SIZES):
        pixels, boxes = scenes.scene(size, faces=7, seed=number, shrink=0.55 + 0.02 * number)
        Image.fromarray(pixels).save(path := folder / f"{number}.jpg", quality=85)
        samples.append(Sample(path.name, path, boxes, np.zeros(len(boxes), bool)))
    return samples


def measure(
    builds: Sequence[str | None], settings: Settings, samples: Sequence[Sample]
) -> list[Latency]:
    """`builds` are Python interpreters; None is this one. The first few samples are timed."""
    paths = [str(sample.path) for sample in samples[: len(_SIZES)]]
    results: list[Latency] = []
    with TemporaryDirectory() as folder:
        scans = {PIPELINE: wire.Scan(paths, len(paths), workers=1), DRIVE: _drive(Path(folder))}
        for _ in range(_PROCESSES):
            with ExitStack() as stack:
                timers = [stack.enter_context(Timer(python)) for python in builds]
                usings = _ask_all(timers, wire.Use(settings), wire.Using)
                if not results:
                    results = [Latency(using.versions, using.device) for using in usings]
                    _score(timers, results, samples)
                for path in paths:
                    _ask_all(timers, wire.Look(path), wire.Seen)
                for scan in scans.values():
                    _ask_all(timers, scan, wire.Timed)
                turns = list(map(_Build, builds, timers, results))
                for _ in range(_PASSES):
                    _time_stages(turns, paths)
                    _time_whole_scans(turns, scans, scan_options(settings))
                    turns.reverse()
    return results


def _drive(folder: Path) -> wire.Scan:
    written = drive.write_drive(folder / "drive", drive.made_up_sources(folder), drive.SMALL)
    paths = sorted(str(path) for each in written.values() for path in each)
    return wire.Scan(paths, len(paths), workers=1)


def _ask_all(timers: Sequence[Timer], request: wire.Request, kind: type[wire.A]) -> list[wire.A]:
    """At once, so only for what is not timed."""
    for timer in timers:
        timer.send(request)
    return [timer.receive(kind) for timer in timers]


def _score(timers: Sequence[Timer], results: Sequence[Latency], samples: Sequence[Sample]) -> None:
    seen = [_ask_all(timers, wire.Look(str(sample.path)), wire.Seen) for sample in samples]
    for build, result in enumerate(results):
        found = [np.array(each[build].faces or [], np.float32) for each in seen]
        result.f1 = metrics.evaluate(samples, found, 0.0).f1


def _time_stages(turns: Sequence[_Build], paths: Sequence[str]) -> None:
    """The builds take turns at each image, so that they meet the same machine."""
    sums = np.zeros((len(turns), len(STAGES) + 2))
    for path in paths:
        for build, row in zip(turns, sums, strict=True):
            seen = build.timer.ask(wire.Look(path), wire.Seen)
            fixed = build.timer.ask(wire.Yardstick(), wire.Timed)
            row += [*(getattr(seen, stage) or 0 for stage in STAGES), fixed.seconds, fixed.cpu_s]
    for (_, _, result), row in zip(turns, sums, strict=True):
        *stages, wall_s, cpu_s = (row / len(paths)).tolist()
        for name, value in zip((*STAGES, TOTAL), (*stages, sum(stages)), strict=True):
            result.stages.setdefault(name, []).append(value)
        result.yardstick.append(wall_s)
        result.waiting += (1 - cpu_s / wall_s) / (_PROCESSES * _PASSES)


def _time_whole_scans(
    turns: Sequence[_Build], scans: dict[str, wire.Scan], options: list[str]
) -> None:
    for name, scan in scans.items():
        for _, timer, result in turns:
            each_s = timer.ask(scan, wire.Timed).seconds / scan.count
            result.stages.setdefault(name, []).append(each_s)
    for python, _, result in turns:
        seconds = timed_scan(scans[PIPELINE].paths[:1], options, python)
        result.stages.setdefault(START_UP, []).append(seconds)
