"""Making profiles: the full sweep of detectors and sizes, and the quick calibration."""

import logging
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from tqdm import tqdm

from facesieve.bench.accuracy.datasets import Sample
from facesieve.bench.timing import messages as wire
from facesieve.bench.timing import scenes
from facesieve.bench.timing.client import Timer
from facesieve.bench.timing.overheads import measure_overheads
from facesieve.engine.search.strategy import decoding_scale
from facesieve.engine.settings import DEFAULT_MAX_SIDE, Settings
from facesieve.export.card import Card, load_card
from facesieve.export.errors import ConfigError
from facesieve.profiles.machine import this_machine
from facesieve.profiles.network_inputs import NetworkInputs
from facesieve.profiles.predictors import at_size
from facesieve.profiles.profile import Picture, Profile, Row, Run, Scores

log = logging.getLogger("facesieve")

_LEAST_IMAGES = 3
_SLOW_S = 0.5  # a longer time is steady enough to be taken once
_FIRST_DETECTOR_S = 6.0  # at least, so that there are enough images to fit models to
_THROUGHPUT_S = 0.6
_GRACE_S = 20.0  # past the budget, for throughput at the sizes that scans use
_CALIBRATION_SIZES = ((1024, 768), (160, 120), (640, 480), (1280, 960), (160, 120), (1024, 768))


@dataclass(frozen=True)
class Sweep:
    """Each detector's settings at each size, and what to time them on."""

    detectors: Sequence[Sequence[Settings]]  # each one's slowest size first
    workers: int
    budget_s: float
    repeats: int = 3
    files: Sequence[Path] = ()  # none means generated photos
    labels: Sequence[Sample] = ()  # of those files, in their order


def run_sweep(sweep: Sweep) -> Profile:
    """Within the budget, unless detectors are very slow. Scoring labelled images is extra."""
    end = time.monotonic() + sweep.budget_s
    with _recorder(sweep.detectors[0][0], sweep.repeats) as recorder:
        photos = [sample.path for sample in scenes.write_photos(recorder.folder)]
        files = recorder.admit(sweep.files or photos)
        if not files:
            raise ConfigError("the data set holds no still picture that can be read")
        profile = recorder.baseline(sweep.detectors[0][0], sweep.workers, photos[0])
        profile.data = "files" if sweep.files else "generated"
        timed = []
        for done, sizes in enumerate(tqdm(sweep.detectors, "timing", leave=False, disable=None)):
            # Half of the time is left for throughput; the slowest size takes a third of the rest.
            share_s = (end - sweep.budget_s / 2 - time.monotonic()) / (len(sweep.detectors) - done)
            runs = recorder.runs(sizes, files, max(share_s / 3, 0 if done else _FIRST_DETECTOR_S))
            profile.runs += runs
            timed += [(run, s, files[: len(run.rows)]) for run, s in zip(runs, sizes, strict=True)]
        timed.sort(key=lambda each: (each[1].resize is not None, -(each[1].resize or 0)))
        for run, settings, some in tqdm(timed, "throughput", leave=False, disable=None):
            left_s = end - time.monotonic() + (0 if settings.resize else _GRACE_S)
            if left_s > 3 + 2 * len(some) * run.mean_s:
                run.images_per_s = recorder.throughput(settings, some, run.mean_s, sweep.workers)
        if missed := sum(run.images_per_s is None for run in profile.runs):
            log.warning("no time was left for the throughput of %d runs; raise --seconds", missed)
    if sweep.labels:
        readable = set(files)
        labels = [sample for sample in sweep.labels if sample.path in readable]
        for run, settings, _ in tqdm(timed, "accuracy", leave=False, disable=None):
            run.scores = _scores(labels, settings, sweep.workers)
    return profile


def calibrate(wanted: Sequence[Settings], workers: int | None) -> Profile:
    """Just enough to predict with these settings. With `workers`, decoders and real scans too."""
    with _recorder(wanted[0], 3) as recorder:
        samples = scenes.write_photos(recorder.folder, _CALIBRATION_SIZES)
        files = recorder.admit([sample.path for sample in samples])
        runs = [recorder.runs([replace(each, thorough=False)], files, 1.5)[0] for each in wanted]
        profile = recorder.baseline(wanted[0], workers, files[0])
    profile.runs = runs
    return profile


class _Recorder:
    def __init__(self, timer: Timer, folder: Path, repeats: int) -> None:
        self._timer, self.folder = timer, folder
        self._repeats = repeats
        self._images: list[Picture] = []
        self._places: dict[Path, int] = {}

    def admit(self, files: Sequence[Path], clips: bool = False) -> list[Path]:
        """List the pictures among `files` in the profile, and give their paths."""
        for path in files:
            picture = self._timer.ask(wire.Look(str(path), False, False), wire.Seen).picture
            if picture and (clips or (picture.frames == 1 and not picture.duration_s)):
                self._places[path] = len(self._images)
                self._images.append(replace(picture, size=int(float(f"{picture.size:.3g}"))))
        return [path for path in files if path in self._places]

    def baseline(self, settings: Settings, workers: int | None, photo: Path) -> Profile:
        """A profile with no runs yet. Given `workers`, it has decoders' and scans' times."""
        usual = replace(settings, max_side=DEFAULT_MAX_SIDE, resize=None, thorough=False)
        using = self._use(usual)
        profile = Profile(
            machine=this_machine(using.device),
            versions=using.versions,
            data="calibration",
            images=self._images,
            runs=[],
        )
        if workers:
            files = self.admit(scenes.write_formats(self.folder), clips=True)
            profile.decoding = self._rows([using.settings], files, math.inf)[0]
            # Scaled decoding is cheaper, so the middle-sized JPEGs are also decoded whole.
            whole = at_size(using.settings, Settings(resize=100))
            middling = [f for f in files if 1500 < self._images[self._places[f]].width < 3000]
            profile.decoding += self._rows([whole], middling, math.inf)[0]
            profile.overheads = measure_overheads(self._timer, usual, workers, photo)
        return profile

    def runs(self, sizes: Sequence[Settings], files: Sequence[Path], budget_s: float) -> list[Run]:
        """One detector's. The first size has the budget, and so decides how many are timed."""
        using = self._use(sizes[0])
        card = load_card(str(using.settings.detector))
        settled = [at_size(using.settings, asked) for asked in sizes]
        runs = []
        for settings, rows in zip(settled, self._rows(settled, files, budget_s, card), strict=True):
            p50, p95, p99 = np.percentile([row.total for row in rows], [50, 95, 99]).tolist()
            run = Run(
                settings=replace(settings, detector=card.name),
                model_sha256=using.model_sha256,
                rows=rows,
                p50=p50,
                p95=p95,
                p99=p99,
            )
            if settings.max_side and p50 < _SLOW_S:  # the engines are now built, so only load
                self._use(settings)
                again = [self._timer.ask(wire.Look(str(path)), wire.Seen) for path in files[:3]]
                shapes = sum(seen.new_shapes for seen in again)
                run.engine_load_s = sum(seen.warming for seen in again) / max(shapes, 1)
            runs.append(run)
        return runs

    def throughput(
        self, settings: Settings, files: Sequence[Path], each_s: float, workers: int
    ) -> float:
        self._use(settings)
        paths = [str(path) for path in files[:64]]
        rounds = math.ceil(_THROUGHPUT_S / each_s * workers / len(paths))
        # The first scan starts the workers and loads their engines.
        self._timer.ask(wire.Scan(paths, len(paths) * workers, workers), wire.Timed)
        count = rounds * len(paths)
        return count / self._timer.ask(wire.Scan(paths, count, workers), wire.Timed).seconds

    def _use(self, settings: Settings) -> wire.Using:
        return self._timer.ask(wire.Use(settings), wire.Using)

    def _rows(
        self,
        sizes: Sequence[Settings],
        files: Sequence[Path],
        budget_s: float,
        card: Card | None = None,
    ) -> list[list[Row]]:
        """Each size's. Without a card, files are only decoded.

        A repeat goes round all the sizes and files, so that none is timed from a cache that it
        warmed, and a machine's changes of speed fall on all alike.
        """
        times: list[dict[Path, list[list[float]]]] = [defaultdict(list) for _ in sizes]
        spent = 0.0
        for repeat, (settings, own) in product(
            range(self._repeats), zip(sizes, times, strict=True)
        ):
            choosing = not times[0]
            for path in files if choosing else list(times[0]):
                if choosing and spent > budget_s / self._repeats and len(own) >= _LEAST_IMAGES:
                    break
                if repeat and sum(own[path][0]) > _SLOW_S:
                    continue
                look = wire.Look(str(path), find=bool(card), resized=settings)
                seen = self._timer.ask(look, wire.Seen)
                own[path].append([seen.read, seen.decode or 0, seen.resize, seen.infer, seen.boxes])
                spent += sum(own[path][-1])
        return [self._medians(*each, card) for each in zip(sizes, times, strict=True)]

    def _medians(
        self, settings: Settings, times: dict[Path, list[list[float]]], card: Card | None
    ) -> list[Row]:
        canvases, rows = card and NetworkInputs(card, settings), []
        for path, repeats in times.items():
            picture = self._images[place := self._places[path]]
            size = picture.width, picture.height
            planned = canvases.pixels(*size) if canvases else []
            medians = np.median(repeats, axis=0).round(7).tolist()
            rows.append(Row(place, decoding_scale(settings, *size), planned, *medians))
        for before, row in pairwise(rows):
            row.same_input = bool(row.canvases) and row.canvases == before.canvases
        return rows


@contextmanager
def _recorder(settings: Settings, repeats: int) -> Iterator[_Recorder]:
    with tempfile.TemporaryDirectory() as folder, Timer() as timer:
        timer.ask(wire.Use(settings), wire.Using)
        yield _Recorder(timer, Path(folder), repeats)


def _scores(labels: Sequence[Sample], settings: Settings, workers: int) -> Scores:
    from facesieve.bench.accuracy import metrics
    from facesieve.bench.accuracy.detections import detect_dataset

    found, settled = detect_dataset(labels, settings, workers=workers)
    matches, threshold = metrics.match_all(labels, found), settled.threshold or 0
    whole = metrics.accuracy(matches, threshold)
    each = [metrics.accuracy([match], threshold) for match in matches]
    # An image with no face and no detection is wholly right.
    image_f1 = [round(one.f1, 4) if one.faces or one.false_alarms else 1.0 for one in each]
    return Scores(whole.map11, whole.f1, image_f1)
