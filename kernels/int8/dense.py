"""Convolutions in which every channel reads every other."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from facesieve.kernels.int8.calls import CELL, CHAIN_STRIDE, Convolve
from facesieve.kernels.int8.emitter import LANE, Emitter, Number, Value
from facesieve.kernels.int8.requantise import FACTORS, activated, write


def dense(e: Emitter, taps: int, group: int, leaky: bool, real: bool) -> None:
    """With VNNI. Makes `group` planes at a time.

    Weights are cells, by group, source plane, tap and channel. With `leaky`, negative values take
    their slope. With `real`, a channel is a float32.
    """
    a, distances = e.arguments(Convolve), e.take(taps)
    channels = group * CELL
    vectors = (24 if e.isa.lanes == 16 else 12) // channels  # leaves registers for the operands
    with (
        e.loop(a.length, vectors * e.size) as position,
        e.loop(a.target_planes, group) as first,
    ):
        totals = [[e.variable(e.cells(0)) for _ in range(channels)] for _ in range(vectors)]
        with e.loop(a.source_planes) as plane:
            source = a.source + plane * a.source_plane + position
            weights = a.weights + (first * a.source_planes + plane * group) * (taps * LANE)
            for tap, distance in enumerate(distances):
                _accumulate(e, totals, source + distance, weights + tap * channels * CELL, e.dot)
        _write_dense(e, a, first, position, totals, leaky, real)


def chained(e: Emitter, taps: int, group: int, leaky: bool, real: bool) -> None:
    """`dense` without VNNI, where widening a product costs as much as making it.

    So products are added in 16 bits, along chains of steps whose weights prove that the sum fits.
    A step is one tap of one source plane. For each group, the weights hold each channel's first
    total, and then for each chain: where it ends, each channel's first 16-bit sums, and its steps.
    """
    a, distances = e.arguments(Convolve), e.take(taps)
    channels = group * CELL
    vectors, row = (24 if e.isa.lanes == 16 else 8) // channels, channels * CELL
    offsets, end = _step_offsets(e, a, distances)

    def add_pairs(sums: Value, cells: Value, weight: Value) -> Value:
        return e.ir.add(sums, e.pair_sums(cells, weight))

    def variables(at: Number, kind: Any, period: int) -> list[list[Value]]:
        firsts = [e.broadcast(at + n * CELL, kind, period) for n in range(channels)]
        return [[e.variable(value) for value in firsts] for _ in range(vectors)]

    with e.loop(a.length, vectors * e.size) as position:
        weights = e.cursor(a.weights)
        with e.loop(a.target_planes, group) as first:
            totals, step = variables(weights.take(row), e.cells, 1), e.cursor(offsets)
            with e.until(step, end):
                chain_end = offsets + e.number_at(weights.take(8))
                sums = variables(weights.take(row), e.words, 2)
                with e.until(step, chain_end):
                    for _ in range(CHAIN_STRIDE):
                        source = e.number_at(step.take(8)) + position
                        _accumulate(e, sums, source, weights.take(row), add_pairs)
                for total, narrow in zip(chain(*totals), chain(*sums), strict=True):
                    wide = e.word_dot(e.ir.load(narrow), e.words(1))
                    e.ir.store(e.ir.add(e.ir.load(total), wide), total)
            _write_dense(e, a, first, position, totals, leaky, real)


def _step_offsets(e: Emitter, a: Any, distances: list[Number]) -> tuple[Number, Number]:
    """The start and end of a table of each step's source. Spare steps have no weight."""
    steps = (a.source_planes * len(distances) + (CHAIN_STRIDE - 1)) // CHAIN_STRIDE * CHAIN_STRIDE
    table = a.scratch  # on the stack, Windows would need a call to its own runtime
    with e.loop(steps) as step:
        e.store(table + step * 8, a.source.value)
    with e.loop(a.source_planes) as plane:
        for tap, distance in enumerate(distances):
            source = a.source + plane * a.source_plane + distance
            e.store(table + (plane * len(distances) + tap) * 8, source.value)
    return table, table + steps * 8


def _accumulate(
    e: Emitter,
    totals: list[list[Value]],
    source: Number,
    weights: Number,
    add: Callable[..., Value],
) -> None:
    """One step, into a variable for each vector and channel."""
    cells = [e.load(source + v * e.size, e.cells) for v in range(len(totals))]
    for channel in range(len(totals[0])):
        weight = e.broadcast(weights + channel * CELL, e.cells)
        for row, value in zip(totals, cells, strict=True):
            e.ir.store(add(e.ir.load(row[channel]), value, weight), row[channel])


def _write_dense(
    e: Emitter,
    a: Any,
    first: Number,
    position: Number,
    totals: list[list[Value]],
    leaky: bool,
    real: bool,
) -> None:
    for index in range(len(totals[0]) // CELL):
        at = a.factors + (first + index) * FACTORS
        factors = [
            [e.broadcast(at + kind * LANE + channel * 4, e.floats) for kind in range(3)]
            for channel in range(CELL)
        ]
        for v, row in enumerate(totals):
            sums = [e.ir.load(total) for total in row[index * CELL : (index + 1) * CELL]]
            values = [activated(e, *pair, leaky) for pair in zip(sums, factors, strict=True)]
            place = (first + index, position + v * e.size)
            write(e, a, *place, values, leaky, real, by_channel=True)
