"""Any ONNX file, with batch norms folded into the convolutions before them, as INT8 needs."""

from pathlib import Path

import numpy as np

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph, attributes
from facesieve.export.importers.onnx import read


def build(card: Card, path: Path) -> dict[str, Graph]:
    graph = read(path)
    for norm in graph.of_type("BatchNormalization"):
        conv = graph.producer(norm.input[0])
        if conv and graph.is_conv(conv) and graph.use_count(norm.input[0]) == 1:
            gain, shift, mean, variance = (graph.constants[name] for name in norm.input[1:])
            factor = gain / np.sqrt(variance + attributes(norm).get("epsilon", 1e-5))
            weight, bias = graph.conv_weights(conv)
            bias = (bias - mean) * factor + shift
            graph.set_conv_weights(conv, weight * factor.reshape(-1, 1, 1, 1), bias)
            graph.replace(norm.output[0], conv.output[0])
    return {"net": graph}
