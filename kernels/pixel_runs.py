"""Vector steps on runs of pixels, for Numba kernels, which do not vectorise three-byte pixels.

They take addresses, and need AVX2. Bytes are mixed by bringing two side by side, so that one
instruction weighs and adds them. Weights are out of 256, and a pair of them is one word.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

from facesieve.kernels.jit import machine_step

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
USABLE = "+avx2" in _FEATURES
# The bytes that are mixed between two rows at a time, and those that one shuffle picks from.
RUN, WINDOW = (64, 64) if "+avx512vbmi" in _FEATURES else (32, 16)
_SHUFFLE = {16: "ssse3.pshuf.b.128", 64: "avx512.permvar.qi.512"}
_WEIGH = {16: "ssse3.pmadd.ub.sw.128", 32: "avx2.pmadd.ub.sw", 64: "avx512.pmaddubs.w.512"}
_PACK = {32: "avx2.packsswb", 64: "avx512.packsswb.512"}
_I8, _I16, _I32 = map(ir.IntType, (8, 16, 32))


@machine_step
def mix_rows(b: Any, upper: Any, lower: Any, weights: Any, target: Any) -> None:
    """One run. The target's bytes are signed, and less by 128."""
    upper, lower = (_flipped(b, _load(b, row, RUN)) for row in (upper, lower))
    pair = b.bitcast(weights, ir.VectorType(_I8, 8))
    weights = _picked(b, pair, pair, [0, 1] * (RUN // 2))
    halves = []
    for half in (0, 8):  # of each 16 bytes, as the CPU unpacks and packs them
        order = [n + row for n in range(RUN) if n & 8 == half for row in (0, RUN)]
        halves.append(_weighed(b, weights, _picked(b, upper, lower, order)))
    _store(b, _x86(b, _PACK[RUN], upper.type, *halves), target)


@machine_step
def mix_along(b: Any, window: Any, places: Any, weights: Any, target: Any) -> None:
    """Half a window of bytes, each from a pair of places in what `mix_rows` wrote."""
    window, places, weights = (_load(b, address, WINDOW) for address in (window, places, weights))
    words = _weighed(b, weights, _x86(b, _SHUFFLE[WINDOW], window.type, window, places))
    _store(b, _flipped(b, b.trunc(words, ir.VectorType(_I8, WINDOW // 2))), target)


@machine_step
def copy(b: Any, source: Any, target: Any, size: Any) -> None:
    cgutils.raw_memcpy(b, _pointer(b, target), _pointer(b, source), size, 1)


@machine_step
def prefetch(b: Any, address: Any) -> None:
    """Any address will do."""
    values = [_pointer(b, address), _I32(0), _I32(3), _I32(1)]  # data to read, into every cache
    _call(b, "llvm.prefetch.p0", ir.VoidType(), *values)


def _weighed(b: Any, weights: Any, pairs: Any) -> Any:
    words = ir.VectorType(_I16, pairs.type.count // 2)
    total = _x86(b, _WEIGH[pairs.type.count], words, weights, pairs)
    return b.ashr(b.add(total, words(128)), words(8))


def _flipped(b: Any, vector: Any) -> Any:
    return b.xor(vector, vector.type(-128))


def _pointer(b: Any, address: Any) -> Any:
    return b.inttoptr(address, _I8.as_pointer())


def _load(b: Any, address: Any, count: int) -> Any:
    kind = ir.VectorType(_I8, count)
    return b.load(b.inttoptr(address, kind.as_pointer()), align=1, typ=kind)


def _store(b: Any, vector: Any, address: Any) -> None:
    b.store(vector, b.inttoptr(address, vector.type.as_pointer()), align=1)


def _picked(b: Any, first: Any, second: Any, order: list[int]) -> Any:
    return b.shuffle_vector(first, second, ir.VectorType(_I32, len(order))(list(map(_I32, order))))


def _x86(b: Any, name: str, result: Any, *values: Any) -> Any:
    return _call(b, f"llvm.x86.{name}", result, *values)


def _call(b: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return b.call(cgutils.get_or_insert_function(b.module, kind, name), values)
