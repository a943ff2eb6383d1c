"""OpenCV's SFace files. The small one's weights are quantised in blocks, and are restored."""

from pathlib import Path

import numpy as np

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph, attributes
from facesieve.export.importers.onnx import read
from facesieve.export.importers.onnx_folded import fold_batch_norms, norm_factors


def build(card: Card, path: Path) -> dict[str, Graph]:
    graph = read(path)
    is_small = bool(graph.of_type("DequantizeLinear"))
    restore_weights(graph)
    fold_batch_norms(graph)
    if is_small:  # the large file keeps the form for which labs have measured INT8 ranges
        _convolve_last_layer(graph)
    return {"net": graph}


def restore_weights(graph: Graph) -> None:
    """Turn weights that are quantised in blocks back into floats."""
    for node in graph.of_type("DequantizeLinear"):
        integers, *blocks = (graph.constants[name] for name in node.input)
        axis, size = attributes(node)["axis"], attributes(node)["block_size"]
        block_of = np.arange(integers.shape[axis]) // size
        scale, zero = (values.take(block_of, axis).astype(np.float32) for values in blocks)
        graph.replace(node.output[0], graph.constant((integers - zero) * scale))
    for node in graph.of_type("Reshape"):
        if node.input[0] in graph.constants:
            weight, shape = (graph.constants[name] for name in node.input)
            graph.replace(node.output[0], graph.constant(weight.reshape(shape)))
    graph.prune()


def _convolve_last_layer(graph: Graph) -> None:
    """The linear layer and the norms around it become a convolution, which INT8 covers."""
    before, after = graph.of_type("BatchNormalization")
    (linear,) = graph.of_type("Gemm")
    weight, bias = (graph.constants[name] for name in linear.input[1:])
    (gain, shift), (last_gain, last_shift) = (norm_factors(graph, n) for n in (before, after))
    weight = weight.reshape(len(weight), len(gain), 7, 7)
    bias = (bias + weight.sum((2, 3)) @ shift) * last_gain + last_shift
    weight = weight * gain[:, None, None] * last_gain[:, None, None, None]
    embedding = graph.conv(before.input[0], weight, bias, pad=0)
    graph.outputs = {"embedding": graph.add("Flatten", embedding)}
