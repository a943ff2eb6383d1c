"""What FaceX-Zoo's embedders share: their checkpoints' names, and their last layers."""

from pathlib import Path

from facesieve.export.graphs.graph import Array, Graph
from facesieve.export.importers.shared.checkpoint import Layers, load_checkpoint

WIDTH = 512  # of an embedding
_LAST_SIDE = 7


def open_layers(path: Path) -> Layers:
    return Layers(load_checkpoint(path, ("module.", "feat_net.", "backbone.")))


def output_layer(layers: Layers, x: str) -> dict[str, Graph]:
    """A batch norm, a linear layer over the whole map and another batch norm, as one product."""
    channels, cells = layers.channels[x], _LAST_SIDE**2
    factor, offset = (v.repeat(cells) for v in layers.batch_norm("output_layer.0", channels))
    shape = (WIDTH, channels * cells)
    weight, bias = layers.conv_weights("output_layer.3", shape, bn="output_layer.4")
    return embedding(layers, x, weight * factor, bias + weight @ offset)


def embedding(layers: Layers, x: str, weight: Array, bias: Array) -> dict[str, Graph]:
    graph = layers.graph
    graph.outputs["embedding"] = graph.add("Gemm", graph.add("Flatten", x), weight, bias, transB=1)
    return {"net": graph}
