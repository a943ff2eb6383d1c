"""The layers that have no weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import product
from typing import Any

from llvmlite import ir

from facesieve.kernels.int8.calls import CELL, Add, Move
from facesieve.kernels.int8.emitter import F32, I8, I32, LANE, Emitter, Number, Value


def read_pixels(e: Emitter) -> None:
    """RGB to cells. The source is the caller's, so nothing past its end is read."""
    a, lanes = e.arguments(Move), e.isa.lanes
    with _rows(e, a) as (source, target, y):
        whole = a.width // lanes * lanes
        with e.loop(whole, lanes) as x:
            e.store(target + x * CELL, _pixels(e, source + y * a.source_row + x * 3))
        with e.loop(a.width, 1, whole) as x:
            pixel = e.load(source + y * a.source_row + x * 3, ir.VectorType(I8, 3))
            e.store(target + x * CELL, e.shuffle((0, 1, 2, 2), pixel))


def split_pixels(e: Emitter) -> None:
    """RGB to four planes, for even and odd rows and columns. Each is at least a vector wide."""
    a, lanes = e.arguments(Move), e.isa.lanes
    with _rows(e, a) as (source, target, y), e.loop(a.width, lanes) as x:
        x = Number(e.ir, e.ir.select(x + lanes < a.width, x.value, (a.width - lanes).value))
        for odd_y in range(2):
            start = source + (y * 2 + odd_y) * a.source_row + x * 6
            pair = _pixels(e, start), _pixels(e, start + 3 * lanes)
            for odd_x in range(2):
                cells = e.shuffle(range(odd_x, 2 * lanes, 2), *pair)
                e.store(target + a.target_plane * (2 * odd_y + odd_x) + x * CELL, cells)


def _pixels(e: Emitter, address: Number) -> Value:
    """Two steps, since x86 moves single bytes only within a lane."""
    packed = e.load(address, ir.VectorType(I32, 3 * e.isa.lanes // 4))
    spread = e.shuffle((3 * (n // 4) + min(n % 4, 2) for n in range(e.isa.lanes)), packed)
    places = product(range(0, e.size, LANE), range(4), range(CELL))
    order = (lane + 3 * pixel + min(channel, 2) for lane, pixel, channel in places)
    return e.ir.bitcast(e.shuffle(order, e.ir.bitcast(spread, e.bytes)), e.cells)


def write_floats(e: Emitter) -> None:
    """Planes of floats to NHWC, where `target_plane` is the size of a pixel."""
    a = e.arguments(Move)
    with e.loop(a.pictures) as picture, e.loop(a.height) as y, e.loop(a.width) as x:
        source = a.source + picture * a.source_picture + y * a.source_row + x * LANE
        target = a.target + picture * a.target_picture + y * a.target_row + x * a.target_plane
        with e.loop(a.planes) as plane:  # the next pixel overwrites any spare channels
            cell = e.load(source + plane * a.source_plane, ir.VectorType(F32, CELL))
            e.store(target + plane * LANE, cell)


def halve(e: Emitter, window: int) -> None:
    """The maximum of a square window, at every second cell. A window of one only samples."""
    a, lanes = e.arguments(Move), e.isa.lanes
    outside = e.ir.bitcast(e.spread(a.outside, e.bytes), e.cells)

    def larger(first: Value, second: Value) -> Value:
        pair = (e.ir.bitcast(value, e.bytes) for value in (first, second))
        return e.ir.bitcast(e.intrinsic(f"umax.v{e.size}i8", e.bytes, *pair), e.cells)

    def column(source: Number, y: Number, x: Number) -> Value:
        """The maxima down the window, for a vector of neighbours."""
        cells = [
            e.load(source + (y + dy) * a.source_row + x * CELL, e.cells) for dy in range(window)
        ]
        cells = [e.ir.select(y + dy < a.source_height, c, outside) for dy, c in enumerate(cells)]
        left = e.spread(a.source_width - x, e.cells)
        inside = e.ir.icmp_signed("<", e.cells(list(map(I32, range(lanes)))), left)
        return e.ir.select(inside, reduce(larger, cells), outside)

    with _rows(e, a) as (source, target, y), e.loop(a.width, lanes) as x:
        picks = []
        for dx in range(window):
            pair = (column(source, y * 2, x * 2 + (dx - dx % 2 + n)) for n in (0, lanes))
            picks.append(e.shuffle(range(dx % 2, 2 * lanes, 2), *pair))
        e.store(target + x * CELL, reduce(larger, picks))


def double(e: Emitter) -> None:
    """Each cell four times."""
    a, lanes = e.arguments(Move), e.isa.lanes
    with _rows(e, a) as (source, target, y), e.loop(a.width, lanes) as x:
        cells = e.load(source + y // 2 * a.source_row + x * (CELL // 2), e.cells)
        e.store(target + x * CELL, e.shuffle((index // 2 for index in range(lanes)), cells))


def flatten(e: Emitter) -> None:
    """Each cell of the source's map to a plane of its own, which holds a cell for each picture."""
    a = e.arguments(Move)
    with e.loop(a.planes) as plane, e.loop(a.source_height) as y, e.loop(a.source_width) as x:
        source = a.source + plane * a.source_plane + y * a.source_row + x * CELL
        target = a.target + ((plane * a.source_height + y) * a.source_width + x) * a.target_plane
        with e.loop(a.pictures) as picture:
            cell = e.load(source + picture * a.source_picture, ir.VectorType(I8, CELL))
            e.store(target + picture * CELL, cell)


def fill_border(e: Emitter) -> None:
    """Write `outside` above, below and between the target's rows, which are one cell apart."""
    a = e.arguments(Move)
    value = e.spread(a.outside, ir.VectorType(I8, CELL))
    with e.loop(a.planes) as plane, e.loop(a.pictures + 1) as picture:
        start = a.target + plane * a.target_plane + picture * a.target_picture
        with e.loop(a.target_row + CELL, CELL) as back:
            e.store(start - back - CELL, value)
        with e.ir.if_then(picture < a.pictures), e.loop(a.height) as y:
            e.store(start + y * a.target_row + a.width * CELL, value)


def add(e: Emitter) -> None:
    """Two tensors on the same grid."""
    a = e.arguments(Add)
    *scales, bias = (e.broadcast(a.factors + 4 * index, e.floats) for index in range(3))
    with e.loop(a.length, e.size) as position:
        values = [bias] * 4
        for start, scale in zip((a.first, a.second), scales, strict=True):
            pick = partial(_quarter, e, e.load(start + position, e.bytes))
            values = [e.fma(pick(index), scale, value) for index, value in enumerate(values)]
        e.store(a.target + position, e.to_bytes(values))


def _quarter(e: Emitter, cells: Value, index: int) -> Value:
    """One cell of each lane, as floats."""
    places = product(range(0, e.size, LANE), range(CELL), range(4))
    order = (e.size if byte else lane + index * CELL + channel for lane, channel, byte in places)
    return e.ir.sitofp(e.ir.bitcast(e.shuffle(order, cells, e.bytes(0)), e.cells), e.floats)


@contextmanager
def _rows(e: Emitter, a: Any) -> Iterator[tuple[Number, Number, Number]]:
    """For each row of the target: the source's picture, the row's address, and its number."""
    with e.loop(a.planes) as plane, e.loop(a.pictures) as picture, e.loop(a.height) as y:
        source = a.source + plane * a.source_plane + picture * a.source_picture
        target = a.target + plane * a.target_plane + picture * a.target_picture
        yield source, target + y * a.target_row, y
