"""FaceX-Zoo's EfficientNet-B0, whose stem keeps the full 112 pixels."""

from functools import partial
from pathlib import Path
from typing import Any

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.importers.shared.checkpoint import Layers
from facesieve.export.importers.shared.facexzoo import open_layers, output_layer

# Each stage's blocks, kernel and output channels. A stage that halves the map also has the padding
# of that convolution, before and after. The last is not what "same" padding would give.
_STAGES = (
    (1, 3, 16, None),
    (2, 3, 24, (0, 1)),
    (2, 5, 40, (1, 2)),
    (3, 3, 80, (0, 1)),
    (3, 5, 112, None),
    (4, 5, 192, (2, 2)),
    (1, 3, 320, None),
)


def build(card: Card, path: Path) -> dict[str, Graph]:
    layers = open_layers(path)
    conv = partial(layers.conv, bias=False, epsilon=1e-3)
    x = _swish(layers, conv(layers.graph.input, "_conv_stem", 32, 3, bn="_bn0"))
    blocks = [(index, stage) for stage in _STAGES for index in range(stage[0])]
    for number, (index, (_, kernel, channels, halving)) in enumerate(blocks):
        name, inputs, y = f"_blocks.{number}", layers.channels[x], x
        if number:
            y = _swish(layers, conv(y, f"{name}._expand_conv", 6 * inputs, bn=f"{name}._bn0"))
        inner, pad = layers.channels[y], None if index else halving
        geometry: dict[str, Any] = {"groups": inner, "stride": 2 if pad else 1, "pad": pad}
        y = conv(y, f"{name}._depthwise_conv", inner, kernel, bn=f"{name}._bn1", **geometry)
        y = _swish(layers, y)
        gate = layers.conv(layers.add("GlobalAveragePool", y), f"{name}._se_reduce", inputs // 4)
        gate = layers.conv(_swish(layers, gate), f"{name}._se_expand", inner)
        y = layers.add("Mul", y, layers.add("Sigmoid", gate))
        y = conv(y, f"{name}._project_conv", channels, bn=f"{name}._bn2")
        x = layers.add("Add", y, x) if index else y
    return output_layer(layers, _swish(layers, conv(x, "_conv_head", 1280, bn="_bn1")))


def _swish(layers: Layers, x: str) -> str:
    return layers.add("Mul", x, layers.add("Sigmoid", x))
