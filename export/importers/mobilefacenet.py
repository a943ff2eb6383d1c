"""FaceX-Zoo's MobileFaceNet."""

from pathlib import Path
from typing import Any

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.importers.shared.checkpoint import Layers
from facesieve.export.importers.shared.facexzoo import WIDTH, embedding, open_layers

# Each stage's number, its output channels, its first block's inner channels, and the inner
# channels and count of the residual blocks after that.
_STAGES = ((3, 64, 128, 128, 4), (4, 128, 256, 256, 6), (5, 128, 512, 256, 2))


def build(card: Card, path: Path) -> dict[str, Graph]:
    layers = open_layers(path)
    x = _unit(layers, layers.graph.input, "conv1", 64, 3, stride=2)
    x = _unit(layers, x, "conv2_dw", 64, 3, groups=64)
    for stage, channels, first_inner, inner, count in _STAGES:
        x = _bottleneck(layers, x, f"conv_{stage - 1}{stage}", first_inner, channels, 2)
        for index in range(count):
            y = _bottleneck(layers, x, f"conv_{stage}.model.{index}", inner, channels, 1)
            x = layers.add("Add", x, y)
    x = _unit(layers, x, "conv_6_sep", 512)
    x = _unit(layers, x, "conv_6_dw", 512, 7, linear=True, groups=512, pad=0)
    return embedding(layers, x, *layers.conv_weights("linear", (WIDTH, 512), bias=False, bn="bn"))


def _bottleneck(layers: Layers, x: str, name: str, inner: int, channels: int, stride: int) -> str:
    x = _unit(layers, x, f"{name}.conv", inner)
    x = _unit(layers, x, f"{name}.conv_dw", inner, 3, groups=inner, stride=stride)
    return _unit(layers, x, f"{name}.project", channels, linear=True)


def _unit(
    layers: Layers, x: str, name: str, width: int, kernel: int = 1, linear: bool = False, **how: Any
) -> str:
    x = layers.conv(x, f"{name}.conv", width, kernel, bias=False, bn=f"{name}.bn", **how)
    if linear:
        return x
    slopes = layers.checkpoint.take(f"{name}.prelu.weight", width)
    return layers.add("PRelu", x, slopes.reshape(-1, 1, 1))
