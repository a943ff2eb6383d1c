"""From a convolution's sums to its stored result: the activation and the quantiser."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from facesieve.kernels.int8.emitter import LANE, Emitter, Number, Value

FACTORS = 3 * LANE  # bytes for a plane


def activated(e: Emitter, total: Value, factors: Sequence[Value], leaky: bool) -> Value:
    scale, bias, slope = factors
    value = e.fma(e.ir.sitofp(total, e.floats), scale, bias)
    if not leaky:  # saturation does a plain rectifier's work
        return value
    return e.ir.select(e.ir.fcmp_ordered("<", value, e.floats(0)), e.ir.fmul(value, slope), value)


def write(
    e: Emitter,
    a: Any,
    plane: Number,
    position: Number,
    values: list[Value],
    leaky: bool,
    real: bool,
    by_channel: bool,
) -> None:
    """Store a vector of cells. Each of the values is a channel, or else a pixel of each lane."""
    places = list(product(range(e.size // LANE), range(4), range(4)))
    if by_channel:
        places = [(lane, channel, pixel) for lane, pixel, channel in places]
    target = a.target + plane * a.target_plane
    if real:
        join = partial(e.shuffle, range(2 * e.isa.lanes))
        order = (vector * e.isa.lanes + lane * 4 + index for lane, vector, index in places)
        e.store(target + position * 4, e.shuffle(order, join(*values[:2]), join(*values[2:])))
    else:
        order = (lane * LANE + vector * 4 + index for lane, vector, index in places)
        e.store(target + position, e.shuffle(order, e.to_bytes(values, a.zero if leaky else None)))
