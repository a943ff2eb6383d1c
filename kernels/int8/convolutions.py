"""Convolutions, each with its activation and its quantiser."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

from facesieve.kernels.int8.calls import CELL, Convolve
from facesieve.kernels.int8.emitter import LANE, Emitter, Number, Value

FACTORS = 3 * LANE  # bytes for a plane


def dense(e: Emitter, taps: int, group: int, leaky: bool, real: bool) -> None:
    """Makes `group` planes at a time. Weights are cells, by group, source plane, tap and channel.

    With `leaky`, negative values take their slope. With `real`, a channel is a float32.
    """
    a, distances = e.arguments(Convolve), e.take(taps)
    channels = group * CELL
    # As many sums as leave registers for the operands.
    vectors = (24 if e.isa.lanes == 16 else 12 if e.isa.vnni else 8) // channels
    with (
        e.loop(a.length, vectors * e.size) as position,
        e.loop(a.target_planes, group) as first,
    ):
        totals = [[e.variable(e.cells(0)) for _ in range(channels)] for _ in range(vectors)]
        with e.loop(a.source_planes) as plane:
            source = a.source + plane * a.source_plane + position
            weights = a.weights + (first * a.source_planes + plane * group) * (taps * LANE)
            for tap, distance in enumerate(distances):
                cells = [e.load(source + distance + v * e.size, e.cells) for v in range(vectors)]
                for channel in range(channels):
                    weight = e.broadcast(weights + (tap * channels + channel) * CELL, e.cells)
                    for row, value in zip(totals, cells, strict=True):
                        e.ir.store(e.dot(e.ir.load(row[channel]), value, weight), row[channel])

        for index in range(group):
            at = a.factors + (first + index) * FACTORS
            factors = [
                [e.broadcast(at + kind * LANE + channel * 4, e.floats) for kind in range(3)]
                for channel in range(CELL)
            ]
            for v, row in enumerate(totals):
                sums = [e.ir.load(total) for total in row[index * CELL : (index + 1) * CELL]]
                values = [_activated(e, *pair, leaky) for pair in zip(sums, factors, strict=True)]
                place = (first + index, position + v * e.size)
                _write(e, a, *place, values, leaky, real, by_channel=True)


def depthwise(e: Emitter, adjacent: bool, leaky: bool, real: bool) -> None:
    """3x3. Three rows are interleaved, so that one dot product covers a column of the kernel.

    Weights are cells of a column's three values, by plane, half, column and channel. The halves
    add up to the weight, and are small enough for `dot` without VNNI. With `adjacent`, a row's taps
    are neighbouring cells, so neighbouring pixels share their columns.
    """
    a, distances = e.arguments(Convolve), e.take(9)
    with e.loop(a.target_planes) as plane:
        at = a.weights + plane * (6 * LANE)
        halves = [
            [e.broadcast(at + (3 * half + x) * LANE, e.bytes, LANE) for x in range(3)]
            for half in range(2)
        ]
        if e.isa.vnni:
            halves = [[e.ir.add(*pair) for pair in zip(*halves, strict=True)]]
        at = a.factors + plane * FACTORS
        factors = [e.broadcast(at + kind * LANE, e.floats, CELL) for kind in range(3)]
        with e.loop(a.length, e.size) as position:
            source = a.source + plane * a.source_plane + position
            column = _columns(e, [source + distance for distance in distances], adjacent)
            values = []
            for pixel in range(4):
                total = e.cells(0)
                for weights, x in product(halves, range(3)):
                    total = e.dot(total, column(x, pixel), weights[x])
                values.append(_activated(e, total, factors, leaky))
            _write(e, a, plane, position, values, leaky, real, by_channel=False)


def _columns(e: Emitter, taps: list[Number], adjacent: bool) -> Callable[[int, int], Value]:
    """For a kernel's column and one of each lane's four pixels: every channel's three rows."""

    @cache
    def interleaved(x: int, pixel: int) -> Value:
        top, middle, bottom = (e.load(tap, e.bytes) for tap in taps[x::3])
        upper, lower = (
            e.ir.bitcast(_zipped(e, *rows, pixel // 2), e.words)
            for rows in ((top, middle), (bottom, e.bytes(0)))
        )
        return _zipped(e, upper, lower, pixel % 2)

    def shared(x: int, pixel: int) -> Value:
        return interleaved(0, x + pixel) if x + pixel < 4 else interleaved(2, x + pixel - 2)

    return shared if adjacent else interleaved


def _zipped(e: Emitter, first: Value, second: Value, half: int) -> Value:
    """One half of each lane of two vectors, element by element."""
    count = first.type.count
    span = count * LANE // e.size
    order = (
        lane + half * span // 2 + index // 2 + index % 2 * count
        for lane, index in product(range(0, count, span), range(span))
    )
    return e.shuffle(order, first, second)


def _activated(e: Emitter, total: Value, factors: Sequence[Value], leaky: bool) -> Value:
    scale, bias, slope = factors
    value = e.fma(e.ir.sitofp(total, e.floats), scale, bias)
    if not leaky:  # saturation does a plain rectifier's work
        return value
    return e.ir.select(e.ir.fcmp_ordered("<", value, e.floats(0)), e.ir.fmul(value, slope), value)


def _write(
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
