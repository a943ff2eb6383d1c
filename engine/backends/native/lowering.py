"""From an ONNX graph with quantisers to a program."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto

from facesieve.engine.backends.native import packing
from facesieve.engine.backends.native.program import Layer, Program, Uncovered
from facesieve.export.graphs.graph import Array, Graph, attributes
from facesieve.export.graphs.quantize import DENSE_WEIGHT_LIMIT
from facesieve.kernels.int8.calls import CELL
from facesieve.kernels.int8.isa import Isa

_ACTIVATIONS = ("Relu", "PRelu")
# Each is a window, a stride and a padding.
_DENSE = {(1, 1, 0), (2, 1, 0), (3, 1, 0), (3, 1, 1), (2, 2, 0), (3, 2, 1)}
_WHOLE_MAP = {(7, 1, 0)}  # an embedder's last layer
_DEPTHWISE = {(3, 1, 1), (3, 2, 1)}
_POOLS = {(2, 2, 0), (3, 2, 0)}


def lower(path: Path, isa: Isa) -> Program:
    try:
        graph = Graph.from_model(onnx.load(path))
        lowering = _Lowering(graph, isa)
        outputs = {name: lowering.output(tensor) for name, tensor in graph.outputs.items()}
    except (DecodeError, LookupError, ValueError, RecursionError) as error:
        raise Uncovered(f"a form that we do not write ({error})") from error
    layers = lowering.layers
    # A convolution that shrinks its picture leaves it on the same grid, with no clean border.
    shrinks = any(x.kind == "convolution" and x.window > x.stride and not x.pad for x in layers)
    _require(not shrinks or not any(x.pad or x.kind == "add" for x in layers), "mixed padding")
    return Program(layers, outputs)


class _Lowering:
    def __init__(self, graph: Graph, isa: Isa) -> None:
        self.graph, self.isa = graph, isa
        self.layers = [Layer(kind="pixels", kernel="read_pixels", channels=3, planes=1, scale=1)]
        self._made: dict[str, int] = {}

    def output(self, tensor: str) -> int:
        node = self._producer(tensor)
        source = self._computed(node.input[0], 0.0, 0)
        is_flat = any(self.layers[x].kind == "flat" for x in self.layers[source].sources)
        is_map = attributes(node).get("perm") == [0, 2, 3, 1]
        _require(node.op_type == "Flatten" if is_flat else is_map, "an output of this shape")
        return self._moved(source, kind="output", kernel="write_floats", is_flat=is_flat)

    def _bytes(self, tensor: str) -> int:
        """The layer that holds this tensor, quantised."""
        if tensor not in self._made:
            self._made[tensor] = self._make(tensor)
        return self._made[tensor]

    def _make(self, tensor: str) -> int:
        node = self._producer(tensor)
        settings = attributes(node)
        if node.op_type == "Transpose":
            cast = self._producer(node.input[0])
            _require(cast.input[0] == self.graph.input, "a transposition")
            _require(settings["perm"] == [0, 3, 1, 2] and self._steps(cast) == (1, 0), "its input")
            return 0
        if node.op_type == "DequantizeLinear":
            quantiser = self._producer(node.input[0])
            _require(quantiser.op_type == "QuantizeLinear", "integers of its own")
            if self._producer(quantiser.input[0]).op_type == "Mul":
                return self._centred_pixels(self._producer(quantiser.input[0]))
            index = self._bytes(quantiser.input[0])
            steps = (self.layers[index].scale, self.layers[index].zero)
            _require(self._steps(node) == self._steps(quantiser) == steps, "a change of scale")
            return index
        if node.op_type == "MaxPool":
            window, stride, _ = _geometry(node, settings["kernel_shape"], _POOLS)
            shape = {"window": window, "stride": stride, "round_up": settings.get("ceil_mode") == 1}
            source = self._bytes(node.input[0])
            return self._moved(source, kind="pool", kernel=f"halve.{window}", **shape)
        if node.op_type == "Resize":
            how = [settings.get(key) for key in ("coordinate_transformation_mode", "nearest_mode")]
            scales = self._constant(node.input[2]).tolist()
            nearest = settings.get("mode") == b"nearest" and how == [b"asymmetric", b"floor"]
            _require(nearest and scales == [1, 1, 2, 2], "a resizing")
            return self._moved(self._bytes(node.input[0]), kind="double", kernel="double")
        quantisers = [x for x in self.graph.consumers(tensor) if x.op_type == "QuantizeLinear"]
        _require(quantisers, "floating point")
        return self._computed(tensor, *self._steps(quantisers[0]))

    def _centred_pixels(self, product: NodeProto) -> int:
        """Pixels less a mean and times a factor are bytes already, to within half a step."""
        difference = self._producer(product.input[0])
        _require(difference.op_type == "Sub" and self._bytes(difference.input[0]) == 0, "Mul")
        mean, factor = (self._constant(node.input[1]).item() for node in (difference, product))
        alone = all(self.graph.use_count(node.input[0]) == 1 for node in (difference, product))
        _require(alone and 0 <= mean <= 255 and factor > 0, "this scaling of its input")
        self.layers[0].scale, self.layers[0].zero = factor, round(mean)
        return 0

    def _computed(self, tensor: str, scale: float, zero: int) -> int:
        """The layer for an operation and its activation, giving steps of this size."""
        node, slope = self._producer(tensor), None
        if node.op_type in _ACTIVATIONS:
            if node.op_type == "PRelu":
                slope = self._constant(node.input[1])
                _require(slope.shape[-2:] == (1, 1), "slopes that are not a channel's")
            elif zero or not scale:  # otherwise saturation rectifies
                slope = np.zeros(1)
            node = self._producer(node.input[0])
        if node.op_type == "Add" and scale and slope is None:
            return self._sum([self._bytes(name) for name in node.input], scale, zero)
        _require(node.op_type in ("Conv", "AveragePool"), node.op_type)
        return self._convolution(node, slope, scale, zero)

    def _weights(self, node: NodeProto, channels: int) -> tuple[Array, Array, Array]:
        """The integers, each channel's step and its bias. A mean is a convolution too."""
        if node.op_type == "AveragePool":
            _geometry(node, attributes(node)["kernel_shape"], {(2, 2, 0)})
            weight = np.eye(channels, dtype=np.int8)[..., None, None] * np.ones((2, 2), np.int8)
            return weight, np.full(channels, 0.25), np.zeros(channels)
        weight, steps, middle = map(self._constant, self._producer(node.input[1]).input)
        _require(weight.dtype == np.int8 and not middle.any(), "weights that are not INT8")
        return weight, steps, self._constant(node.input[2])

    def _convolution(self, node: NodeProto, slope: Array | None, scale: float, zero: int) -> int:
        source = self._bytes(node.input[0])
        groups, read = attributes(node).get("group", 1), self.layers[source]
        channels = read.channels
        weight, steps, bias = self._weights(node, channels)
        _require(weight.shape[1] * groups == channels, "weights that do not fit")
        _require(groups == 1 or groups == channels == len(weight), "a grouped convolution")
        window, stride, pad = _geometry(
            node, weight.shape[2:], _DEPTHWISE if groups > 1 else _DENSE | _WHOLE_MAP
        )
        if (window, stride, pad) in _WHOLE_MAP:
            source = self._moved(source, kind="flat", kernel="flatten", window=window)
            self.layers[source].planes *= window**2
            weight, window = packing.flattened(weight), 1
        shape: dict[str, Any] = {"window": window, "stride": stride, "pad": pad}
        if stride > 1 and source == 0 and self.graph.use_count(node.input[0]) == 1:
            read.kernel, read.stride = "split_pixels", stride
        elif stride > 1:
            round_up = attributes(node).get("ceil_mode") == 1
            source = self._moved(
                source, kind="phases", kernel="halve.1", round_up=round_up, **shape
            )
        self.layers[source].bordered |= pad > 0

        planes, variant = -(-len(weight) // CELL), f"{slope is not None:d}.{not scale:d}"
        if groups > 1:
            kernel = f"depthwise.{stride == 1:d}.{variant}"
            packed = packing.depthwise(weight, self.isa.vnni)
        else:
            _require(np.abs(weight.astype(int)).max() <= DENSE_WEIGHT_LIMIT, "8-bit weights")
            group = 2 if self.isa.lanes == 16 and planes % 2 == 0 else 1
            pack = packing.dense if self.isa.vnni else packing.chained  # named as its kernel
            kernel, packed = f"{pack.__name__}.{window**2}.{group}.{variant}", pack(weight, group)
        steps = steps.astype(float) * read.scale
        bias = (bias - steps * read.zero * weight.sum((1, 2, 3))) / (scale or 1)
        return self._append(
            kind="convolution",
            kernel=kernel,
            sources=[source],
            channels=len(weight),
            planes=planes,
            scale=scale,
            zero=zero,
            weights=packed,
            factors=packing.factors(steps / (scale or 1), bias + zero * (slope is None), slope),
            **shape,
        )

    def _sum(self, sources: list[int], scale: float, zero: int) -> int:
        first, second = (self.layers[index] for index in sources)
        _require(first.channels == second.channels, "a sum that broadcasts")
        shares = [first.scale / scale, second.scale / scale]
        factors = np.array([*shares, zero - shares[0] * first.zero - shares[1] * second.zero], "f4")
        return self._append(
            kind="add",
            kernel="add",
            sources=sources,
            channels=first.channels,
            planes=first.planes,
            scale=scale,
            zero=zero,
            factors=factors.tobytes(),
        )

    def _moved(self, source: int, **fields: Any) -> int:
        """A layer that keeps its source's channels and scale."""
        kept = {key: getattr(self.layers[source], key) for key in ("channels", "planes", "scale")}
        return self._append(sources=[source], zero=self.layers[source].zero, **kept, **fields)

    def _append(self, **fields: Any) -> int:
        self.layers.append(Layer(**fields))
        return len(self.layers) - 1

    def _producer(self, tensor: str) -> NodeProto:
        node = self.graph.producer(tensor)
        if node is None:
            raise Uncovered("floating point")
        return node

    def _constant(self, name: str) -> Array:
        _require(name in self.graph.constants, "a computed parameter")
        return self.graph.constants[name]

    def _steps(self, quantiser: NodeProto) -> tuple[float, int]:
        _require(len(quantiser.input) == 3, "floating point")
        scale, zero = map(self._constant, quantiser.input[1:])
        _require(zero.dtype == np.uint8 and zero.size == 1, "signed tensors")
        return scale.item(), zero.item()


def _geometry(
    node: NodeProto, window: Any, covered: set[tuple[int, int, int]]
) -> tuple[int, int, int]:
    settings = attributes(node)
    sizes = [set(window), set(settings.get("strides", [1])), set(settings.get("pads", [0]))]
    plain = set(settings.get("dilations", [1])) == {1}
    plain &= settings.get("auto_pad", b"NOTSET") == b"NOTSET"
    side, stride, pad = map(max, sizes)
    square = all(len(values) == 1 for values in sizes)
    _require(plain and square and (side, stride, pad) in covered, f"this shape of {node.op_type}")
    return side, stride, pad


def _require(condition: object, what: str) -> None:
    if not condition:
        raise Uncovered(what)
