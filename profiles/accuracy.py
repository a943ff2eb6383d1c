"""Expected F1, from tables measured at a few input sizes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from facesieve.engine.settings import Settings
from facesieve.export.card import Card
from facesieve.profiles.profile import Profile

SHIPPED = Path(__file__).with_name("accuracy.json")
_LEAST_SIDE_SHARE = 0.9  # of the smallest size measured: below that, F1 falls too fast to guess


class Curve(msgspec.Struct):
    """One detector's F1 on one data set."""

    detector: str
    precision: str
    single_pass: bool
    data: str
    sides: list[float]  # the network input's long side, rising
    thresholds: list[float]
    f1: list[list[float]]  # for each side, at each threshold

    def at(self, side: float, threshold: float) -> float:
        values = [float(np.interp(threshold, self.thresholds, row)) for row in self.f1]
        return interpolate(self.sides, values, side)


class Tables(msgspec.Struct):
    format: Literal[1] = 1
    curves: list[Curve] = []


class Expected(NamedTuple):
    f1: float | None
    basis: str  # the data that it rests on, or why there is no figure


def interpolate(sides: Sequence[float], values: Sequence[float], side: float) -> float:
    """A monotone cubic in the logarithm of the side, level past both ends."""
    from scipy.interpolate import PchipInterpolator

    if len(sides) == 1:
        return values[0]
    return float(
        PchipInterpolator(np.log(sides), values)(np.log(np.clip(side, sides[0], sides[-1])))
    )


def shipped_curves() -> list[Curve]:
    return msgspec.json.decode(SHIPPED.read_bytes(), type=Tables).curves


def profile_curves(profile: Profile) -> list[Curve]:
    """Those of a profile that was made on labelled images."""
    points: dict[tuple[str, str, bool, float], dict[float, float]] = defaultdict(dict)
    for run in profile.runs:
        if run.scores:
            settings, images = run.settings, profile.images[: len(run.scores.image_f1)]
            usual = float(np.median([max(image.width, image.height) for image in images]))
            key = (str(settings.detector), str(settings.precision), settings.single_pass)
            points[*key, settings.threshold or 0][input_side(settings, usual)] = run.scores.f1
            data = f"the profile's {len(images)} labelled images"
    return [
        Curve(*key[:3], data, sorted(f1), [key[3]], [[f1[side]] for side in sorted(f1)])
        for key, f1 in points.items()
    ]


def input_side(settings: Settings, long_side: float) -> float:
    """The input's long side, for pictures whose own is usually `long_side`."""
    return settings.max_side or long_side * (settings.resize or 100) / 100


def expected_f1(curves: Sequence[Curve], card: Card, settings: Settings, side: float) -> Expected:
    """From the first curve that suits the settled settings, of their precision if there is one."""
    if settings.thorough or settings.options != card.options:
        return Expected(None, "not measured with --thorough or --option")
    threshold = settings.threshold or 0
    own = [c for c in curves if (c.detector, c.single_pass) == (card.name, settings.single_pass)]
    if not own:
        return Expected(None, f"not measured for {card.name}; see `facesieve profile --dataset`")
    suited = [
        curve
        for curve in own
        if curve.thresholds[0] <= threshold <= curve.thresholds[-1]
        and side >= _LEAST_SIDE_SHARE * curve.sides[0]
    ]
    if not suited:
        return Expected(None, f"not measured at {side:.0f} pixels with threshold {threshold:g}")
    curve = max(suited, key=lambda c: (c.data == suited[0].data, c.precision == settings.precision))
    basis = curve.data
    if curve.precision != settings.precision:
        basis += f", in {curve.precision}"
    if side > curve.sides[-1]:
        basis += f", at {curve.sides[-1]:.0f} pixels, the largest size measured"
    return Expected(round(curve.at(side, threshold), 3), basis)
