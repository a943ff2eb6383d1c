"""Compiling the kernels with Numba, and caching them."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])

# Numba notices an edit only to a kernel's own file, and kernels call each other across files.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile on first use, to run without the GIL."""
    function.__qualname__ += f"_{_EDITION}"  # which names its files in the cache
    try:
        compiled = njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # neither the installation nor the home folder can hold a cache
        compiled = njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)
