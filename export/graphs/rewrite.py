"""Rewrites that keep a network's results and make it cheaper to run."""

import numpy as np
from onnx import NodeProto, TensorProto

from facesieve.export.card import Input
from facesieve.export.graphs.graph import Graph, attributes
from facesieve.export.graphs.reorder import fold_negated_copies, narrow_before_pooling


def add_head(graph: Graph, maps: list[str]) -> None:
    """Publish one level's NCHW maps (scores, boxes, landmarks) as the next NHWC `head`."""
    joined = graph.add("Concat", *maps, axis=1) if len(maps) > 1 else maps[0]
    graph.outputs[f"head{len(graph.outputs)}"] = graph.add("Transpose", joined, perm=[0, 2, 3, 1])


def simplify(graph: Graph) -> None:
    graph.prune()
    _fold_factors(graph)
    fold_negated_copies(graph)
    narrow_before_pooling(graph)
    while any(_merge_convs(graph, concat) for concat in graph.of_type("Concat")):
        graph.prune()


def take_pixels(graph: Graph, spec: Input, exact_border: bool = True) -> None:
    """Make the graph take uint8 NHWC RGB, folding what it can into the first convolutions.

    Folding the mean into a padded convolution makes its border black instead of grey. Without
    `exact_border` that is accepted, so that the convolution can read the bytes as they are.
    """
    mean, scale = (np.full(3, value, np.float32) for value in (spec.mean, spec.scale))
    order = [2, 1, 0] if spec.channels == "bgr" else [0, 1, 2]
    old, first = graph.input, graph.consumers(graph.input)
    graph.input, graph.input_type = "pixels", TensorProto.UINT8
    width, height = spec.size or ("width", "height")
    graph.input_shape = [graph.input_shape[0], height, width, 3]
    x = graph.add("Cast", graph.input, to=TensorProto.FLOAT)
    x = graph.add("Transpose", x, perm=[0, 3, 1, 2])

    if all(graph.is_conv(node) and _groups(node) == 1 for node in first):
        subtract = exact_border and mean.any() and any(map(_is_padded, first))
        if subtract:
            x = graph.add("Sub", x, mean[order].reshape(1, 3, 1, 1))
        for conv in first:
            weight, bias = graph.conv_weights(conv)
            weight = weight * scale[:, None, None]
            if not subtract:
                bias = bias - weight.sum((2, 3)) @ mean
            graph.set_conv_weights(conv, weight[:, order], bias)
    else:
        if spec.channels == "bgr":
            x = graph.add("Gather", x, np.array(order), axis=1)
        if mean.any():
            x = graph.add("Sub", x, mean.reshape(1, 3, 1, 1))
        if (scale != 1).any():
            x = graph.add("Mul", x, scale.reshape(1, 3, 1, 1))
    graph.replace(old, x, first)


def _groups(conv: NodeProto) -> int:
    return int(attributes(conv).get("group", 1))


def _is_padded(conv: NodeProto) -> bool:
    settings = attributes(conv)
    return any(settings.get("pads", [])) or b"SAME" in settings.get("auto_pad", b"")


def _fold_factors(graph: Graph) -> None:
    """A convolution times one number is a convolution."""
    for node in graph.of_type("Mul"):
        conv, factor = graph.producer(node.input[0]), graph.constants.get(node.input[1])
        if conv is None or factor is None or factor.size != 1:
            continue
        if graph.is_conv(conv) and graph.use_count(conv.output[0]) == 1:
            weight, bias = graph.conv_weights(conv)
            graph.set_conv_weights(conv, weight * factor.item(), bias * factor.item())
            graph.replace(node.output[0], conv.output[0])
    graph.prune()


def _merge_convs(graph: Graph, concat: NodeProto) -> bool:
    """Replace a concatenation of like convolutions with one wider convolution."""
    convs = [node for node in map(graph.producer, concat.input) if node and graph.is_conv(node)]
    if attributes(concat)["axis"] != 1 or len(convs) != len(concat.input):
        return False
    weights, biases = zip(*map(graph.conv_weights, convs), strict=True)
    settings = [attributes(conv) | {"group": 1} for conv in convs]
    if any(graph.use_count(name) > 1 for name in concat.input) or any(
        s != settings[0] or w.shape[1:] != weights[0].shape[1:]
        for s, w in zip(settings, weights, strict=True)
    ):
        return False
    sources = [conv.input[0] for conv in convs]
    if len(set(sources)) == 1 and all(_groups(conv) == 1 for conv in convs):
        source = sources[0]
    elif all(_groups(c) == len(w) and w.shape[1] == 1 for c, w in zip(convs, weights, strict=True)):
        source = graph.add("Concat", *sources, axis=1)  # depthwise, so each keeps its own input
        settings[0]["group"] = sum(map(len, weights))
    else:
        return False
    merged = graph.add("Conv", source, np.concat(weights), np.concat(biases), **settings[0])
    graph.replace(concat.output[0], merged)
    return True
