"""PyramidBox-Lite (mobile), from Baidu's Paddle Lite file, whose batch norms are already folded."""

from itertools import count
from pathlib import Path

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.rewrite import add_head
from facesieve.export.importers.shared.checkpoint import Checkpoint, Layers
from facesieve.export.importers.shared.paddle_lite import load_naive_buffer


def build(card: Card, path: Path) -> dict[str, Graph]:
    return {"net": network(load_naive_buffer(path))}


def network(checkpoint: Checkpoint) -> Graph:
    net = _Numbered(checkpoint)
    x = net.graph.input
    for index, width in ((0, 16), (1, 48)):
        x = net.unit(x, index, width, 3, stride=2)
        x = net.concat(x, net.add("Neg", x))
    x = net.unit(net.unit(x, 2, 96, 3, stride=2), 3, 128)
    for first in (4, 13, 22):
        x = _gate(net, _inception(net, x, first), first + 7)
    for first, anchors, stride in ((31, 3, 1), (36, 2, 2)):
        boxes, points, scores = (
            net.plain(x, first + offset, anchors * width, 3, stride)
            for offset, width in ((0, 4), (2, 10), (3, 2))
        )
        add_head(net.graph, [scores, boxes, points])
    return net.graph


class _Numbered(Layers):
    """Paddle numbers the layers of each kind in the order in which they were made."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self._norms = count()

    def plain(
        self, x: str, index: int, width: int, kernel: int = 1, stride: int = 1, bias: str = ""
    ) -> str:
        take = self.checkpoint.take
        weight = take(f"conv2d_{index}.w_0", width, self.channels[x], kernel, kernel)
        return self.fixed_conv(x, weight, take(bias or f"conv2d_{index}.b_0", width), stride=stride)

    def unit(self, x: str, index: int, width: int, kernel: int = 1, stride: int = 1) -> str:
        bias = f"batch_norm_{next(self._norms)}.b_0"
        return self.add("Relu", self.plain(x, index, width, kernel, stride, bias))


def _inception(net: _Numbered, x: str, first: int) -> str:
    pooled = net.add("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
    branches = [net.unit(pooled, first, 64), net.unit(x, first + 1, 64)]
    branches.append(net.unit(net.unit(x, first + 2, 48), first + 3, 64, 3))
    y = net.unit(net.unit(x, first + 4, 48), first + 5, 64, 3)
    return net.concat(*branches, net.unit(y, first + 6, 64, 3))


def _gate(net: _Numbered, x: str, first: int) -> str:
    y = net.add("Relu", net.plain(net.add("GlobalAveragePool", x), first, 16))
    return net.add("Mul", x, net.add("Sigmoid", net.plain(y, first + 1, 256)))
