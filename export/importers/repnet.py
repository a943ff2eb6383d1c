"""6DRepNet: an already fused RepVGG-B1g2 that gives six values of a head's rotation."""

from pathlib import Path

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.importers.shared.checkpoint import Layers, load_checkpoint

_STAGES = ((128, 4), (256, 6), (512, 16), (2048, 1))  # channels and convolutions


def build(card: Card, path: Path) -> dict[str, Graph]:
    layers = Layers(load_checkpoint(path))
    graph = layers.graph
    x = layers.conv(graph.input, "layer0.rbr_reparam", 64, 3, stride=2, relu=True)
    number = 0
    for stage, (channels, count) in enumerate(_STAGES, 1):
        for index in range(count):
            number += 1
            name, stride = f"layer{stage}.{index}.rbr_reparam", 1 if index else 2
            x = layers.conv(x, name, channels, 3, stride=stride, groups=2 - number % 2, relu=True)
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    weight, bias = layers.conv_weights("linear_reg", (6, layers.channels[x]))
    graph.outputs["six"] = graph.add("Gemm", pooled, weight, bias, transB=1)
    return {"net": graph}
