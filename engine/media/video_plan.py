"""Choosing a track's samples before decoding it, and cutting the work into parts."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.media.sampling import count_parts

Numbers = NDArray[np.int64]

_TOLERANCE = 1.02  # 30 frames last a little over a second on most cameras
_ROUNDING_S = 0.0011  # containers round their times


@dataclass
class Outline:
    """A track's frames, from its packets alone. A frame's number is its place in `stamps`."""

    stamps: Numbers  # in the order shown
    unit_s: float
    keys: Numbers  # the stamps at which decoding can start, rising. The first packet is not one.
    places: Numbers  # where each of those is in the file
    starts_cleanly: bool  # the first packet is a key frame, and is shown first


class Run(msgspec.Struct, array_like=True, gc=False):
    """The samples that are decoded from one key frame."""

    key: int | None  # its stamp, or None for the track's first packet
    place: int
    samples: list[tuple[int, int]]  # stamps and numbers
    until: int | None = None  # the next run's key


def choose(outline: Outline, rate: float) -> list[int]:
    """The first frame, the last, and no gap of more than a period. Key frames are preferred.

    The last sample before a key frame is as early as it can be, since what follows is not decoded.
    """
    last = len(outline.stamps) - 1
    if rate == math.inf:
        return list(range(last + 1))
    reach = _reach(outline, 1 / rate)
    keys = np.append(np.searchsorted(outline.stamps, outline.keys).clip(max=last), last)
    chosen = [0]
    while (at := chosen[-1]) < last:
        within = int(np.searchsorted(keys, reach[at], "right"))
        if within and keys[within - 1] > at:
            chosen.append(int(keys[within - 1]))
        elif (key := keys[within]) < last and reach[reach[at]] >= key:
            chosen.append(int(np.searchsorted(reach, key)))
        else:
            chosen.append(int(reach[at]))
    return chosen


def runs(outline: Outline, numbers: Iterable[int]) -> list[Run]:
    """How to reach these frames, which are in order."""
    found: list[Run] = []
    for number in numbers:
        stamp = int(outline.stamps[number])
        entry = int(np.searchsorted(outline.keys, stamp, "right")) - 1
        key = int(outline.keys[entry]) if entry >= 0 else None
        if not found or found[-1].key != key:
            if found:
                found[-1].until = key
            found.append(Run(key, int(outline.places[entry]) if entry >= 0 else 0, []))
        found[-1].samples.append((stamp, number))
    return found


def cut(every: list[Run], most: int | None = None) -> Iterator[list[Run]]:
    """Parts of about the same number of samples."""
    total = sum(len(run.samples) for run in every)
    count = min(count_parts(total), most or total)
    part: list[Run] = []
    done, made = 0, 0
    for run in every:
        part.append(run)
        done += len(run.samples)
        if done * count // total > made:
            yield part
            part, made = [], done * count // total


def _reach(outline: Outline, period_s: float) -> Numbers:
    """For each frame, the furthest that may be the next sample.

    The frames between the two are on screen for less than a period.
    """
    times = (outline.stamps - outline.stamps[0]) * outline.unit_s
    ends = np.append(times[1:], math.inf)
    limits = np.minimum(times + period_s * _TOLERANCE, ends + period_s - _ROUNDING_S)
    furthest = np.searchsorted(times, limits, "right") - 1
    following = np.arange(1, len(times) + 1)
    return np.asarray(np.maximum(furthest, following).clip(max=len(times) - 1), np.int64)
