"""The paper's figures, which describe its authors' software and never ours."""

from pathlib import Path

import msgspec
import numpy as np

from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from facesieve.export.text import read_yaml
from facesieve.profiles.accuracy import Expected, input_side, interpolate
from facesieve.profiles.evidence import Evidence
from facesieve.profiles.forecast import Forecast
from facesieve.profiles.planner import Option
from facesieve.profiles.target import Figures, Target

IMAGE_WIDTH = 1024  # of every picture that the paper timed
PERCENTS = (100, 75, 50, 25)
_MARGIN = 1.5  # an allowance: the tables say nothing of other shapes, formats or video


class PublishedAccuracy(msgspec.Struct, frozen=True):
    credit: str
    map_percent: Figures
    f1: Figures


def published_accuracy() -> PublishedAccuracy:
    return read_yaml(Path(__file__).with_name("published.yaml"), PublishedAccuracy)


def impv(baseline: float, other: float, higher_is_better: bool = False) -> float:
    """The paper's Impv: by how many percent `other` is better than `baseline`."""
    return 100 * (other - baseline if higher_is_better else baseline - other) / baseline


def published_times(target: Target) -> dict[str, dict[int, float]]:
    """Seconds for one WIDER image, by detector and percent of full size."""
    times = target.published and target.published.seconds_per_image.get("wider")
    if not times:
        raise ConfigError(f"there is no profile of {target.title}, and no published table")
    return times


def published_option(target: Target, evidence: Evidence, settings: Settings) -> Option:
    """What the paper's software would take on the target, one picture after another."""
    detector, times = str(settings.detector).lower(), published_times(target)
    if not times.get(detector):
        raise ConfigError(
            f"there is no profile of {target.title}, and its published table has only "
            f"{', '.join(times)}; choose one with --detector, or run `facesieve profile` on it"
        )
    sides, seconds = _by_side(times[detector])
    total = 0.0
    for file in evidence.sample:
        if file.picture:
            long_side = max(file.picture.width, file.picture.height)
            side = min(input_side(settings, long_side), long_side if settings.max_side else np.inf)
            # Past the full size, time is taken to grow with the area.
            each = interpolate(sides, seconds, side) * max(1, side / sides[-1]) ** 2
            total += file.weight * evidence.frames_of(file) * each
    accuracy = Expected(None, "the paper gives none")
    if f1 := published_accuracy().f1["wider"].get(detector):
        side = input_side(settings, evidence.usual_long_side() or IMAGE_WIDTH)
        accuracy = Expected(round(interpolate(*_by_side(f1), side), 3), "the paper's WIDER images")
    return Option(settings, Forecast(total, total / _MARGIN, total * _MARGIN), accuracy)


def _by_side(figures: dict[int, float]) -> tuple[list[float], list[float]]:
    percents = sorted(figures)
    return [IMAGE_WIDTH * p / 100 for p in percents], [figures[p] for p in percents]
