"""DSFD on VGG16, from yxlijun's checkpoint. Its first-shot heads only serve training."""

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
    maps = ssd.vgg_trunk(net, dilation=3, round_third_pool_up=True)
    maps[5] = net.conv(maps[5], "fpn_topdown.0", 256, relu=True)
    for step, level in enumerate((4, 3, 2, 1, 0)):
        names = f"fpn_topdown.{step + 1}", f"fpn_latlayer.{step}"
        maps[level] = ssd.gated_fuse(net, maps[level + 1], maps[level], *names)
    for level, x in enumerate(maps):
        x = _enhance(net, x, f"fpn_fem.{level}")
        if level < 3:
            x = ssd.l2_norm(net, x, f"L2Normef{level + 1}")
        boxes = net.conv(x, f"loc_pal2.{level}", 4, 3)
        add_head(net.graph, [net.conv(x, f"conf_pal2.{level}", 2, 3), boxes])
    return net.graph


def _enhance(net: Layers, x: str, name: str) -> str:
    third = net.channels[x] // 3
    branches = []
    for layers, width in (
        (["branch1"], third),
        (["branch2.0", "branch2.2"], third),
        (["branch3.0", "branch3.2", "branch3.4"], net.channels[x] - 2 * third),
    ):
        y = x
        for layer in layers:
            y = net.conv(y, f"{name}.{layer}", width, 3, dilation=3, relu=True)
        branches.append(y)
    return net.concat(*branches)
