"""Detection rates by group: their intervals, their gap, and the part that size explains."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

LEAST_GROUP = 30  # faces
STRATUM = 20  # faces of about one size, which are compared with each other
ROUNDS = 2000

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class GroupRate:
    """Rates are in percent."""

    group: str
    faces: int
    found: int
    rate: float
    low: float  # Wilson's 95% interval
    high: float
    median_size: float
    size_adjusted: float  # the overall rate, plus this group's lead over faces of its sizes
    too_small: bool
    stable: bool | None  # within one standard deviation of the groups' mean rate


@dataclass(frozen=True, slots=True)
class Audit:
    """One detector under one grouping. Groups that are too small take no part in a comparison."""

    rate: float
    groups: list[GroupRate]
    gap: float | None = None  # points between the best group and the worst
    best: str | None = None
    worst: str | None = None
    p: float | None = None  # how often shuffled labels give groups that differ as much
    size_adjusted_gap: float | None = None
    size_adjusted_p: float | None = None  # the same, shuffling only among faces of one size


def audit(
    groups: Sequence[str], found: Flags, sizes: NDArray[np.float64], aside: Collection[str] = ()
) -> Audit:
    """The groups named in `aside`, such as one for unknown labels, are listed but not compared."""
    names, members = np.unique(groups, return_inverse=True)
    counts, hits = np.bincount(members), np.bincount(members, found)
    rates, judged = 100 * hits / counts, counts >= LEAST_GROUP
    unwanted = {name.casefold() for name in aside}
    judged &= [name.casefold() not in unwanted for name in names]
    strata = size_strata(sizes)
    lead = np.bincount(members, _surplus(found, strata)) / counts
    adjusted = np.clip(100 * (found.mean() + lead), 0, 100)
    compared = judged.sum() > 1
    reach = rates[judged].std() + 1e-9 if compared else 0

    rows = []
    for index, name in enumerate(names.tolist()):
        interval = binomtest(int(hits[index]), int(counts[index])).proportion_ci(method="wilson")
        stable = None
        if compared and judged[index]:
            stable = bool(abs(rates[index] - rates[judged].mean()) <= reach)
        rows.append(
            GroupRate(
                group=name,
                faces=int(counts[index]),
                found=int(hits[index]),
                rate=_tenths(rates[index]),
                low=_tenths(100 * interval.low),
                high=_tenths(100 * interval.high),
                median_size=_tenths(np.median(sizes[members == index])),
                size_adjusted=_tenths(adjusted[index]),
                too_small=bool(counts[index] < LEAST_GROUP),
                stable=stable,
            )
        )
    if not compared:
        return Audit(_tenths(100 * found.mean()), rows)
    kept, gap = judged[members], np.ptp(rates[judged])
    return Audit(
        rate=_tenths(100 * found.mean()),
        groups=rows,
        gap=_tenths(gap),
        best=str(names[judged][rates[judged].argmax()]) if gap else None,
        worst=str(names[judged][rates[judged].argmin()]) if gap else None,
        p=_shuffle_test(members[kept], found[kept], np.zeros_like(strata[kept])),
        size_adjusted_gap=_tenths(np.ptp(adjusted[judged])),
        size_adjusted_p=_shuffle_test(members[kept], found[kept], strata[kept]),
    )


def size_strata(sizes: NDArray[np.float64]) -> Integers:
    """Runs of about STRATUM faces in order of size. Equal sizes stay together."""
    smaller = np.searchsorted(np.sort(sizes), sizes)
    return smaller * max(1, len(sizes) // STRATUM) // len(sizes)


def _surplus(found: Flags, strata: Integers) -> NDArray[np.float64]:
    """Each face's result, less the rate of its stratum."""
    rates = np.bincount(strata, found) / np.maximum(np.bincount(strata), 1)
    surplus: NDArray[np.float64] = found - rates[strata]
    return surplus


def _shuffle_test(members: Integers, found: Flags, strata: Integers) -> float:
    """A permutation test, which unlike chi-squared holds when few faces are missed."""
    order = np.argsort(strata, kind="stable")
    members, strata, surplus = members[order], strata[order], _surplus(found, strata)[order]
    counts, random = np.maximum(np.bincount(members), 1), np.random.default_rng(0)

    def spread(values: NDArray[np.float64]) -> float:
        return float((np.bincount(members, values) ** 2 / counts).sum())

    seen = spread(surplus) - 1e-9
    shuffles = (np.argsort(strata + random.random(len(strata))) for _ in range(ROUNDS))
    as_large = sum(spread(surplus[shuffle]) >= seen for shuffle in shuffles)
    return round((as_large + 1) / (ROUNDS + 1), 4)


def _tenths(value: float | np.floating) -> float:
    return round(float(value), 1)
