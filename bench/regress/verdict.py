"""Whether a build is slower or less accurate than its baseline, or the machine too noisy to say."""

from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
from scipy import stats

from facesieve.bench.regress.latency import TOTAL, WHOLE_SCANS, Latency

Outcome = Literal["passed", "failed", "noisy"]

SLOWDOWN = 1.10
SIGNIFICANCE = 0.01
F1_FALL = 0.01
_LEAST_SHARE = 0.02  # of the total, that a stage must add: 10% of next to nothing is no slowdown
_WIDEST_INTERVAL = 1.15  # high over low
_MOST_WAITING = 0.25
_MOST_MACHINE_CHANGE = 1.5  # in the yardstick's time, that scaling is trusted to undo
_DRIFT_RUNS = (8, 60)
_NOTABLE_DRIFT = 1.05


class Check(msgspec.Struct):
    name: str
    outcome: Outcome
    detail: str
    baseline: float | None = None  # milliseconds for an image, or F1
    current: float | None = None


def outcome_of(checks: Sequence[Check]) -> Outcome:
    outcomes = {check.outcome for check in checks}
    return "failed" if "failed" in outcomes else "noisy" if "noisy" in outcomes else "passed"


def is_busy(latency: Latency) -> bool:
    return latency.waiting > _MOST_WAITING


def compare(baseline: Latency, current: Latency, interleaved: bool) -> list[Check]:
    """Times from different days are each divided by their own yardstick first."""
    change = float(np.median(current.yardstick) / np.median(baseline.yardstick))
    unlike = not interleaved and (
        is_busy(current) or not 1 / _MOST_MACHINE_CHANGE < change < _MOST_MACHINE_CHANGE
    )
    checks = []
    for name in (name for name in current.stages if name in baseline.stages):
        old, new = (
            np.log(
                np.maximum(each.stages[name], 1e-9)
                / (1 if interleaved else np.array(each.yardstick))
            )
            for each in (baseline, current)
        )
        ratio, low, high = _shift(old, new)
        p = float(stats.mannwhitneyu(new, old, alternative="greater").pvalue)
        old_s, new_s = (float(np.median(each.stages[name])) for each in (baseline, current))
        matters = (ratio - 1) * old_s > _LEAST_SHARE * np.median(baseline.stages[TOTAL])
        outcome: Outcome = "passed"
        if unlike:
            outcome = "noisy"
        elif ratio > SLOWDOWN and p < SIGNIFICANCE and matters:
            outcome = "failed"
        elif name == TOTAL and high > SLOWDOWN and high / low > _WIDEST_INTERVAL:
            outcome = "noisy"
        detail = f"{ratio - 1:+.1%} ({low - 1:+.0%} to {high - 1:+.0%}), p = {p:.2g}"
        checks.append(Check(name, outcome, detail, 1000 * old_s, 1000 * new_s))
    fell = current.f1 < baseline.f1 - F1_FALL
    detail = f"{current.f1 - baseline.f1:+.3f}"
    return [*checks, Check("f1", "failed" if fell else "passed", detail, baseline.f1, current.f1)]


def confirmed(first: Sequence[Check], rerun: Sequence[Check]) -> list[Check]:
    """The rerun's checks, of which only those that failed both times fail."""
    failed = {check.name for check in first if check.outcome == "failed"}
    is_confirmed = any(c.outcome == "failed" and c.name in failed for c in rerun)
    doubt: Outcome = "passed" if is_confirmed else "noisy"
    return [
        msgspec.structs.replace(check, outcome=doubt, detail=f"{check.detail}; in one run of two")
        if check.outcome == "failed" and check.name not in failed
        else check
        for check in rerun
    ]


def drift(history: Sequence[Latency]) -> Check:
    """A steady rise over many runs, oldest first, of which no one step need be large."""
    steady = [latency for latency in history if not is_busy(latency)][-_DRIFT_RUNS[1] :]
    if len(steady) < _DRIFT_RUNS[0]:
        return Check("drift", "passed", f"needs {_DRIFT_RUNS[0]} runs, and has {len(steady)}")
    runs, rises = np.arange(len(steady)), {}
    for name in steady[-1].stages:
        if name not in WHOLE_SCANS and all(name in each.stages for each in steady):
            times = [scaled_time(each, name) for each in steady]
            if stats.kendalltau(runs, times, alternative="greater").pvalue < SIGNIFICANCE:
                rises[name] = float(stats.theilslopes(times, runs).slope * runs[-1])
    start = np.median([scaled_time(each, TOTAL) for each in steady[:3]])
    growth = 1 + rises.pop(TOTAL, 0.0) / start
    if growth < _NOTABLE_DRIFT:
        return Check("drift", "passed", f"none over {len(steady)} runs")
    where = f", most of it in {max(rises, key=rises.__getitem__)}" if rises else ""
    detail = f"rising: {growth - 1:+.1%} over {len(steady)} runs{where}"
    return Check("drift", "failed" if growth > SLOWDOWN else "passed", detail)


def scaled_time(latency: Latency, stage: str) -> float:
    """In yardsticks, which is what compares between days."""
    return float(np.median(np.divide(latency.stages[stage], latency.yardstick)))


def _shift(old: np.ndarray, new: np.ndarray) -> tuple[float, float, float]:
    """Hodges and Lehmann's ratio with its 95% interval, from logarithms."""
    differences = np.subtract.outer(new, old).ravel()
    reach = min(0.5, 1.96 * np.sqrt((len(old) + len(new) + 1) / (12 * len(differences))))
    ratio, low, high = np.exp(np.quantile(differences, [0.5, 0.5 - reach, 0.5 + reach]))
    return float(ratio), float(low), float(high)
