"""What the DSFD and PyramidBox networks share: the VGG16 trunk, fusion, and the heads."""

from pathlib import Path

import numpy as np

from facesieve.export.errors import ConfigError
from facesieve.export.graphs.rewrite import add_head
from facesieve.export.importers.shared.checkpoint import (
    Checkpoint,
    Layers,
    SyntheticCheckpoint,
    load_checkpoint,
)

# Known by identity, so that no card or command can name it.
SYNTHETIC_WEIGHTS = Path("synthetic")

# Each block's convolutions, by their index in `vgg`, and their width.
_VGG_BLOCKS = (
    ((0, 2), 64),
    ((5, 7), 128),
    ((10, 12, 14), 256),
    ((17, 19, 21), 512),
    ((24, 26, 28), 512),
)

# Max-in-out: of a level's four face scores, those that vote for background and for face.
Votes = tuple[range, range]
THREE_BACKGROUNDS: Votes = (range(3), range(3, 4))


def trained_checkpoint(path: Path) -> Checkpoint:
    """An untrained detector would report a drive as free of faces, so no file of one loads."""
    if path is SYNTHETIC_WEIGHTS:
        return SyntheticCheckpoint()
    checkpoint = load_checkpoint(path)
    if checkpoint.is_synthetic():
        raise ConfigError(f"{path} holds synthetic weights, which can be timed but never scan")
    return checkpoint


def vgg_trunk(net: Layers, dilation: int, round_third_pool_up: bool) -> list[str]:
    """The six maps, of strides 4 to 128."""
    x, maps = net.graph.input, []
    for block, (indices, width) in enumerate(_VGG_BLOCKS):
        for index in indices:
            x = net.conv(x, f"vgg.{index}", width, 3, relu=True)
        maps.append(x)
        ceil = int(round_third_pool_up and block == 2)
        x = net.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=ceil)
    x = net.conv(x, "vgg.31", 1024, 3, dilation=dilation, relu=True)
    maps.append(net.conv(x, "vgg.33", 1024, relu=True))
    for index, width in ((0, 256), (2, 128)):
        x = net.conv(maps[-1], f"extras.{index}", width, relu=True)
        maps.append(net.conv(x, f"extras.{index + 1}", 2 * width, 3, stride=2, relu=True))
    return maps[2:]


def max_pool(net: Layers, x: str) -> str:
    return net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def fuse(net: Layers, coarse: str, fine: str) -> str:
    """The coarse map, enlarged as PyTorch 0.3 did it, times the fine one."""
    size = net.graph.add("Shape", fine)
    enlarged = net.add(
        "Resize",
        coarse,
        "",
        "",
        size,
        mode="linear",
        coordinate_transformation_mode="align_corners",
    )
    return net.add("Mul", enlarged, fine)


def gated_fuse(net: Layers, coarse: str, fine: str, top_down: str, lateral: str) -> str:
    """The VGG16 models' step down their pyramid."""
    width = net.channels[fine]
    coarse = net.conv(coarse, top_down, width, relu=True)
    return net.add("Relu", fuse(net, coarse, net.conv(fine, lateral, width)))


def l2_norm(net: Layers, x: str, name: str) -> str:
    gamma = net.checkpoint.take(f"{name}.weight", net.channels[x])
    length = net.graph.add("Add", net.graph.add("ReduceL2", x, np.array([1])), np.array(1e-10))
    return net.add("Mul", net.add("Div", x, length), gamma.reshape(1, -1, 1, 1))


def face_channels(net: Layers, x: str, name: str, channels: int, kernel: int) -> str:
    """A head's first four channels. The rest, for heads and bodies, only serve training."""
    weight, bias = net.conv_weights(name, (channels, net.channels[x], kernel, kernel))
    return net.fixed_conv(x, weight[:4], bias[:4])


def add_max_in_out_head(net: Layers, scores: str, boxes: str, votes: Votes) -> None:
    """Publish a level whose background and face logits are each the largest of their votes."""
    graph, axis = net.graph, np.array([1])
    parts = [
        graph.add("Slice", scores, np.array([v.start]), np.array([v.stop]), axis) for v in votes
    ]
    add_head(graph, [*(graph.add("ReduceMax", part, axis) for part in parts), boxes])
