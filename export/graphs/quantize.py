"""INT8: quantisers placed by hand, from ranges measured once.

Every tensor between convolutions is quantised, so that a runtime stays in integers throughout.
"""

from collections.abc import Mapping

import numpy as np
from onnx import NodeProto

from facesieve.export.graphs.graph import Array, Graph, attributes
from facesieve.export.ranges import Range

# CPUs without VNNI add pairs of products in 16 bits, which 8-bit weights would overflow. With 7
# bits one graph is right everywhere. Depthwise kernels do not add in pairs.
DENSE_WEIGHT_LIMIT = 63
_MOVERS = ("MaxPool", "Resize")  # these only move values, so the output keeps the input's scale


def quantised_tensors(graph: Graph) -> list[str]:
    """The tensors that get a quantiser, and so need a range."""
    graph.prune()
    readers = [node for node in graph.nodes if _reads_integers(graph, node)]
    names = (x for node in readers for x in _data_inputs(node) if x not in graph.constants)
    return [name for name in dict.fromkeys(names) if not _is_pixels(graph, name)]


def quantise(graph: Graph, ranges: Mapping[str, Range], symmetric: bool = False) -> None:
    """Insert quantisers. With `symmetric` every tensor is signed and weights take all 8 bits."""
    tensors = quantised_tensors(graph)
    low, high, mean = (
        {name: np.array(getattr(ranges[name], field)) for name in tensors}
        for field in ("low", "high", "mean")
    )
    for tensor in tensors:
        for name, factor in _equalise(graph, tensor, np.maximum(-low[tensor], high[tensor])):
            for values in (low, high, mean):
                values[name] = values[name] * factor

    sources = [(node, node.input[0]) for node in graph.nodes if graph.is_conv(node)]
    readers = [node for node in graph.nodes if _reads_integers(graph, node)]
    origins = {tensor: _origin(graph, tensor) for tensor in tensors}
    for tensor, origin in origins.items():
        least, most = min(low[origin].min(), 0), max(high[origin].max(), 1e-6)
        step = max(-least, most) / 127 if symmetric else (most - least) / 255
        scale = graph.constant(np.array(step, np.float32))
        zero = graph.constant(
            np.array(0, np.int8) if symmetric else np.array(round(-least / step), np.uint8)
        )
        integers = graph.add("QuantizeLinear", tensor, scale, zero)
        graph.replace(tensor, graph.add("DequantizeLinear", integers, scale, zero), readers)
    for conv, source in sources:
        if source in mean or not symmetric:
            _quantise_weights(graph, conv, mean.get(source), symmetric)
    if not symmetric:
        _read_bytes(graph)


def _reads_integers(graph: Graph, node: NodeProto) -> bool:
    if node.op_type == "Add":
        return not any(name in graph.constants for name in node.input) and any(
            graph.is_conv(graph.producer(name)) for name in node.input
        )
    return graph.is_conv(node) or node.op_type in (*_MOVERS, "AveragePool")


def _data_inputs(node: NodeProto) -> list[str]:
    return list(node.input[: 2 if node.op_type == "Add" else 1])


def _is_pixels(graph: Graph, tensor: str) -> bool:
    node = graph.producer(tensor)
    while node and node.op_type in ("Transpose", "Cast"):
        tensor, node = node.input[0], graph.producer(node.input[0])
    return tensor == graph.input


def _origin(graph: Graph, tensor: str) -> str:
    while (node := graph.producer(tensor)) and node.op_type in _MOVERS:
        tensor = node.input[0]
    return tensor


def _equalise(graph: Graph, tensor: str, reach: Array) -> list[tuple[str, Array]]:
    """Scale a tensor's narrow channels up, and the weights that read them down.

    One scale serves a whole tensor, so narrow channels would get few levels. Depthwise readers
    have a scale for each channel and lose nothing; dense ones would, so they meet halfway.
    """
    source = graph.producer(tensor)
    if source and source.op_type in ("Relu", "PRelu", "LeakyRelu"):
        shared = graph.use_count(source.input[0]) > 1
        source = None if shared else graph.producer(source.input[0])
    if source is None or not graph.is_conv(source):
        return []
    moved, readers = [tensor], []
    for name in moved:
        for node in graph.consumers(name):
            if node.op_type in _MOVERS:
                moved.append(node.output[0])
            else:
                readers.append(node)
    if not all(map(graph.is_conv, readers)) or set(moved) & set(graph.outputs.values()):
        return []
    shapes = [graph.conv_weights(node)[0].shape[:2] for node in readers]
    if any(shape[1] != len(reach) and shape != (len(reach), 1) for shape in shapes):
        return []

    depthwise = all(shape[1] == 1 for shape in shapes)
    factor = (reach.max() / np.maximum(reach, reach.max() / 32 + 1e-12)) ** (
        1 if depthwise else 0.5
    )
    weight, bias = graph.conv_weights(source)
    graph.set_conv_weights(source, weight * factor[:, None, None, None], bias * factor)
    for node in readers:
        weight, bias = graph.conv_weights(node)
        along = (-1, 1, 1, 1) if weight.shape[1] == 1 else (1, -1, 1, 1)
        graph.set_conv_weights(node, weight / factor.reshape(along), bias)
    return [(name, factor) for name in moved]


def _quantise_weights(graph: Graph, conv: NodeProto, mean: Array | None, symmetric: bool) -> None:
    weight, bias = graph.conv_weights(conv)
    limit = 127 if symmetric or weight.shape[1] == 1 else DENSE_WEIGHT_LIMIT
    scale = np.maximum(np.abs(weight).max((1, 2, 3)), 1e-8) / limit
    exact = weight / scale[:, None, None, None]
    integers = _round_keeping_sums(exact).clip(-limit, limit)

    # The bias takes up what rounding adds for the average input.
    groups = attributes(conv).get("group", 1)
    mean = np.full(weight.shape[1], 114.0) if mean is None else mean
    seen = np.repeat(mean.reshape(groups, -1), len(weight) // groups, axis=0)
    bias = bias - scale * ((integers - exact).sum((2, 3)) * seen).sum(1)

    zero = np.zeros(len(weight), np.int8)
    restored = graph.add("DequantizeLinear", integers.astype(np.int8), scale, zero, axis=0)
    conv.input[1:] = [restored, graph.constant(bias)]


def _round_keeping_sums(exact: Array) -> Array:
    """Round so that each kernel's sum is off by at most half a step.

    Neighbouring pixels are alike, so errors in one kernel add up unless they cancel.
    """
    kernels = exact.reshape(*exact.shape[:2], -1)
    floor = np.floor(kernels)
    ups = np.round((kernels - floor).sum(-1, keepdims=True))
    rank = np.argsort(np.argsort(floor - kernels, axis=-1, kind="stable"), axis=-1, kind="stable")
    rounded: Array = floor + (rank < ups)
    return rounded.reshape(exact.shape)


def _read_bytes(graph: Graph) -> None:
    """Tell the runtime that the input is integers already."""
    (cast,) = graph.consumers(graph.input)
    pixels = graph.add(
        "DequantizeLinear", graph.input, np.array(1, np.float32), np.array(0, np.uint8)
    )
    graph.replace(cast.output[0], pixels)
