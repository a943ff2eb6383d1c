"""Where a program's tensors lie for one shape of input, and the calls that make them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from facesieve.engine.backends.native.program import FILL, Layer, Program, Uncovered
from facesieve.kernels.int8.calls import (
    CELL,
    CHAIN_STRIDE,
    MOST_LANES,
    MOST_TAPS,
    OVERRUN,
    Add,
    Convolve,
    Move,
)

LINE = 64  # bytes, in the cache
Call = tuple[str, tuple[int, ...]]


@dataclass
class Tensor:
    """Pictures, one under another on a grid that may be larger than they are."""

    pictures: int
    height: int
    width: int
    rows: int  # of the grid, for each picture
    columns: int
    planes: int
    cell: int = CELL
    start: int = 0  # the address of its memory

    def __post_init__(self) -> None:
        self.row = self.columns * self.cell
        self.picture = self.rows * self.row
        self.margin = _lines(self.row + self.cell)
        length = self.margin + self.pictures * self.picture + 2 * self.margin
        # An odd number of lines, or planes would compete for the same places in the cache.
        self.plane = _lines(length + OVERRUN * self.cell // CELL) | LINE
        self.size = self.planes * self.plane

    @property
    def first(self) -> int:
        return self.start + self.margin


class Layout:
    def __init__(self, program: Program, shape: tuple[int, ...]) -> None:
        self._layers = layers = program.layers
        self._gap = int(any(layer.pad for layer in layers))  # rows share the cell between them
        self.tensors: list[Tensor] = []
        for layer in layers:
            self.tensors.append(self._tensor(layer, shape))
        self._scratch = self._place(set(program.outputs.values()))
        most_planes = max(layer.planes for layer in layers)
        self.size = self._scratch + 8 * (MOST_TAPS * most_planes + CHAIN_STRIDE)

    def calls(self, memory: int, constants: list[tuple[int, int]]) -> Iterator[Call]:
        """`constants` has the addresses of each layer's weights and factors.

        The first argument of the first call is left for the address of the pixels.
        """
        for tensor in self.tensors:
            tensor.start += memory
        scratch = memory + self._scratch
        for layer, target, addresses in zip(self._layers, self.tensors, constants, strict=True):
            sources = [self.tensors[index] for index in layer.sources]
            for arguments in _arguments(layer, sources, target, *addresses, scratch):
                yield layer.kernel, arguments
            if layer.bordered:
                yield FILL, _move(target, target, layer.zero)

    def _tensor(self, layer: Layer, shape: tuple[int, ...]) -> Tensor:
        if layer.kind == "pixels":
            pictures, height, width, channels = shape
            step = layer.stride
            if channels != 3 or 0 in shape or height % step or width % step:
                raise Uncovered("an input of this shape")
            if step > 1 and width < step * MOST_LANES:
                raise Uncovered("a narrow input")
            return self._fresh(pictures, height // step, width // step, step**2)
        source, *others = (self.tensors[index] for index in layer.sources)
        sides = (source.height, source.width)
        if any((other.height, other.width) != sides for other in others):
            raise Uncovered("a sum of maps of different sizes")
        if layer.kind == "output":
            return Tensor(source.pictures, *sides, *sides, 1, 4 * layer.channels)
        if layer.kind == "flat":
            if sides != (layer.window, layer.window):
                raise Uncovered("a window that is not the whole map")
            return Tensor(source.pictures, 1, 1, 1, 1, layer.planes)
        if layer.kind == "double":
            return self._fresh(source.pictures, 2 * sides[0], 2 * sides[1], layer.planes)
        height, width = (_shrunk(side, layer) for side in sides)
        if layer.kind == "convolution" and layer.stride > 1:
            height, width = sides  # its source is phases
        if min(height, width) < 1:
            raise Uncovered("an empty map")
        if layer.kind == "phases" and layer.round_up and sides != (2 * height, 2 * width):
            raise Uncovered("a mean that hangs over the edge")
        if layer.kind in ("pool", "phases"):
            phases = 4 if layer.kind == "phases" else 1
            return self._fresh(source.pictures, height, width, phases * layer.planes)
        cell = CELL if layer.scale else 4 * CELL
        return replace(source, height=height, width=width, planes=layer.planes, cell=cell)

    def _fresh(self, pictures: int, height: int, width: int, planes: int) -> Tensor:
        return Tensor(pictures, height, width, height + self._gap, width + self._gap, planes)

    def _place(self, kept: set[int]) -> int:
        """Put each tensor at the lowest free place, to keep the memory small and so in cache."""
        last_use = {source: n for n, layer in enumerate(self._layers) for source in layer.sources}
        live: list[tuple[int, int, int]] = []
        for index, tensor in enumerate(self.tensors):
            for start, end, _ in live:
                if tensor.start + tensor.size > start:
                    tensor.start = end
            live = [span for span in live if span[2] > index]
            until = len(self.tensors) if index in kept else last_use[index]
            live = sorted([*live, (tensor.start, tensor.start + tensor.size, until)])
        return max(tensor.start + tensor.size for tensor in self.tensors)


def _arguments(
    layer: Layer, sources: list[Tensor], target: Tensor, weights: int, factors: int, scratch: int
) -> Iterator[tuple[int, ...]]:
    if layer.kind == "pixels":
        row = 3 * target.width * layer.stride
        picture = row * target.height * layer.stride
        yield _move(target, target)._replace(source_row=row, source_picture=picture, planes=1)
        return
    source = sources[0]
    if layer.kind == "add":
        yield Add(source.start, sources[1].start, target.start, target.size, factors)
    elif layer.kind == "convolution":
        rows = (target.pictures - 1) * target.rows + target.height
        planes = source.planes // layer.stride**2
        ends = (source.first, source.plane, planes, target.first, target.plane, target.planes)
        call = Convolve(*ends, rows * source.row, weights, factors, layer.zero, scratch)
        yield (*call, *_taps(layer, source))
    elif layer.kind == "phases":
        move = _move(source, target, layer.zero)
        for y, x in product(range(2), repeat=2):
            yield move._replace(
                source=move.source + y * source.row + x * CELL,
                source_height=source.height - y,
                source_width=source.width - x,
                target=move.target + (2 * y + x) * source.planes * target.plane,
            )
    elif layer.kind == "output":
        yield _move(source, target)._replace(target_plane=target.cell)
    else:
        yield _move(source, target)


def _taps(layer: Layer, source: Tensor) -> Iterator[int]:
    """With a stride of two, the source's even and odd rows and columns are in planes apart."""
    steps = [divmod(index - layer.pad, layer.stride) for index in range(layer.window)]
    phase = source.planes // layer.stride**2 * source.plane
    for (y, odd_y), (x, odd_x) in product(steps, repeat=2):
        yield (2 * odd_y + odd_x) * phase + y * source.row + x * CELL


def _move(source: Tensor, target: Tensor, outside: int = 0) -> Move:
    ends = ((t.first, t.plane, t.picture, t.row, t.height, t.width) for t in (source, target))
    return Move(*next(ends), *next(ends), source.planes, source.pictures, outside)


def _shrunk(side: int, layer: Layer) -> int:
    return (side + 2 * layer.pad - layer.window + layer.round_up) // layer.stride + 1


def _lines(size: int) -> int:
    return size + -size % LINE
