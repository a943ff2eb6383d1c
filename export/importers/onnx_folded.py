"""Any ONNX file, with batch norms folded into the convolutions before them, as INT8 needs."""

from pathlib import Path

import numpy as np
from onnx import NodeProto

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Array, Graph, attributes
from facesieve.export.importers.onnx import read


def build(card: Card, path: Path) -> dict[str, Graph]:
    graph = read(path)
    fold_batch_norms(graph)
    return {"net": graph}


def fold_batch_norms(graph: Graph) -> None:
    for norm in graph.of_type("BatchNormalization"):
        conv = graph.producer(norm.input[0])
        if conv and graph.is_conv(conv) and graph.use_count(norm.input[0]) == 1:
            gain, shift = norm_factors(graph, norm)
            weight, bias = graph.conv_weights(conv)
            graph.set_conv_weights(conv, weight * gain.reshape(-1, 1, 1, 1), bias * gain + shift)
            graph.replace(norm.output[0], conv.output[0])
    graph.prune()


def norm_factors(graph: Graph, norm: NodeProto) -> tuple[Array, Array]:
    """A batch norm multiplies each channel by the first, and adds the second."""
    gain, shift, mean, variance = (graph.constants[name] for name in norm.input[1:])
    gain = gain / np.sqrt(variance + attributes(norm).get("epsilon", 1e-5))
    return gain, shift - mean * gain
