"""The sources of a prediction: what each can choose from, and its time and F1 for a choice."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from facesieve.engine.settings import BEST_DETECTOR, DEFAULT_MAX_SIDE, Settings
from facesieve.export.card import card_files, load_card
from facesieve.export.errors import ConfigError
from facesieve.profiles import accuracy
from facesieve.profiles.evidence import Evidence
from facesieve.profiles.forecast import Forecaster
from facesieve.profiles.planner import Option
from facesieve.profiles.profile import Profile
from facesieve.profiles.published import IMAGE_WIDTH, PERCENTS, published_option, published_times
from facesieve.profiles.speed import Speed, speed_of
from facesieve.profiles.target import Target

PLANNED_SIDES = (160, 224, 320, 416, 512, 640, 800, 1024)


class Predictor(ABC):
    """Answers for one machine, from one source: measured and published figures never mix."""

    source: str
    description: str
    left_out: Mapping[str, str] = {}  # detectors that cannot run, each with the cause

    @abstractmethod
    def default(self) -> str:
        """The detector, where the user names none."""

    @abstractmethod
    def candidates(self, asked: Settings) -> list[Settings]:
        """What a plan chooses from."""

    @abstractmethod
    def predict(self, wanted: Sequence[Settings]) -> tuple[Evidence, list[Option]]: ...


class Measured(Predictor):
    """Answers from facesieve's own times."""

    def __init__(self, workers: int | None, curves: Sequence[accuracy.Curve] = ()) -> None:
        self._workers = workers
        self._curves = [*curves, *accuracy.shipped_curves()]

    def _sized(self, asked: Settings, detectors: Sequence[str]) -> list[Settings]:
        """Each detector whose accuracy is known, at each size. The first will be tried."""
        known = {curve.detector for curve in self._curves}
        names = [asked.detector] if asked.detector else [n for n in detectors if n in known]
        sides = sorted(PLANNED_SIDES, key=lambda side: side != DEFAULT_MAX_SIDE)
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


class Profiled(Measured):
    """Answers for another machine, from its profiles."""

    source = "profile"

    def __init__(
        self,
        profiles: Sequence[Profile],
        headers: Callable[[], Evidence],
        workers: int | None,
        curves: Sequence[accuracy.Curve] = (),
    ) -> None:
        super().__init__(workers, curves)
        self._headers = headers
        if (speed := speed_of(profiles)) is None:
            raise ConfigError("that profile timed no whole scan; make one with `facesieve profile`")
        self._speed, self._runs = speed, list(speed.measured.values())
        self._detectors = list(dict.fromkeys(str(run.detector) for run in self._runs))
        self.description = f"from a profile of {speed.machine}"

    def default(self) -> str:
        return min(self._detectors, key=lambda name: name != BEST_DETECTOR, default=BEST_DETECTOR)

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
            settings = replace(at_size(run, asked), threshold=threshold)
            if (
                run.detector == card.name
                and asked.backend in (None, run.backend)
                and asked.precision in (None, run.precision)
                and not asked.options
                and self._speed.covers(settings)
            ):
                return settings
        return None


class FromThePaper(Predictor):
    """Answers for a target, from the paper's table."""

    source = "published"

    def __init__(self, target: Target, headers: Callable[[], Evidence]) -> None:
        self._target, self._headers = target, headers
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
        return evidence, [published_option(self._target, evidence, at_size(s, s)) for s in wanted]


def at_size(settings: Settings, asked: Settings) -> Settings:
    size = {
        name: getattr(asked, name) for name in ("max_side", "resize", "single_pass", "thorough")
    }
    return replace(settings, **size).with_size_settled()
