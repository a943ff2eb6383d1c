"""Convolutions in which each channel reads only itself."""

from collections.abc import Callable
from functools import cache
from itertools import product

from facesieve.kernels.int8.calls import CELL, TAP_PAIRS, Convolve
from facesieve.kernels.int8.emitter import LANE, Emitter, Number, Value
from facesieve.kernels.int8.requantise import FACTORS, activated, write


def depthwise(e: Emitter, adjacent: bool, leaky: bool, real: bool) -> None:
    """3x3. With `adjacent`, a row's taps are neighbouring cells, so pixels share their operands.

    With VNNI three rows are interleaved, so that one dot product covers a column of the kernel, and
    weights are cells by plane, column and channel. Without it, taps are multiplied two at a time in
    16 bits, and weights are pairs of words by plane, `TAP_PAIRS` and channel.
    """
    a, distances = e.arguments(Convolve), e.take(9)
    count = 3 if e.isa.vnni else len(TAP_PAIRS)
    with e.loop(a.target_planes) as plane:
        at = a.weights + plane * (count * LANE)
        weights = [e.broadcast(at + index * LANE, e.cells, CELL) for index in range(count)]
        at = a.factors + plane * FACTORS
        factors = [e.broadcast(at + kind * LANE, e.floats, CELL) for kind in range(3)]
        with e.loop(a.length, e.size) as position:
            source = a.source + plane * a.source_plane + position
            taps = [source + distance for distance in distances]
            operand = (_columns if e.isa.vnni else _pairs)(e, taps, adjacent)
            values = []
            for pixel in range(4):
                total = e.cells(0)
                for index, weight in enumerate(weights):
                    if e.isa.vnni:
                        total = e.dot(total, operand(index, pixel), weight)
                    else:
                        total = e.ir.add(total, e.word_dot(operand(index, pixel), weight))
                values.append(activated(e, total, factors, leaky))
            write(e, a, plane, position, values, leaky, real, by_channel=False)


def _pairs(e: Emitter, taps: list[Number], adjacent: bool) -> Callable[[int, int], Value]:
    """For one of `TAP_PAIRS` and one of each lane's four pixels: every channel's two words."""

    @cache
    def widened(first: int, second: int, pixel: int) -> Value:
        return _zipped(e, zipped_bytes(first, second, pixel // 2), e.bytes(0), pixel % 2)

    @cache
    def zipped_bytes(first: int, second: int, half: int) -> Value:
        return _zipped(e, e.load(taps[first], e.bytes), e.load(taps[second], e.bytes), half)

    @cache
    def neighbours(tap: int, pixel: int) -> Value:
        """A pixel and the next, which one shuffle picks from the same lane."""
        places = product(range(0, e.size, LANE), range(CELL), range(2), range(2))
        order = (e.size if high else lane + (pixel + n) * CELL + c for lane, c, n, high in places)
        return e.shuffle(order, e.load(taps[tap], e.bytes), e.bytes(0))

    def operand(index: int, pixel: int) -> Value:
        first, second = TAP_PAIRS[index]
        if not adjacent:
            return widened(first, second, pixel)
        column = first % 3 + pixel
        if second == first + 1:
            return neighbours(6, column) if column < 3 else neighbours(8, column - 2)
        return widened(0, 3, column) if column < 4 else widened(2, 5, column - 2)

    return operand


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
