"""The areas of shared memory that a worker draws its canvases from."""

import math
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from itertools import count
from mmap import mmap

import numpy as np

from facesieve.engine.frame import Pixels

LEAST_BYTES = 1 << 16
MOST_IDLE_BYTES = 192 << 20  # areas are pinned, so a few giants must not hold memory for good


class Areas:
    """An area is lent as an array, and comes back once that and its views are gone.

    `share` makes the area of a number and size, and `forget` ends it. For one thread at a time.
    """

    def __init__(self, share: Callable[[int, int], mmap], forget: Callable[[int], None]) -> None:
        self._share, self._forget = share, forget
        self._numbers = count()
        self._areas: dict[int, mmap] = {}
        self._idle: defaultdict[int, list[int]] = defaultdict(list)  # by size
        self._idle_bytes = 0
        self._lent: dict[int, _Loan] = {}  # by the array's id
        self._returned: deque[_Loan] = deque()  # any thread may drop an array

    def lend(self, shape: tuple[int, ...]) -> Pixels:
        self._take_back()
        size = _rounded(math.prod(shape))
        if idle := self._idle[size]:
            number = idle.pop()
            self._idle_bytes -= size
        else:
            number = next(self._numbers)
            self._areas[number] = self._share(number, size)
        pixels: Pixels = np.ndarray(shape, np.uint8, self._areas[number])
        loan = self._lent[id(pixels)] = _Loan(pixels, self._returned.append)
        loan.key, loan.number = id(pixels), number
        return pixels

    def number_of(self, pixels: Pixels) -> int | None:
        """The area that these pixels fill from its start, if they are a lent array or all of it."""
        lent = pixels.base if isinstance(pixels.base, np.ndarray) else pixels
        loan = self._lent.get(id(lent))
        if loan and loan() is lent and pixels.size == lent.size and pixels.flags.c_contiguous:
            return loan.number
        return None

    def _take_back(self) -> None:
        while self._returned:
            loan = self._returned.popleft()
            if self._lent.get(loan.key) is loan:
                del self._lent[loan.key]
            size = len(self._areas[loan.number])
            if self._idle_bytes + size > MOST_IDLE_BYTES:
                del self._areas[loan.number]
                self._forget(loan.number)
            else:
                self._idle[size].append(loan.number)
                self._idle_bytes += size


class _Loan(weakref.ref[Pixels]):
    __slots__ = ("key", "number")
    key: int
    number: int


def _rounded(size: int) -> int:
    """Up to a power of two, so that areas fit again. One that is never kept takes whole pages."""
    if size > MOST_IDLE_BYTES:
        return size + -size % LEAST_BYTES
    return max(LEAST_BYTES, 1 << (size - 1).bit_length())
