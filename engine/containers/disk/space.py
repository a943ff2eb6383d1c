"""The parts of a disk that no file holds: unallocated space and file slack.

They are what is left once every listed file has claimed its blocks. So they also take in whatever
the file system marks as used and no listing reaches, such as its journal, or lost clusters.
"""

import bisect
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, BinaryIO

import numpy as np
import pytsk3 as tsk

from facesieve.engine.container import Member
from facesieve.engine.containers.carving.ranges import in_ranges
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.errors import EvidenceError, PastExpansion, ReadError
from facesieve.engine.files.streams import random_access
from facesieve.engine.task import Area, Extent, Recovered, Stretch

KEY = "space:"
_SMALL_HOLE = 4 << 20
_CONTENT = (tsk.TSK_FS_ATTR_TYPE_DEFAULT, tsk.TSK_FS_ATTR_TYPE_NTFS_DATA, 0x1100)  # HFS+ data


def open_space(image: Image) -> BinaryIO:
    """What a key that begins with `KEY` opens. Its member's area says which part is meant."""
    return random_access(image.read_at, image.size)


def stored(image: Image, start: int, end: int) -> list[Extent]:
    """Without a sparse disk's large holes, which hold only zeros. A small one may be in a file."""
    extents: list[Extent] = []
    try:
        for first, past in image.stored(start, end):
            if extents and first <= extents[-1][1]:
                first = extents.pop()[0]
            extents.append((first, min(past + _SMALL_HOLE, end)))
    except EvidenceError as error:
        if isinstance(error, ReadError | PastExpansion):
            raise
        return [(start, end)]  # reading will tell of the damage
    return extents


class Space:
    """Gathers what the files of one volume claim. Places are in bytes from the image's start."""

    def __init__(self, start: int, end: int, image: Image) -> None:
        self._image = image
        self._start, self._end = start, max(start, end)
        self._claimed, self._slack = array("q"), array("q")  # starts and ends, in turn
        self._recovered: list[Recovered] = []

    def claim(self, start: int, end: int) -> None:
        if (start := max(start, self._start)) < (end := min(end, self._end)):
            self._claimed.extend((start, end))

    def note(self, file: Any, stream: int | None, block_bytes: int, deleted: str | None) -> None:
        """A file's main stream, or another by its id. `deleted` is the key of a deleted file."""
        for attribute in file:
            info = attribute.info
            is_meant = not info.name if stream is None else info.id == stream
            if is_meant and int(info.type) in _CONTENT:
                self._note_runs(attribute, block_bytes, deleted)
                return

    def members(self, folder: str, name: str = "[unallocated space]") -> Iterator[Member]:
        """Each range. A picture goes on in the next free blocks, as a file system would put it."""
        free = self._free()
        kept = list(_within(free, stored(self._image, self._start, self._end)))
        size, deleted = _size(kept), _Deleted(self._recovered)
        # Holes count as examined, with the first range, unless they may be parts that we lack.
        holes = 0 if self._image.damage else _size(free) - size
        for member in _members(folder, name, [Stretch(kept, 0, size)]):
            assert member.area is not None
            member.area.recovered = deleted.under(member.area)
            member.size, holes = member.area.size + holes, 0
            yield member
        if holes:
            yield Member(f"{KEY}{self._start}:{folder}{name}", folder + name, holes, area=Area([]))
        yield from _members(folder, "[file slack]", self._slack_stretches(dict(free)))

    def _note_runs(self, attribute: Any, block_bytes: int, deleted: str | None) -> None:
        size, flags = attribute.info.size, int(attribute.info.flags)
        for run in attribute if flags & tsk.TSK_FS_ATTR_NONRES else ():
            if int(run.flags) & tsk.TSK_FS_ATTR_RUN_FLAG_FILLER:  # the file is read no further
                return
            start = self._start + run.addr * block_bytes
            end = min(start + run.len * block_bytes, self._end)
            if int(run.flags) & tsk.TSK_FS_ATTR_RUN_FLAG_SPARSE or not self._start <= start < end:
                continue
            used = min(end, start + max(0, size - run.offset * block_bytes))
            if deleted:
                self._recovered.append(Recovered(start, used, deleted, size, not run.offset))
                continue
            self._claimed.extend((start, end))
            if used < end and not flags & tsk.TSK_FS_ATTR_COMP:
                self._slack.extend((used, end))

    def _free(self) -> list[Extent]:
        claimed = _in_order(self._claimed)
        starts = np.append(self._start, np.maximum.accumulate(claimed[:, 1]))
        ends = np.append(claimed[:, 0], self._end)
        is_gap = starts < ends
        return list(zip(starts[is_gap].tolist(), ends[is_gap].tolist(), strict=True))

    def _slack_stretches(self, free: dict[int, int]) -> Iterator[Stretch]:
        reached = 0  # a file may have several names
        for start, end in map(np.ndarray.tolist, _in_order(self._slack)):
            if (start := max(start, reached)) < end:
                yield Stretch([(start, free.get(end, end))], 0, end - start)
                reached = end


def _size(extents: list[Extent]) -> int:
    return sum(end - start for start, end in extents)


def _within(extents: list[Extent], others: list[Extent]) -> Iterator[Extent]:
    number = 0
    for start, end in extents:
        while number < len(others) and others[number][0] < end:
            if (first := max(start, others[number][0])) < (past := min(end, others[number][1])):
                yield first, past
            if others[number][1] > end:
                break
            number += 1


def _in_order(pairs: "array[int]") -> Any:
    extents = np.array(pairs, np.int64).reshape(-1, 2)
    return extents[extents[:, 0].argsort()]


def _members(folder: str, name: str, stretches: Iterable[Stretch]) -> Iterator[Member]:
    for number, (start, area) in enumerate(in_ranges(stretches)):
        later = f" [from byte {start}]" if number else ""
        yield Member(f"{KEY}{start}:{folder}{name}", f"{folder}{name}{later}", area.size, area=area)


class _Deleted:
    def __init__(self, parts: list[Recovered]) -> None:
        self._parts = sorted(parts, key=lambda part: part.start)
        self._reaches = list(accumulate((part.end for part in self._parts), max))

    def under(self, area: Area) -> list[Recovered]:
        start = area.stretches[0].extents[0][0]
        last = area.stretches[-1]
        end, left = 0, last.end
        for first, past in last.extents:
            end, left = first + min(left, past - first), left - (past - first)
            if left <= 0:
                break
        some = slice(
            bisect.bisect_right(self._reaches, start),
            bisect.bisect_left(self._parts, end, key=lambda part: part.start),
        )
        return [part for part in self._parts[some] if part.end > start]
