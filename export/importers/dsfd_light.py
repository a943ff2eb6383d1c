"""lightDSFD, from its author's checkpoint."""

from pathlib import Path

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.rewrite import add_head
from facesieve.export.importers.shared import ssd
from facesieve.export.importers.shared.checkpoint import Checkpoint, Layers


def build(card: Card, path: Path) -> dict[str, Graph]:
    return {"net": network(ssd.trained_checkpoint(path))}


def network(checkpoint: Checkpoint) -> Graph:
    net = Layers(checkpoint)
    maps = _trunk(net)
    maps = [net.conv(x, f"latlayer{level}", 64) for level, x in enumerate(maps, 1)]
    for level in (3, 2, 1):
        fused = ssd.fuse(net, maps[level], maps[level - 1])
        maps[level - 1] = net.conv(fused, f"smooth{level}", 64)
    for level, x in enumerate(maps):
        x = _inception(net, x, f"cpm{level + 1}")
        boxes = _head(net, x, f"loc.{level}", 4)
        add_head(net.graph, [_head(net, x, f"conf.{level}", 2), boxes])
    return net.graph


def _trunk(net: Layers) -> list[str]:
    maps = [_inception(net, _both_signs(net, net.graph.input, "conv1", 32, 7, 4), "inception1")]
    maps.append(_inception(net, ssd.max_pool(net, maps[-1]), "inception2"))
    maps.append(_inception(net, _both_signs(net, maps[-1], "conv3", 64, 5, 2), "inception3"))
    maps.append(_inception(net, ssd.max_pool(net, maps[-1]), "inception4"))
    for name in ("conv5", "conv6"):
        maps.append(_unit(net, _unit(net, maps[-1], f"{name}_1", 128), f"{name}_2", 256, 3, 2))
    return maps


def _unit(net: Layers, x: str, name: str, width: int, kernel: int = 1, stride: int = 1) -> str:
    return net.conv(x, f"{name}.conv", width, kernel, stride=stride, bn=f"{name}.bn", relu=True)


def _both_signs(net: Layers, x: str, name: str, width: int, kernel: int, stride: int) -> str:
    y = net.conv(x, f"{name}.conv", width, kernel, stride=stride, bn=f"{name}.bn")
    return net.add("Relu", net.concat(y, net.add("Neg", y)))


def _inception(net: Layers, x: str, name: str) -> str:
    width = net.channels[x] // 4
    pooled = net.add("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)
    branches = [_unit(net, x, f"{name}.branch1x1", width)]
    branches.append(_unit(net, pooled, f"{name}.branch1x1_2", width))
    y = _unit(net, x, f"{name}.branch3x3_reduce", width // 2)
    branches.append(_unit(net, y, f"{name}.branch3x3", width, 3))
    y = _unit(net, x, f"{name}.branch3x3_reduce_2", width // 2)
    y = _unit(net, y, f"{name}.branch3x3_2", width, 3)
    return net.concat(*branches, _unit(net, y, f"{name}.branch3x3_3", width, 3))


def _head(net: Layers, x: str, name: str, channels: int) -> str:
    x = _unit(net, _unit(net, x, f"{name}.conv1", 16), f"{name}.conv2", 16, 3)
    return net.conv(x, f"{name}.conv3", channels)
