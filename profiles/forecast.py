"""From a sample of the evidence and a machine's speed to a whole job's wall time."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from facesieve.engine.search.strategy import decoding_scale
from facesieve.engine.settings import Settings
from facesieve.export.card import Card
from facesieve.profiles.evidence import Evidence, Sampled
from facesieve.profiles.network_inputs import NetworkInputs
from facesieve.profiles.profile import Picture
from facesieve.profiles.speed import Speed
from facesieve.profiles.time_model import detector_key, family

# The model's own relative error, as a standard deviation. These are allowances, not measurements.
_TRIED_ERROR, _UNTRIED_ERROR = 0.08, 0.18
_LONE_ERROR = 0.5  # between the files of a stratum from which one was drawn
_USUAL_BUILD_OVER_LOAD = 10  # OpenVINO compiles for a shape in about 0.5 s, and loads it in 0.05
_BUILD_OVER_LOAD = 2.5  # a first use that took this many times the usual loading was a build
_PHOTO = Picture("jpeg", 500_000, 1920, 1080)  # what unseen bytes are taken to hold
_Z = 1.96


class Forecast(NamedTuple):
    seconds: float
    low: float
    high: float


class _Stages(NamedTuple):
    decode: float
    find: float  # for each frame


class _Work:
    """The sampled files, and one thread's seconds for each."""

    def __init__(self, files: Sequence[Sampled], costs: np.ndarray) -> None:
        self.files, self.costs = files, costs
        self.weights = np.array([file.weight for file in files])
        self.total_s = float(self.weights @ costs)


class Forecaster:
    """Where the sample was timed, each stage of the model is scaled to agree with it."""

    def __init__(self, evidence: Evidence, speed: Speed, tried_card: Card | None = None) -> None:
        self._evidence, self._speed = evidence, speed
        self._decode_ratios: dict[str, float] = {}
        self._find_ratio: float | None = None
        searched = [file for file in evidence.sample if file.find_s is not None]
        weights = [file.weight * evidence.frames_of(file) for file in searched]
        self._usual_embed_s = fmean([f.embed_s for f in searched], weights) if sum(weights) else 0.0
        if evidence.settings and tried_card:
            self._compare(evidence.settings, NetworkInputs(tried_card, evidence.settings))

    def forecast(
        self, card: Card, settings: Settings, workers: int | None, budget_s: float = 1.0
    ) -> Forecast:
        inputs = NetworkInputs(card, settings, budget_s)
        workers = min(workers or self._speed.overheads.workers, self._speed.machine.cores)
        files = sorted(self._evidence.sample, key=lambda file: -file.weight)  # searched first
        work = _Work(files, np.array([self._cost(file, settings, inputs) for file in files]))
        loading_s, building_s = self._engines(settings, inputs)
        fixed_s = self._fixed_s(workers) + loading_s + self._evidence.embedding_startup_s
        if not work.total_s:
            return Forecast(fixed_s, fixed_s * (1 - _UNTRIED_ERROR), fixed_s * (1 + _UNTRIED_ERROR))

        seconds = fixed_s + self._wall_s(work, workers)
        sampling_error = self._sampling_error(work, settings, inputs) * (1 - fixed_s / seconds)
        if settings == self._evidence.settings and self._find_ratio is not None:
            margin = math.exp(_Z * math.hypot(_TRIED_ERROR, sampling_error))
            seconds += building_s / workers
            return Forecast(seconds, seconds / margin, seconds * margin)
        margin = math.exp(_Z * math.hypot(_UNTRIED_ERROR, sampling_error))
        return Forecast(seconds, seconds / margin, seconds * margin + building_s)

    def _fixed_s(self, workers: int) -> float:
        """What more workers do not shorten: starting, importing, and the coordinator's share."""
        overheads = self._speed.overheads
        per_file_s = overheads.per_file_s * self._evidence.files
        return overheads.startup_s + per_file_s + self._importing_s(workers)

    def _wall_s(self, work: _Work, workers: int) -> float:
        """A file, or a part of a video, is one worker's. So the job ends with some idle."""
        longest_s = max(map(partial(_alone_s, workers), work.files, work.costs))
        pieces = work.costs / [file.parts for file in work.files]
        typical_s = float(work.weights @ (work.costs * pieces)) / work.total_s
        idle_s = typical_s * (workers - 1) / workers / 2
        shared_s = max(min(work.total_s / workers + idle_s, work.total_s), longest_s)
        return shared_s * self._slowdown(busy=min(workers, work.total_s / longest_s))

    def _slowdown(self, busy: float) -> float:
        """How much slower each worker is when this many run, from what was measured with all."""
        measured = self._speed.overheads
        if measured.workers == 1:
            return measured.slowdown
        return 1 + (measured.slowdown - 1) * max(busy - 1, 0) / (measured.workers - 1)

    def _sampling_error(self, work: _Work, settings: Settings, inputs: NetworkInputs) -> float:
        """As a share of the work. What had to be guessed is taken to be uncertain by half."""
        unseen_photos = sum(file.weight * file.guessed_bytes for file in work.files) / _PHOTO.size
        unseen_s = unseen_photos * sum(self._stages(_PHOTO, settings, inputs))
        unlisted_shares = [1 - file.listed_share for file in work.files]
        guessed_s = unseen_s + float((work.weights * work.costs) @ unlisted_shares) / 2
        return math.sqrt(_variance(work.files, work.costs) + (guessed_s / 2) ** 2) / work.total_s

    def _cost(self, file: Sampled, settings: Settings, inputs: NetworkInputs) -> float:
        """One thread's seconds."""
        tried = self._evidence.settings
        cost = file.listing_s + (file.read_s if tried else self._speed.model.read_s(file.size))
        if file.guessed_bytes:
            cost += file.guessed_bytes / _PHOTO.size * sum(self._stages(_PHOTO, settings, inputs))
        if file.picture is None:
            return cost
        decode, find = self._stages(file.picture, settings, inputs)
        if tried and file.decode_s is not None:
            decode = file.decode_s * self._decode_s(file.picture, settings)
            decode /= self._decode_s(file.picture, tried)
        else:
            decode *= self._decode_ratios.get(family(file.picture), 1)
        if tried and settings.detector == tried.detector:
            find *= self._find_ratio or 1
        find += self._usual_embed_s if file.find_s is None else file.embed_s
        return cost + (decode + self._evidence.frames_of(file) * find) / file.copies

    def _stages(self, picture: Picture, settings: Settings, inputs: NetworkInputs) -> _Stages:
        size = picture.width, picture.height
        find = self._speed.model.find_s(
            detector_key(settings), picture, decoding_scale(settings, *size), inputs.pixels(*size)
        )
        return _Stages(self._decode_s(picture, settings), find)

    def _decode_s(self, picture: Picture, settings: Settings) -> float:
        scale = decoding_scale(settings, picture.width, picture.height)
        return max(self._speed.model.decode_s(picture, scale, self._evidence.fps), 1e-6)

    def _compare(self, settings: Settings, inputs: NetworkInputs) -> None:
        decoding: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
        finding = np.zeros(2)
        for file in self._evidence.sample:
            if file.picture and file.decode_s is not None:
                modelled = self._decode_s(file.picture, settings)
                decoding[family(file.picture)] += [file.decode_s, modelled]
            if file.picture and file.find_s is not None:
                modelled = self._stages(file.picture, settings, inputs).find
                # As many frames as were timed, at most, so that one clip does not decide it.
                finding += min(self._evidence.frames_of(file), 4) * np.array(
                    [file.find_s, modelled]
                )
        self._decode_ratios = {name: float(a / b) for name, (a, b) in decoding.items()}
        self._find_ratio = float(finding[0] / finding[1]) if finding[1] else None

    def _importing_s(self, workers: int) -> float:
        """The wall time of loading decoders and containers. The start-up time has JPEG's."""
        sample = self._evidence.sample
        kinds = [family(file.picture) if file.picture else None for file in sample]
        counts: dict[str | None, float] = defaultdict(float)
        for file, kind in zip(sample, kinds, strict=True):
            counts[kind] += file.weight
        return sum(
            file.importing_s * min(1, (counts[kind] if kind else file.weight) / workers)
            for file, kind in zip(sample, kinds, strict=True)
            if kind not in ("jpeg", "progressive")
        )

    def _engines(self, settings: Settings, inputs: NetworkInputs) -> tuple[float, float]:
        """The wall time of loading engines, and one thread's for those that may need building."""
        evidence, workers = self._evidence, self._speed.overheads.workers
        uses: dict[tuple[int, int], float] = defaultdict(float)
        for file in evidence.sample:
            if file.picture:
                for shape in inputs.shapes(file.picture.width, file.picture.height):
                    uses[shape] += file.weight / file.copies
        loads = sum(1 - (1 - 1 / workers) ** count for count in uses.values())
        load_s = self._speed.engine_load_s[detector_key(settings)]
        build_s, built = _USUAL_BUILD_OVER_LOAD * load_s, set[tuple[int, int]]()
        if settings == evidence.settings:  # the sample has built its own engines
            built = built.union(*(inputs.shapes(*size) for size in evidence.built))
        if built and evidence.first_use_s:  # and shows how many others are cached
            loaded = [s for s in evidence.first_use_s if s < _BUILD_OVER_LOAD * load_s]
            load_s = fmean(loaded) if len(loaded) > 2 else load_s
            build_s = max(0.0, fmean(evidence.first_use_s) - load_s)
            # Content earns passes that sizes do not tell of.
            loads *= max(1.0, (len(evidence.first_use_s) + 2) / len(built))
        # The start-up time includes the first picture's.
        return max(loads - 2, 0) * load_s, len(uses.keys() - built) * build_s


def _alone_s(workers: int, file: Sampled, cost: float) -> float:
    """With the machine to itself. One worker hashes a video while the others decode it."""
    if file.parts == 1:
        return float(cost)
    outline_s = min(file.outline_s, cost)
    return float(
        max(min(file.read_s, cost), outline_s + (cost - outline_s) / min(file.parts, workers))
    )


def _variance(sample: Sequence[Sampled], costs: np.ndarray) -> float:
    """Of the weighted total, from the spread within each stratum."""
    strata = defaultdict(list)
    for file, cost in zip(sample, costs, strict=True):
        strata[file.stratum].append((file.weight, cost))
    total = 0.0
    for members in strata.values():
        weights, values = np.array(members).T
        spread = values.var(ddof=1) if len(values) > 1 else (_LONE_ERROR * values[0]) ** 2
        total += float(np.maximum(weights * (weights - 1), 0).sum() * spread)
    return total
