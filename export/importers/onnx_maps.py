"""ONNX feature pyramids, cut off at the maps of their last convolutions.

That drops the reshapes, which pin batch and size, and the sigmoids, so scores are logits.
"""

from pathlib import Path

import numpy as np

from facesieve.export.card import Card
from facesieve.export.errors import ConfigError
from facesieve.export.graphs.graph import Graph, attributes
from facesieve.export.graphs.rewrite import add_head
from facesieve.export.importers.onnx import level_outputs, read


def build(card: Card, path: Path) -> dict[str, Graph]:
    graph = read(path)
    levels = level_outputs(card, graph)
    graph.outputs = {}
    for tensors in levels:
        add_head(graph, [_map_behind(graph, tensor) for tensor in tensors])
    for node in graph.of_type("Resize"):  # padded input makes each level twice the next
        if attributes(node).get("mode", b"nearest") == b"nearest":
            node.input[1:] = ["", graph.constant(np.array([1.0, 1, 2, 2]))]
    return {"net": graph}


def _map_behind(graph: Graph, tensor: str) -> str:
    while (node := graph.producer(tensor)) and node.op_type in ("Sigmoid", "Reshape", "Transpose"):
        tensor = node.input[0]
    if node is None or node.op_type not in ("Conv", "Mul"):
        raise ConfigError(f"the output {tensor} does not come straight from a convolution")
    return tensor
