"""Exact rewrites that swap or merge linear steps, so that they touch fewer channels."""

import numpy as np

from facesieve.export.graphs.graph import Graph, attributes


def fold_negated_copies(graph: Graph) -> None:
    """A convolution of (y, -y) is a convolution of y, half as wide."""
    for concat in graph.of_type("Concat"):
        negation = graph.producer(concat.input[-1])
        if negation is None or negation.op_type != "Neg" or attributes(concat)["axis"] != 1:
            continue
        if list(concat.input) != [negation.input[0], negation.output[0]]:
            continue
        for conv in graph.consumers(concat.output[0]):
            if graph.is_conv(conv) and attributes(conv).get("group", 1) == 1:
                weight, bias = graph.conv_weights(conv)
                plus, minus = np.split(weight, 2, axis=1)
                graph.set_conv_weights(conv, plus - minus, bias)
                conv.input[0] = concat.input[0]
    graph.prune()


def narrow_before_pooling(graph: Graph) -> None:
    """An average pool and a 1x1 convolution commute, so pool whichever map is narrower."""
    for pool in graph.of_type("AveragePool"):
        settings, readers = attributes(pool), graph.consumers(pool.output[0])
        counts_padding = settings.pop("count_include_pad", 0)
        if settings != {"kernel_shape": [3, 3], "pads": [1] * 4}:
            continue
        if graph.use_count(pool.output[0]) != 1 or not readers or not graph.is_conv(readers[0]):
            continue
        weight, bias = graph.conv_weights(conv := readers[0])
        geometry = attributes(conv)
        plain = not any(geometry.get("pads", [])) and set(geometry.get("strides", [1])) == {1}
        if not plain or geometry.get("group", 1) != 1 or weight.shape[2:] != (1, 1):
            continue
        if len(weight) >= weight.shape[1]:
            continue
        if counts_padding:  # the border would thin out a bias that came first
            box = np.full((len(weight), 1, 3, 3), 1 / 9)
            swapped = graph.conv(graph.conv(pool.input[0], weight), box, bias, groups=len(weight))
        else:
            swapped = graph.add("AveragePool", graph.conv(pool.input[0], weight, bias), **settings)
        graph.replace(conv.output[0], swapped)
    graph.prune()
