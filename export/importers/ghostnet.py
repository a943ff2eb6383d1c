"""FaceX-Zoo's GhostNet 1.0, whose stem keeps the full 112 pixels."""

from pathlib import Path
from typing import Any

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.importers.shared.checkpoint import Layers
from facesieve.export.importers.shared.facexzoo import open_layers, output_layer

# Each block's kernel, inner channels, output channels and gate channels (0 for no gate), by stage.
# The odd stages halve the map.
_STAGES = (
    [(3, 16, 16, 0)],
    [(3, 48, 24, 0)],
    [(3, 72, 24, 0)],
    [(5, 72, 40, 20)],
    [(5, 120, 40, 32)],
    [(3, 240, 80, 0)],
    [(3, 200, 80, 0), (3, 184, 80, 0), (3, 184, 80, 0), (3, 480, 112, 120), (3, 672, 112, 168)],
    [(5, 672, 160, 168)],
    [(5, 960, 160, 0), (5, 960, 160, 240)] * 2,
)


def build(card: Card, path: Path) -> dict[str, Graph]:
    layers = open_layers(path)
    x = layers.conv(layers.graph.input, "conv_stem", 16, 3, bias=False, bn="bn1", relu=True)
    for stage, blocks in enumerate(_STAGES):
        for index, block in enumerate(blocks):
            x = _block(layers, x, f"blocks.{stage}.{index}", 1 + stage % 2, *block)
    x = layers.conv(x, "blocks.9.0.conv", 960, bias=False, bn="blocks.9.0.bn1", relu=True)
    return output_layer(layers, x)


def _block(
    layers: Layers, x: str, name: str, stride: int, kernel: int, inner: int, out: int, gated: int
) -> str:
    y = _ghost(layers, x, f"{name}.ghost1", inner, relu=True)
    if stride > 1:
        depthwise: dict[str, Any] = {"bias": False, "groups": inner, "stride": stride}
        y = layers.conv(y, f"{name}.conv_dw", inner, kernel, bn=f"{name}.bn_dw", **depthwise)
    if gated:
        gate = layers.add("GlobalAveragePool", y)
        gate = layers.conv(gate, f"{name}.se.conv_reduce", gated, relu=True)
        gate = layers.conv(gate, f"{name}.se.conv_expand", inner)
        y = layers.add("Mul", y, layers.add("HardSigmoid", gate, alpha=1 / 6, beta=0.5))
    y = _ghost(layers, y, f"{name}.ghost2", out, relu=False)
    inputs = layers.channels[x]
    if stride > 1 or inputs != out:
        x = _pair(layers, x, f"{name}.shortcut", 0, inputs, kernel, groups=inputs, stride=stride)
        x = _pair(layers, x, f"{name}.shortcut", 2, out, 1)
    return layers.add("Add", y, x)


def _ghost(layers: Layers, x: str, name: str, channels: int, relu: bool) -> str:
    half = channels // 2
    first = _pair(layers, x, f"{name}.primary_conv", 0, half, 1, relu=relu)
    cheap = _pair(layers, first, f"{name}.cheap_operation", 0, half, 3, groups=half, relu=relu)
    return layers.concat(first, cheap)


def _pair(layers: Layers, x: str, name: str, at: int, width: int, kernel: int, **how: Any) -> str:
    """The convolution at this place in a sequence, and the batch norm after it."""
    return layers.conv(x, f"{name}.{at}", width, kernel, bias=False, bn=f"{name}.{at + 1}", **how)
