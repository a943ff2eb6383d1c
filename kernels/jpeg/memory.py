"""Loads, stores and shifts that Numba lacks. Addresses and words are plain integers."""

from typing import Any

import numpy as np
from llvmlite import ir

from facesieve.kernels.jit import inlined, machine_step

_I1, _I16, _I32, _I64 = map(ir.IntType, (1, 16, 32, 64))


def _load(builder: Any, address: Any, kind: ir.Type) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1, typ=kind)


@inlined
def address(array: Any) -> int:
    """Of a contiguous array, which must outlive its use."""
    return int(np.int64(array.ctypes.data))


@machine_step
def load_word(builder: Any, address: Any) -> Any:
    """Eight bytes, the first lowest."""
    return _load(builder, address, _I64)


@machine_step
def load_bits(builder: Any, address: Any) -> Any:
    """Eight bytes, the first highest."""
    return builder.bswap(_load(builder, address, _I64))


@machine_step
def load_entry(builder: Any, table: Any, index: Any) -> Any:
    """An unsigned 32-bit element."""
    start = builder.inttoptr(table, _I32.as_pointer())
    return builder.zext(
        builder.load(builder.gep(start, [index], source_etype=_I32), typ=_I32), _I64
    )


@machine_step
def store_word(builder: Any, address: Any, word: Any) -> None:
    builder.store(word, builder.inttoptr(address, _I64.as_pointer()), align=1)


@machine_step
def load_short(builder: Any, address: Any) -> Any:
    """A signed 16-bit number."""
    return builder.sext(_load(builder, address, _I16), _I64)


@machine_step
def store_short(builder: Any, address: Any, number: Any) -> None:
    builder.store(builder.trunc(number, _I16), builder.inttoptr(address, _I16.as_pointer()))


@machine_step
def rarely(builder: Any, condition: Any) -> Any:
    """The condition, with word to the compiler that it is seldom true."""
    expect = builder.module.declare_intrinsic(
        "llvm.expect", [_I64], ir.FunctionType(_I64, [_I64] * 2)
    )
    return builder.call(expect, [condition, _I64(0)])


@machine_step
def shift_down(builder: Any, word: Any, count: Any) -> Any:
    """Filling with zeros. The count is taken modulo 64."""
    return builder.lshr(word, builder.and_(count, _I64(63)))


@machine_step
def shift_up(builder: Any, word: Any, count: Any) -> Any:
    """The count is taken modulo 64."""
    return builder.shl(word, builder.and_(count, _I64(63)))


@machine_step
def low_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, _I1(0))
