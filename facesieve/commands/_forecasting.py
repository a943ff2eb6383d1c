"""What `estimate` and `plan` share: whose speed to use, calibration, and the sample."""

import argparse
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real

from msgspec.structs import replace

from facesieve import __version__
from facesieve.bench.survey import survey
from facesieve.commands.scan import named_paths
from facesieve.engine.backend import open_backend
from facesieve.engine.cores import usable_cores
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.outputs import Guard
from facesieve.engine.recipe import default_detector, prepare
from facesieve.engine.settings import DEFAULT_MAX_SIDE, Settings, check_range
from facesieve.export.card import card_files, load_card
from facesieve.export.errors import ConfigError
from facesieve.export.folders import cache_folder
from facesieve.profiles import accuracy
from facesieve.profiles.evidence import Evidence
from facesieve.profiles.forecast import Forecaster
from facesieve.profiles.machine import installed_detectors, this_machine
from facesieve.profiles.planner import Option
from facesieve.profiles.profile import (
    Profile,
    profile_folder,
    read_profile,
    save_profile,
    stored_profiles,
)
from facesieve.profiles.published import IMAGE_WIDTH, PERCENTS, published_option, published_times
from facesieve.profiles.speed import Speed, speed_of
from facesieve.profiles.target import Target, apply_target, load_target

log = logging.getLogger("facesieve")

_PLANNED_SIDES = (160, 224, 320, 416, 512, 640, 800, 1024)


class Oracle(ABC):
    """Answers for one machine, from one source: measured and published figures never mix."""

    source: str
    description: str

    def __init__(self, args: argparse.Namespace, target: Target) -> None:
        check_range("workers", args.workers, Integral, 1, 1024)
        check_range("fps", args.fps, Real, 0.001, 1000)
        self.paths, self.target = named_paths(args), target
        self.fps: float = args.fps or DEFAULT_FPS

    @abstractmethod
    def default(self) -> str:
        """The detector, where the user names none."""

    @abstractmethod
    def candidates(self, asked: Settings) -> list[Settings]:
        """What a plan chooses from."""

    @abstractmethod
    def predict(self, wanted: Sequence[Settings]) -> tuple[Evidence, list[Option]]: ...

    def _headers(self) -> Evidence:
        return survey(self.paths, Settings(detector="haar"), self.fps, timed=False)


def oracle_for(args: argparse.Namespace) -> Oracle:
    target = load_target(args.target)
    if args.profile:
        if args.target:
            raise ConfigError("give --target or --profile, not both")
        profile = read_profile(args.profile)
        return _Profiled(args, target, [profile], accuracy.profile_curves(profile))
    if target.device is None or _is_here(target):
        return _Local(args, target)
    profiles = [p for p in stored_profiles() if p.is_of(target) and p.clock == "wall"]
    if complete := [profile for profile in profiles if profile.overheads]:
        return _Profiled(args, target, [p for p in profiles if p.machine == complete[-1].machine])
    return _Published(args, target)


def _is_here(target: Target) -> bool:
    try:
        return target.is_device(open_backend(target.backend or "openvino").device())
    except ConfigError:
        return False


class _Measured(Oracle):
    def __init__(
        self, args: argparse.Namespace, target: Target, curves: Sequence[accuracy.Curve] = ()
    ) -> None:
        super().__init__(args, target)
        self._workers: int | None = args.workers
        self._curves = [*curves, *accuracy.shipped_curves()]

    def _sized(self, asked: Settings, detectors: Sequence[str]) -> list[Settings]:
        """Each detector whose accuracy is known, at each size. The first will be tried."""
        known = {curve.detector for curve in self._curves}
        names = [asked.detector] if asked.detector else [n for n in detectors if n in known]
        sides = sorted(_PLANNED_SIDES, key=lambda side: side != DEFAULT_MAX_SIDE)
        return [replace(asked, detector=name, max_side=side) for name in names for side in sides]

    def _options(
        self,
        evidence: Evidence,
        speed: Speed,
        wanted: Sequence[Settings],
        settled: Sequence[Settings],
    ) -> list[Option]:
        cards = {name: load_card(str(name)) for name in {each.detector for each in wanted}}
        forecaster = Forecaster(evidence, speed, cards[wanted[0].detector])
        long_side, options = evidence.usual_long_side() or IMAGE_WIDTH, []
        for asked, settings in zip(wanted, settled, strict=True):
            card, side = cards[asked.detector], accuracy.input_side(settings, long_side)
            time = forecaster.forecast(card, settings, self._workers, budget_s=1 / len(wanted))
            options.append(
                Option(asked, time, accuracy.expected_f1(self._curves, card, settings, side))
            )
        return options


class _Local(_Measured):
    source = "measured"

    def __init__(self, args: argparse.Namespace, target: Target) -> None:
        super().__init__(args, target)
        self._recalibrate: bool = args.recalibrate
        guard = Guard([profile_folder(), cache_folder()])
        for path in self.paths:
            guard.check(path)

    def default(self) -> str:
        return default_detector()

    def candidates(self, asked: Settings) -> list[Settings]:
        return self._sized(asked, installed_detectors())

    def predict(self, wanted: Sequence[Settings]) -> tuple[Evidence, list[Option]]:
        recipes = {}
        for each in wanted:
            if each.detector not in recipes:
                targeted, self._workers = apply_target(self.target, each, self._workers)
                recipes[each.detector] = prepare(targeted)
        settled = [_at_size(recipes[each.detector].settings, each) for each in wanted]
        speed = self._speed(settled, recipes[wanted[0].detector].device)
        self.description = f"measured on this machine, {speed.machine}"
        evidence = survey(self.paths, settled[0], self.fps, timed=True)
        return evidence, self._options(evidence, speed, wanted, settled)

    def _speed(self, settled: Sequence[Settings], device: str) -> Speed:
        machine = this_machine(device)
        profiles = [
            profile
            for profile in ([] if self._recalibrate else stored_profiles())
            if (profile.machine, profile.clock) == (machine, "wall")
            and profile.versions.get("facesieve") == __version__
        ]
        speed = speed_of(profiles)
        missing = {s.detector: s for s in settled if not (speed and speed.covers(s))}
        if missing:
            from facesieve.bench.sweep import calibrate

            log.warning("calibrating this machine for %s, once", ", ".join(map(str, missing)))
            sizes = [_to_calibrate(settings) for settings in missing.values()]
            profiles.append(calibrate(sizes, None if speed else usable_cores()))
            save_profile(profiles[-1])
            speed = speed_of(profiles)
        assert speed
        return speed


class _Profiled(_Measured):
    source = "profile"

    def __init__(
        self,
        args: argparse.Namespace,
        target: Target,
        profiles: Sequence[Profile],
        curves: Sequence[accuracy.Curve] = (),
    ) -> None:
        super().__init__(args, target, curves)
        if (speed := speed_of(profiles)) is None:
            raise ConfigError("that profile timed no whole scan; make one with `facesieve profile`")
        self._speed, self._runs = speed, list(speed.measured.values())
        self._detectors = list(dict.fromkeys(str(run.detector) for run in self._runs))
        self.description = f"from a profile of {speed.machine}"

    def default(self) -> str:
        return "yunet" if "yunet" in self._detectors else next(iter(self._detectors), "yunet")

    def candidates(self, asked: Settings) -> list[Settings]:
        sized = self._sized(asked, [name for name in self._detectors if name in card_files()])
        return [settings for settings in sized if self._like(settings)]

    def predict(self, wanted: Sequence[Settings]) -> tuple[Evidence, list[Option]]:
        settled = [settings for each in wanted if (settings := self._like(each))]
        if len(settled) < len(wanted):
            held = "; ".join(self._speed.measured)
            raise ConfigError(
                f"the profile of {self._speed.machine} lacks these settings; it has: {held}"
            )
        evidence = self._headers()
        return evidence, self._options(evidence, self._speed, wanted, settled)

    def _like(self, asked: Settings) -> Settings | None:
        """The asked settings, with what they leave open taken from a run that was measured."""
        card = load_card(str(asked.detector), "detect")
        for run in self._runs:
            threshold = card.threshold if asked.threshold is None else asked.threshold
            settings = replace(_at_size(run, asked), threshold=threshold)
            if (
                run.detector == card.name
                and asked.backend in (None, run.backend)
                and asked.precision in (None, run.precision)
                and not asked.options
                and self._speed.covers(settings)
            ):
                return settings
        return None


class _Published(Oracle):
    source = "published"

    def __init__(self, args: argparse.Namespace, target: Target) -> None:
        super().__init__(args, target)
        self._times = published_times(target)
        credit = target.published and target.published.credit
        self.description = (
            f"published for {target.title}: the paper's software, not ours ({credit})"
        )

    def default(self) -> str:
        return "dsfd" if "dsfd" in self._times else next(iter(self._times))

    def candidates(self, asked: Settings) -> list[Settings]:
        names = [asked.detector] if asked.detector else list(self._times)
        return [Settings(detector=name, resize=size) for name in names for size in PERCENTS]

    def predict(self, wanted: Sequence[Settings]) -> tuple[Evidence, list[Option]]:
        evidence = self._headers()
        return evidence, [published_option(self.target, evidence, _at_size(s, s)) for s in wanted]


def _at_size(settings: Settings, asked: Settings) -> Settings:
    return replace(
        settings,
        max_side=None if asked.resize else asked.max_side or DEFAULT_MAX_SIDE,
        resize=asked.resize,
        single_pass=asked.single_pass or asked.resize is not None,
        thorough=asked.thorough,
    )


def _to_calibrate(settings: Settings) -> Settings:
    """One size that stands for as many others as it can."""
    if settings.max_side is None:
        return replace(settings, resize=100)
    side = DEFAULT_MAX_SIDE if settings.max_side <= max(_PLANNED_SIDES) else settings.max_side
    return replace(settings, max_side=side, single_pass=False, thorough=False)


def summary(evidence: Evidence, oracle: Oracle) -> dict[str, object]:
    return {
        "files": evidence.files,
        "media_files": evidence.media_files,
        "sampled": len(evidence.sample),
        "source": oracle.source,
        "basis": oracle.description,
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
