"""A program, loaded and ready to run."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.backend import Network
from facesieve.engine.backends.native.layout import LINE, Layout
from facesieve.engine.backends.native.program import FILL, Program, Uncovered
from facesieve.engine.frame import Pixels
from facesieve.kernels.int8.calls import ROW
from facesieve.kernels.int8.isa import Isa
from facesieve.kernels.int8.library import Library

MAX_PLANS = 256
# More memory than this is given back after so many runs in a row that needed little of it.
KEPT_BYTES, KEPT_RUNS = 64 << 20, 32


class _Plan(NamedTuple):
    size: int
    calls: NDArray[np.int64]
    outputs: dict[str, NDArray[np.float32]]


class NativeNetwork(Network):
    """Every shape uses the same memory. `otherwise` gives a network for those not covered."""

    any_shape = True

    def __init__(self, program: Program, isa: Isa, otherwise: Callable[[], Network]) -> None:
        self._otherwise = otherwise
        self._program, self._library = program, Library(program.code, isa)
        names = {FILL, *(layer.kernel for layer in program.layers)}
        self._kernels = {name: self._library.address(name) for name in names}
        self._constants = [(_address(x.weights), _address(x.factors)) for x in program.layers]
        self._memory = np.empty(0, np.uint8)
        self._plans: dict[tuple[int, ...], _Plan] = {}
        self._small_runs = 0

    def run(self, pixels: Pixels, recurring: bool = False) -> dict[str, NDArray[np.float32]]:
        pixels = np.ascontiguousarray(pixels, np.uint8)
        if self._small_runs >= KEPT_RUNS:
            self._allocate(0)
        if (plan := self._plans.get(pixels.shape)) is None:
            try:
                plan = self._plans[pixels.shape] = self._plan(pixels.shape)
            except Uncovered:
                return self._otherwise().run(pixels, recurring)
        plan.calls[0, 1] = pixels.ctypes.data
        self._library.run(plan.calls)
        is_small = len(self._memory) > max(KEPT_BYTES, 4 * plan.size)
        self._small_runs = self._small_runs + 1 if is_small else 0
        return plan.outputs

    def _allocate(self, size: int) -> None:
        memory = np.empty(size + LINE, np.uint8)
        self._memory = memory[-memory.ctypes.data % LINE :]
        self._plans.clear()
        self._small_runs = 0

    def _plan(self, shape: tuple[int, ...]) -> _Plan:
        layout = Layout(self._program, shape)
        if layout.size > len(self._memory):
            self._allocate(layout.size + layout.size // 4)
        if len(self._plans) >= MAX_PLANS:
            del self._plans[next(iter(self._plans))]

        base = self._memory.ctypes.data
        calls = [
            (self._kernels[kernel], *arguments, *[0] * (ROW - 1 - len(arguments)))
            for kernel, arguments in layout.calls(base, self._constants)
        ]
        outputs = {}
        for name, index in self._program.outputs.items():
            tensor = layout.tensors[index]
            values = self._memory[tensor.first - base :][: tensor.pictures * tensor.picture]
            sides = () if self._program.layers[index].is_flat else (tensor.height, tensor.width)
            outputs[name] = values.view("f4").reshape(shape[0], *sides, -1)
        return _Plan(layout.size, np.array(calls, np.int64), outputs)


def _address(constant: bytes) -> int:
    return np.frombuffer(constant, np.uint8).ctypes.data
