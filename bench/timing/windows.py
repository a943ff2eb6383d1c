"""A sample of an area that is too large to carve while estimating."""

import random

from facesieve.engine.task import Area, Stretch

_WINDOWS, _WINDOW_BYTES = 128, 512 << 10


def windows(area: Area) -> Area:
    """One window in each equal share of the area, at a place that chance decides."""
    if (share := area.size // _WINDOWS) <= _WINDOW_BYTES:
        return area
    chance = random.Random(area.size)
    starts = [n * share + chance.randrange(share - _WINDOW_BYTES) for n in range(_WINDOWS)][::-1]
    taken, at = [], 0
    for stretch in area.stretches:
        end = at + stretch.end - stretch.begin
        while starts and starts[-1] < end:
            first, past = max(at, starts[-1]), min(end, starts[-1] + _WINDOW_BYTES)
            taken.append(_part(stretch, stretch.begin + first - at, past - first))
            if starts[-1] + _WINDOW_BYTES > end:
                break
            starts.pop()
        at = end
    return Area(taken, area.recovered)


def _part(stretch: Stretch, skip: int, size: int) -> Stretch:
    for number, (start, end) in enumerate(stretch.extents):
        if skip < end - start:
            return Stretch([(start + skip, end), *stretch.extents[number + 1 :]], 0, size)
        skip -= end - start
    raise ValueError("past the end of the stretch")
