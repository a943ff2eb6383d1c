"""PyramidBox on VGG16, from yxlijun's checkpoint."""

from pathlib import Path

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Graph
from facesieve.export.importers.shared import ssd
from facesieve.export.importers.shared.checkpoint import Checkpoint, Layers

_THREE_FACES_LAST: ssd.Votes = (range(1), range(1, 4))


def build(card: Card, path: Path) -> dict[str, Graph]:
    return {"net": network(ssd.trained_checkpoint(path))}


def network(checkpoint: Checkpoint) -> Graph:
    net = Layers(checkpoint)
    maps = ssd.vgg_trunk(net, dilation=6, round_third_pool_up=False)
    for step, level in enumerate((2, 1, 0)):
        names = f"lfpn_topdown.{step}", f"lfpn_later.{step}"
        maps[level] = ssd.gated_fuse(net, maps[level + 1], maps[level], *names)
    for level, x in enumerate(maps):
        if level < 3:
            x = ssd.l2_norm(net, x, f"L2Norm{level + 3}_3")
        x = _context(net, x, f"cpm.{level}")
        boxes = ssd.face_channels(net, x, f"loc_layers.{level}", 8, 3)
        scores = ssd.face_channels(net, x, f"conf_layers.{level}", 6 if level else 8, 3)
        votes = _THREE_FACES_LAST if level else ssd.THREE_BACKGROUNDS
        ssd.add_max_in_out_head(net, scores, boxes, votes)
    return net.graph


def _context(net: Layers, x: str, name: str) -> str:
    def branch(x: str, part: str, width: int, kernel: int = 1, relu: bool = False) -> str:
        unit = f"{name}.branch{part}"
        return net.conv(x, f"{unit}.conv1", width, kernel, bn=f"{unit}.bn1", relu=relu)

    def ssh(x: str, part: str, width: int = 128) -> str:
        return net.conv(x, f"{name}.ssh_{part}", width, 3, relu=True)

    shortcut = branch(x, "1", 1024)
    x = branch(branch(x, "2a", 256, relu=True), "2b", 256, 3, relu=True)
    x = net.add("Relu", net.add("Add", shortcut, branch(x, "2c", 1024)))
    near, reduced = ssh(x, "1", 256), ssh(x, "dimred")
    return net.concat(near, ssh(reduced, "2"), ssh(ssh(reduced, "3a"), "3b"))
