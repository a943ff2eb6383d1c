"""Cutting an area into ranges, which workers carve side by side and a case resumes one by one."""

import bisect
from collections.abc import Iterable, Iterator
from itertools import accumulate

from facesieve.engine.task import Area, Stretch

RANGE_BYTES = 256 << 20
_MOST_EXTENTS = 8192  # in one range, as each may take a seek
_BEHIND = 1 << 18  # searched again, so that a thumbnail is known as part of the JPEG around it
_EXTENTS_AHEAD = 64  # that a file may run on into


def in_ranges(stretches: Iterable[Stretch]) -> Iterator[tuple[int, Area]]:
    """Each range, and where in the stream it starts. The cuts depend only on the stretches."""
    group: list[Stretch] = []
    first = size = 0
    for start, part in (part for stretch in stretches for part in _parts(stretch)):
        length = part.end - part.begin
        is_full = len(group) == _MOST_EXTENTS or size + length > RANGE_BYTES
        if group and (is_full or len(part.extents) > 1):
            yield first, Area(group)
            group, size = [], 0
        first = first if group else start
        group.append(part)
        size += length
    if group:
        yield first, Area(group)


def _parts(stretch: Stretch) -> Iterator[tuple[int, Stretch]]:
    extents, begin = stretch.extents, stretch.begin
    starts = [0, *accumulate(end - start for start, end in extents)]
    while begin < stretch.end:
        lead = max(0, begin - _BEHIND)
        first, own = (bisect.bisect_right(starts, at) - 1 for at in (lead, begin))
        end = min(stretch.end, begin + RANGE_BYTES, starts[min(own + _MOST_EXTENTS, len(extents))])
        kept = extents[first : bisect.bisect_left(starts, end) + _EXTENTS_AHEAD]
        kept[0] = (kept[0][0] + lead - starts[first], kept[0][1])
        yield extents[own][0] + begin - starts[own], Stretch(kept, begin - lead, end - lead)
        begin = end
