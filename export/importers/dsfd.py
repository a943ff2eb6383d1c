"""DSFD on ResNet-152, from Tencent's checkpoint."""

from pathlib import Path

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.importers.shared import ssd
from facesieve.export.importers.shared.checkpoint import Checkpoint, Layers

_STAGES = (("layer1.4", 3, 64), ("layer2.0", 8, 128), ("layer3.0", 36, 256), ("layer4.0", 3, 512))
_ENHANCERS = ("cpm3_3", "cpm4_3", "cpm5_3", "cpm7", "cpm6_2", "cpm7_2")
_BOX_CHANNELS, _SCORE_CHANNELS = (4, 8, 12, 12, 12, 12), (4, 6, 8, 8, 8, 8)
_THREE_FACES_FIRST: ssd.Votes = (range(3, 4), range(3))


def build(card: Card, path: Path) -> dict[str, Graph]:
    return {"net": network(ssd.trained_checkpoint(path))}


def network(checkpoint: Checkpoint) -> Graph:
    net = Layers(checkpoint)
    maps = _trunk(net)
    for level in (3, 2, 1):
        width = net.channels[maps[level - 1]]
        coarse = net.conv(maps[level], f"latlayer{level}", width)
        maps[level - 1] = ssd.fuse(net, coarse, net.conv(maps[level - 1], f"smooth{level}", width))
    for level, (x, name) in enumerate(zip(maps, _ENHANCERS, strict=True)):
        x = _enhance(net, x, name)
        boxes = _head(net, x, f"loc.{level}", _BOX_CHANNELS[level])
        scores = _head(net, x, f"conf.{level}", _SCORE_CHANNELS[level])
        votes = _THREE_FACES_FIRST if level else ssd.THREE_BACKGROUNDS
        ssd.add_max_in_out_head(net, scores, boxes, votes)
    return net.graph


def _trunk(net: Layers) -> list[str]:
    x = net.conv(net.graph.input, "layer1.0", 64, 7, stride=2, bias=False, bn="layer1.1", relu=True)
    x = ssd.max_pool(net, x)
    maps: list[str] = []
    for name, blocks, width in _STAGES:
        for block in range(blocks):
            x = _bottleneck(net, x, f"{name}.{block}", width, 2 if maps and not block else 1)
        maps.append(x)
    for name, middle, width in (("layer5", 512, 512), ("layer6", 128, 256)):
        x = net.conv(x, f"{name}.0", middle, bn=f"{name}.1", relu=True)
        x = net.conv(x, f"{name}.3", width, 3, stride=2, bn=f"{name}.4", relu=True)
        maps.append(x)
    return maps


def _bottleneck(net: Layers, x: str, name: str, width: int, stride: int) -> str:
    y = net.conv(x, f"{name}.conv1", width, bias=False, bn=f"{name}.bn1", relu=True)
    y = net.conv(
        y, f"{name}.conv2", width, 3, stride=stride, bias=False, bn=f"{name}.bn2", relu=True
    )
    y = net.conv(y, f"{name}.conv3", 4 * width, bias=False, bn=f"{name}.bn3")
    if net.channels[x] != 4 * width:
        down = f"{name}.downsample"
        x = net.conv(x, f"{down}.0", 4 * width, stride=stride, bias=False, bn=f"{down}.1")
    return net.add("Relu", net.add("Add", y, x))


def _enhance(net: Layers, x: str, name: str) -> str:
    near = net.conv(x, f"{name}.cpm1", 256, 3, relu=True)
    x = net.conv(x, f"{name}.cpm2", 256, 3, dilation=2, relu=True)
    middle = net.conv(x, f"{name}.cpm3", 128, 3, relu=True)
    x = net.conv(x, f"{name}.cpm4", 128, 3, dilation=2, relu=True)
    return net.concat(near, middle, net.conv(x, f"{name}.cpm5", 128, 3, relu=True))


def _head(net: Layers, x: str, name: str, channels: int) -> str:
    for index in (1, 2, 3):
        x = net.conv(x, f"{name}.conv{index}", 256, 3, relu=True)
    return ssd.face_channels(net, x, f"{name}.conv4", channels, 1)
