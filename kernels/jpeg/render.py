"""Turning each block's first coefficients into one pixel, two by two, or four by four."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel, machine_step
from facesieve.kernels.jpeg.memory import address, load_short
from facesieve.kernels.jpeg.states import ACROSS, COLUMNS, COMPONENT, DOWN, LEFT, SIDE, TOP

WAVES = 16  # a component has room for this many coefficients, each with as many pixels
_I8, _I16, _I32, _F32 = *map(ir.IntType, (8, 16, 32)), ir.FloatType()


@kernel
def render(
    outputs: NDArray[np.uint8],
    by_lane: NDArray[np.int64],
    interval: int,
    blocks: NDArray[np.int64],
    waves: NDArray[np.float32],
    columns: int,
    rows: int,
    planes: NDArray[np.uint8],
) -> bool:
    """Fill a plane for each component with `columns` by `rows` MCUs, from what `lanes.read` wrote.

    `waves` says what each coefficient of each component adds to each pixel.
    """
    if not _fits(outputs, by_lane, blocks, waves, columns, rows, planes):
        return False
    levels, width = np.zeros(len(planes), np.int64), planes.shape[2]
    column = row = until_restart = 0
    for lane in range(len(outputs)):
        at = address(outputs[lane])
        for _ in range(by_lane[lane] // _mcu_bytes(blocks)):
            if not until_restart:
                levels[:], until_restart = 0, interval
            for index in range(len(blocks)):
                component, side = blocks[index, COMPONENT], blocks[index, SIDE]
                levels[component] = level = levels[component] + load_short(at)
                x = column * blocks[index, ACROSS] + blocks[index, LEFT]
                y = row * blocks[index, DOWN] + blocks[index, TOP]
                corner = address(planes) + (component * planes.shape[1] + y) * width + x
                own = address(waves) + component * 4 * WAVES * WAVES
                if side == 2:
                    _two(at, level, own, corner, width)
                elif side == 4:
                    _four(at, level, own, corner, width)
                else:
                    _one(at, level, own, corner, width)
                at += 2 * side * side
            column, row = (0, row + 1) if column + 1 == columns else (column + 1, row)
            until_restart -= 1
    return True


@kernel
def _mcu_bytes(blocks: NDArray[np.int64]) -> int:
    size = 0
    for block in blocks:
        size += 2 * block[SIDE] ** 2
    return size


@kernel
def _fits(
    outputs: NDArray[np.uint8],
    by_lane: NDArray[np.int64],
    blocks: NDArray[np.int64],
    waves: NDArray[np.float32],
    columns: int,
    rows: int,
    planes: NDArray[np.uint8],
) -> bool:
    """Whether `render` stays within its arrays, and fills the picture."""
    if not (0 < columns <= 1 << 16 and 0 < rows <= 1 << 16 and len(outputs) == len(by_lane)):
        return False
    if waves.shape != (len(planes), WAVES, WAVES) or not len(blocks) or blocks.shape[1] != COLUMNS:
        return False
    for block in blocks:
        side, across, down = block[SIDE], block[ACROSS], block[DOWN]
        if not (
            0 <= block[COMPONENT] < len(planes)
            and side in (1, 2, 4)
            and 0 <= block[LEFT] <= across - side
            and 0 <= block[TOP] <= down - side
            and across <= planes.shape[2] // columns
            and down <= planes.shape[1] // rows
        ):
            return False
    mcus = 0
    for size in by_lane:
        if not 0 <= size <= outputs.shape[1]:
            return False
        mcus += size // _mcu_bytes(blocks)
    return mcus == columns * rows


def _block_step(side: int) -> Callable[..., int]:
    """One block, with a pixel in each element of a vector. `level` is its first coefficient."""
    count = side * side
    floats = ir.VectorType(_F32, count)

    def emit(b: Any, at: Any, level: Any, waves: Any, corner: Any, width: Any) -> None:
        def pointer(start: Any, offset: Any, kind: ir.Type) -> Any:
            return b.inttoptr(b.add(start, offset), kind.as_pointer())

        def load(start: Any, offset: int, kind: ir.Type) -> Any:
            return b.load(pointer(start, start.type(offset), kind), align=1, typ=kind)

        def picked(vector: Any, order: list[int]) -> Any:
            mask = ir.VectorType(_I32, len(order))([_I32(index) for index in order])
            return b.shuffle_vector(vector, vector, mask)

        amounts = b.sitofp(load(at, 0, ir.VectorType(_I16, count)), floats)
        mean = b.insert_element(amounts, b.sitofp(level, _F32), _I32(0))
        total = floats([128.5] * count)
        for n in range(count):
            amount = picked(amounts if n else mean, [n] * count)
            total = b.fadd(total, b.fmul(amount, load(waves, 4 * WAVES * n, floats)))
        for comparison, limit in ((">", floats([0.0] * count)), ("<", floats([255.0] * count))):
            total = b.select(b.fcmp_ordered(comparison, total, limit), total, limit)
        pixels = b.trunc(b.fptosi(total, ir.VectorType(_I32, count)), ir.VectorType(_I8, count))
        for y in range(side):
            row = picked(pixels, list(range(y * side, (y + 1) * side)))
            b.store(row, pointer(corner, b.mul(width, width.type(y)), row.type), align=1)

    return machine_step(emit)


_one, _two, _four = map(_block_step, (1, 2, 4))
