"""What `estimate` and `plan` share: whose speed to use, and measuring this machine's."""

import argparse
import logging
from collections.abc import Sequence
from functools import partial
from numbers import Integral, Real

from msgspec.structs import replace

from facesieve import __version__
from facesieve.bench.timing.survey import survey
from facesieve.commands.scan import named_paths
from facesieve.engine.backend import open_backend
from facesieve.engine.cpu import usable_cores
from facesieve.engine.files.outputs import Guard
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.recipe import Matching, Recipe, default_detector, prepare
from facesieve.engine.settings import DEFAULT_BACKEND, DEFAULT_MAX_SIDE, Settings, check_range
from facesieve.export.errors import ConfigError
from facesieve.export.folders import cache_folder
from facesieve.profiles import accuracy
from facesieve.profiles.evidence import Evidence
from facesieve.profiles.machine import installed_detectors, this_machine
from facesieve.profiles.planner import Option
from facesieve.profiles.predictors import (
    PLANNED_SIDES,
    FromThePaper,
    Measured,
    Predictor,
    Profiled,
    at_size,
)
from facesieve.profiles.profile import (
    profile_folder,
    read_profile,
    save_profile,
    stored_profiles,
)
from facesieve.profiles.speed import Speed, speed_of
from facesieve.profiles.target import Target, apply_target, load_target

log = logging.getLogger("facesieve")

EMBEDDING = ("match", "embedder", "store_embeddings")  # timed on the sample, not in a profile


def predictor_for(args: argparse.Namespace) -> Predictor:
    check_range("workers", args.workers, Integral, 1, 1024)
    check_range("fps", args.fps, Real, 0.001, 1000)
    if args.profile and args.target:
        raise ConfigError("give --target or --profile, not both")
    target, paths, fps = load_target(args.target), named_paths(args), args.fps or DEFAULT_FPS
    headers = partial(
        survey, paths, Settings(detector="haar"), fps, timed=False, carve=_carves(args)
    )
    if args.profile:
        profile = read_profile(args.profile)
        return Profiled([profile], headers, args.workers, accuracy.profile_curves(profile))
    if target.device is None or _is_here(target):
        return _Local(args, target, paths, fps)
    profiles = [p for p in stored_profiles() if p.is_of(target)]
    if complete := [profile for profile in profiles if profile.overheads]:
        latest = [profile for profile in profiles if profile.machine == complete[-1].machine]
        return Profiled(latest, headers, args.workers)
    return FromThePaper(target, headers)


def _carves(args: argparse.Namespace) -> bool:
    return bool(getattr(args, "carve", True))


def _is_here(target: Target) -> bool:
    try:
        return target.is_device(open_backend(target.backend or DEFAULT_BACKEND).device())
    except ConfigError:
        return False


class _Local(Measured):
    """Calibrates this machine if it must, and times a sample of the evidence."""

    source = "measured"

    def __init__(
        self, args: argparse.Namespace, target: Target, paths: list[str], fps: float
    ) -> None:
        super().__init__(args.workers)
        self._target, self._paths, self._fps = target, paths, fps
        self._carve = _carves(args)
        self._recalibrate: bool = args.recalibrate
        self._embedding = {name: getattr(args, name) for name in EMBEDDING if name in args}
        guard = Guard([profile_folder(), cache_folder()])
        for path in paths:
            guard.check(path)

    def default(self) -> str:
        return default_detector()

    def candidates(self, asked: Settings) -> list[Settings]:
        sized = self._sized(asked, installed_detectors())
        errors = {}
        for name, settings in {str(each.detector): each for each in sized}.items():
            try:
                prepare(apply_target(self._target, settings, self._workers)[0])
            except ConfigError as error:
                errors[name] = error
        usable = [each for each in sized if each.detector not in errors]
        if errors and not usable:
            raise next(iter(errors.values()))
        self.left_out = {name: str(error) for name, error in errors.items()}
        return usable

    def predict(self, wanted: Sequence[Settings]) -> tuple[Evidence, list[Option]]:
        recipes = {}
        for each in wanted:
            if each.detector not in recipes:
                targeted, self._workers = apply_target(self._target, each, self._workers)
                recipes[each.detector] = prepare(targeted)
        settled = [at_size(recipes[each.detector].settings, each) for each in wanted]
        speed = self._speed(settled, recipes[wanted[0].detector].device)
        self.description = f"measured on this machine, {speed.machine}"
        matching = self._matching(recipes[wanted[0].detector])
        embedder = matching.embedder if matching else None
        evidence = survey(
            self._paths, settled[0], self._fps, timed=True, embedder=embedder, carve=self._carve
        )
        if matching and matching.references:  # a scan first loads both models to embed them
            evidence.embedding_startup_s += speed.overheads.startup_s
        return evidence, self._options(evidence, speed, wanted, settled)

    def _matching(self, recipe: Recipe) -> Matching | None:
        settings = replace(recipe.settings, **self._embedding)
        if not settings.embeds:
            return None
        from facesieve.engine.recognition.references import with_references

        return with_references(replace(recipe, settings=settings)).matching

    def _speed(self, settled: Sequence[Settings], device: str) -> Speed:
        machine = this_machine(device)
        profiles = [
            profile
            for profile in ([] if self._recalibrate else stored_profiles())
            if profile.machine == machine and profile.versions.get("facesieve") == __version__
        ]
        speed = speed_of(profiles)
        missing = {s.detector: s for s in settled if not (speed and speed.covers(s))}
        if missing:
            from facesieve.bench.timing.sweep import calibrate

            log.warning("calibrating this machine for %s, once", ", ".join(map(str, missing)))
            sizes = [_to_calibrate(settings) for settings in missing.values()]
            profiles.append(calibrate(sizes, None if speed else usable_cores()))
            save_profile(profiles[-1])
            speed = speed_of(profiles)
        assert speed
        return speed


def _to_calibrate(settings: Settings) -> Settings:
    """One size that stands for as many others as it can."""
    if settings.max_side is None:
        return replace(settings, resize=100)
    side = DEFAULT_MAX_SIDE if settings.max_side <= max(PLANNED_SIDES) else settings.max_side
    return replace(settings, max_side=side, single_pass=False, thorough=False)


def summary(evidence: Evidence, predictor: Predictor) -> dict[str, object]:
    return {
        "files": evidence.files,
        "media_files": evidence.media_files,
        "sampled": len(evidence.sample),
        "source": predictor.source,
        "basis": predictor.description,
    }


def figures(option: Option) -> dict[str, object]:
    return {
        "detector": option.settings.detector,
        "seconds": round(option.time.seconds, 2),
        "seconds_low": round(option.time.low, 2),
        "seconds_high": round(option.time.high, 2),
        "f1": option.accuracy.f1,
        "f1_basis": option.accuracy.basis,
    }
