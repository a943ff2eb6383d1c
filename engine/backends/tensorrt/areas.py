"""The shared memory that a worker draws its canvases from."""

import math
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from mmap import mmap

import numpy as np

from facesieve.engine.frame import Pixels

Place = tuple[int, int]  # an area's number, and an offset in it

LEAST_SLOT = 1 << 16
# An area costs a file descriptor and a call to pin it, so it holds several slots of one size.
MOST_SLOTS, USUAL_AREA = 16, 16 << 20
LARGEST_KEPT = 64 << 20  # a giant must not hold pinned memory for good


@dataclass(slots=True)
class _Area:
    memory: mmap
    slot_size: int
    loans: int = 0


class _Loan(weakref.ref[Pixels]):
    __slots__ = ("key", "place")
    key: int
    place: Place


class Areas:
    """A slot is lent as an array, and comes back once that and its views are gone.

    `share` makes the area of a number and size, and `forget` ends it. For one thread at a time.
    """

    def __init__(self, share: Callable[[int, int], mmap], forget: Callable[[int], None]) -> None:
        self._share, self._forget = share, forget
        self._numbers = count()
        self._areas: dict[int, _Area] = {}
        self._free: defaultdict[int, list[Place]] = defaultdict(list)  # by the size of a slot
        self._lent: dict[int, _Loan] = {}  # by the array's id
        self._returned: deque[_Loan] = deque()  # any thread may drop an array

    def lend(self, shape: tuple[int, ...]) -> Pixels:
        self.collect()
        size = _slot_size(math.prod(shape))
        if not self._free[size]:
            self._add(size)
        number, offset = place = self._free[size].pop()
        area = self._areas[number]
        area.loans += 1
        pixels: Pixels = np.ndarray(shape, np.uint8, area.memory, offset)
        loan = self._lent[id(pixels)] = _Loan(pixels, self._returned.append)
        loan.key, loan.place = id(pixels), place
        return pixels

    def place_of(self, pixels: Pixels) -> Place | None:
        """Where the pixels are, if they are a lent array or all of one, in order."""
        lent = pixels.base if isinstance(pixels.base, np.ndarray) else pixels
        loan = self._lent.get(id(lent))
        if loan and loan() is lent and pixels.size == lent.size and pixels.flags.c_contiguous:
            return loan.place
        return None

    def collect(self) -> None:
        """Take back the slots whose arrays are gone."""
        while self._returned:
            self._take_back(self._returned.popleft())

    def _take_back(self, loan: _Loan) -> None:
        if self._lent.get(loan.key) is loan:
            del self._lent[loan.key]
        area = self._areas[loan.place[0]]
        area.loans -= 1
        self._free[area.slot_size].append(loan.place)
        if area.slot_size > LARGEST_KEPT:
            self._drop(loan.place[0])

    def _add(self, size: int) -> None:
        """Sizes that have gone out of use make way."""
        idle = {number: len(area.memory) for number, area in self._areas.items() if not area.loans}
        if sum(idle.values()) > LARGEST_KEPT:
            for number in idle:
                self._drop(number)
        number, slots = next(self._numbers), min(max(USUAL_AREA // size, 1), MOST_SLOTS)
        self._areas[number] = _Area(self._share(number, slots * size), size)
        self._free[size] = [(number, slot * size) for slot in range(slots)]

    def _drop(self, number: int) -> None:
        size = self._areas.pop(number).slot_size
        self._free[size] = [place for place in self._free[size] if place[0] != number]
        self._forget(number)


def _slot_size(size: int) -> int:
    """A power of two, so that slots fit again. One that is not kept takes whole pages."""
    if size > LARGEST_KEPT:
        return size + -size % LEAST_SLOT
    return max(LEAST_SLOT, 1 << (size - 1).bit_length())
