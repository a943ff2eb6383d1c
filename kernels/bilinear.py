"""Bilinear resizing of RGB. Numba does not vectorise three-byte pixels, so two steps are LLVM's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from facesieve.kernels.boxes import kernel

_RUN = 32  # bytes that are mixed between two rows at a time
_GROUP = 8  # pixels that are mixed along a row at a time
_inlined: Callable[[Any], Callable[..., None]] = intrinsic  # callers leave out the first parameter
_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))


def suits(picture: NDArray[np.uint8]) -> bool:
    """Rows may lie apart, but each must be contiguous, and hold a run and a group."""
    return picture.strides[1:] == (3, 1) and picture.shape[1] * 3 > _RUN and picture.size > 0


def bilinear(source: NDArray[np.uint8], target: NDArray[np.uint8]) -> None:
    """Within two levels of OpenCV's, for pictures that it `suits`."""
    _resize(
        (source.ctypes.data, source.strides[0], *source.shape[:2]),
        (target.ctypes.data, target.strides[0], *target.shape[:2]),
    )


@kernel
def neighbours(position: float, size: int) -> tuple[int, int, int]:
    """The two pixels around a position, and the second's share in 256ths."""
    position = min(max(position - 0.5, 0.0), size - 1.0)
    first = int(position)
    return first, min(first + 1, size - 1), int((position - first) * 256 + 0.5)


@kernel
def _resize(source: tuple[int, ...], target: tuple[int, ...]) -> None:
    """Each is an address, the bytes between rows, a height and a width."""
    start, step, rows, columns = source
    new_start, new_step, height, width = target
    length = 3 * columns
    # One array, which outlives the addresses taken of it: a row, then offsets, then shares.
    memory = np.zeros(columns + 2 + 3 * width, np.int32)
    offsets, shares = memory[columns + 2 :][:width], memory[columns + 2 + width :].view(np.int16)
    for x in range(width):
        first, _, share = neighbours((x + 0.5) * columns / width, columns)
        offsets[x] = 3 * first
        shares[3 * x] = shares[3 * x + 1] = shares[3 * x + 2] = share
    for y in range(height):
        upper, lower, share = neighbours((y + 0.5) * rows / height, rows)
        row = memory.ctypes.data
        for at in range(0, length, _RUN):
            at = min(at, length - _RUN)
            _down(start + upper * step + at, start + lower * step + at, share, row + at)
        for x in range(0, width, _GROUP):
            x = min(x, width - _GROUP)
            place = new_start + y * new_step + 3 * x
            _across(row, offsets.ctypes.data + 4 * x, shares.ctypes.data + 6 * x, place)


@_inlined
def _down(_: Any, upper: Any, lower: Any, share: Any, target: Any) -> Any:
    def build(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        upper, lower, share, target = arguments
        rows = (_load(b, address, ir.VectorType(_I8, _RUN)) for address in (upper, lower))
        shares = _picked(b, b.bitcast(share, ir.VectorType(_I16, 4)), [0] * _RUN)
        _store_mixed(b, next(rows), next(rows), shares, target)

    return types.void(*[types.int64] * 4), build


@_inlined
def _across(_: Any, row: Any, offsets: Any, shares: Any, target: Any) -> Any:
    def build(context: Any, b: Any, signature: Any, arguments: Any) -> None:
        row, offsets, shares, target = arguments
        pairs = ir.VectorType(_I64, _GROUP)(None)  # each holds a pixel and the next
        for n in range(_GROUP):
            offset = b.zext(_load(b, b.add(offsets, _I64(4 * n)), _I32), _I64)
            pairs = b.insert_element(pairs, _load(b, b.add(row, offset), _I64), _I32(n))
        pairs = b.bitcast(pairs, ir.VectorType(_I8, 8 * _GROUP))
        lefts = [8 * n + channel for n in range(_GROUP) for channel in range(3)]
        left, right = (_picked(b, pairs, [i + shift for i in lefts]) for shift in (0, 3))
        _store_mixed(b, left, right, _load(b, shares, ir.VectorType(_I16, len(lefts))), target)

    return types.void(*[types.int64] * 4), build


def _store_mixed(b: Any, first: Any, second: Any, shares: Any, target: Any) -> None:
    """The sum wraps on the way, and ends within 16 bits."""
    words = shares.type
    start, end = b.zext(first, words), b.zext(second, words)
    total = b.add(b.add(b.shl(start, words(8)), b.mul(b.sub(end, start), shares)), words(128))
    mixed = b.trunc(b.lshr(total, words(8)), first.type)
    b.store(mixed, b.inttoptr(target, mixed.type.as_pointer()), align=1)


def _load(b: Any, address: Any, kind: Any) -> Any:
    return b.load(b.inttoptr(address, kind.as_pointer()), align=1, typ=kind)


def _picked(b: Any, vector: Any, order: list[int]) -> Any:
    return b.shuffle_vector(vector, vector, ir.VectorType(_I32, len(order))(list(map(_I32, order))))
