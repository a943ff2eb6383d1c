"""Choosing among settings, by their predicted time and F1."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from facesieve.engine.settings import Settings, command_words
from facesieve.export.errors import ConfigError
from facesieve.export.terminal import as_argument, shell_command
from facesieve.profiles.accuracy import Expected
from facesieve.profiles.forecast import Forecast

_UNITS = {
    seconds: names.split()
    for seconds, names in {
        86400: "d day days",
        3600: "h hr hrs hour hours",
        60: "m min mins minute minutes",
        1: "s sec secs second seconds",
    }.items()
}
_SPAN = r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*"


@dataclass(frozen=True)
class Option:
    settings: Settings
    time: Forecast
    accuracy: Expected

    @property
    def f1(self) -> float:
        return self.accuracy.f1 or 0.0


def trade_offs(options: Sequence[Option]) -> list[Option]:
    """Fastest first, those that no other beats in both time and F1."""
    best: list[Option] = []
    for option in sorted(options, key=lambda option: (option.time.seconds, -option.f1)):
        if not best or option.f1 > best[-1].f1:
            best.append(option)
    return best


def choose(
    options: Sequence[Option], deadline_s: float | None, least_f1: float | None
) -> Option | None:
    """The most accurate whose whole interval meets the deadline; with none, the fastest."""
    fitting = [
        option
        for option in options
        if option.time.high <= (deadline_s or math.inf) and option.f1 >= (least_f1 or 0)
    ]
    if deadline_s is None:
        return min(fitting, key=lambda option: option.time.seconds, default=None)
    return max(fitting, key=lambda option: (option.f1, -option.time.seconds), default=None)


def scan_options(settings: Settings) -> list[str]:
    """The words that ask `facesieve scan` for these settings. Latency history is filed by them."""
    names = ("detector", "threshold", "max_side", "resize", "backend", "precision")
    return command_words(
        {name: getattr(settings, name) for name in (*names, "single_pass", "thorough", "options")}
    )


def scan_command(paths: Sequence[str], options: Sequence[str]) -> str:
    return shell_command(["facesieve", "scan", *map(as_argument, paths), *options])


def parse_duration(text: str) -> float:
    """Seconds in such as 2h, 1h30m or 90 minutes. A bare number is ambiguous."""
    units = {name: seconds for seconds, names in _UNITS.items() for name in names}
    spans = re.findall(_SPAN, text[:100].lower())
    if len(text) < 100 and not re.sub(_SPAN, "", text.lower()):
        seconds = sum(float(count) * units.get(unit, math.nan) for count, unit in spans)
        if seconds > 0:
            return seconds
    raise ConfigError(f"a deadline is a time with its unit, as 45s, 90m or 1h30m, not {text!r}")


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.1f} s"
    if seconds < 3570:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{} h {} min".format(*divmod(round(seconds / 60), 60))
