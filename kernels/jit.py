"""Compiling the kernels with Numba, and caching them."""

import hashlib
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., object])

# Numba notices an edit only to a kernel's own file, and kernels call each other across files.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile on first use, to run without the GIL."""
    function.__qualname__ += f"_{_EDITION}"  # which names its files in the cache
    try:
        compiled = njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # neither the installation nor the home folder can hold a cache
        compiled = njit(nogil=True, error_model="numpy")(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A step that other kernels take in their inner loops, and that costs them no call."""
    return cast(Function, njit(forceinline=True, error_model="numpy")(function))


def machine_step(emit: Callable[..., Any]) -> Callable[..., int]:
    """Make `emit(builder, *integers)` callable from a kernel, with the integers alone.

    It writes LLVM's instructions, and gives a 64-bit integer or nothing.
    """

    def typed(*_: Any) -> Any:
        kind = types.int64(*[types.int64] * (len(signature(emit).parameters) - 1))
        return (
            kind,
            lambda context, b, _, values: emit(b, *values) or context.get_constant(types.int64, 0),
        )

    typed.__signature__ = signature(emit)  # type: ignore[attr-defined]
    typed.__name__ = emit.__name__
    return cast(Callable[..., int], intrinsic(typed))
