"""Arrays next to pages that cannot be touched, so that a kernel that strays is killed."""

import ctypes
import math
import mmap
import sys

import numpy as np
import pytest

needs_guard_pages = pytest.mark.skipif(sys.platform != "linux", reason="it needs mprotect")


def guarded(shape, dtype=np.uint8, at_end=True):
    size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
    inner = size + -size % mmap.PAGESIZE
    area = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (0, mmap.PAGESIZE + inner):
        page = ctypes.c_void_p(area.ctypes.data + guard)
        assert ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + (inner - size if at_end else 0)
    return area[start : start + size].view(dtype).reshape(shape)
