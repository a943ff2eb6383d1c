"""What a graph needs before a GPU can run it in batches."""

import math
from typing import Any

import numpy as np

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Array, Graph, attributes
from facesieve.export.graphs.session import open_session
from facesieve.export.graphs.top import LEAST_GPU_SIDE

_CROP_SIDES = {"rnet": 24, "onet": 48}


def declare_input(graph: Graph, card: Card, name: str) -> list[int]:
    """Write into the input's shape what an engine may be built for; give each output's width.

    A side that varies is named like `32*rows`: the number is its least length. The batch is fixed
    at one if the graph, as some exports do, would mix up several pictures.
    """
    least = card.input.multiple * math.ceil(LEAST_GPU_SIDE / card.input.multiple)
    if card.decoder == "mtcnn" and name in _CROP_SIDES:
        graph.input_shape[1:3] = [_CROP_SIDES[name]] * 2
    sides = [side if isinstance(side, int) else 2 * least for side in graph.input_shape[1:3]]
    pixels = np.random.default_rng(0).integers(0, 256, (2, *sides, 3), np.uint8)

    model = graph.to_model().SerializeToString()
    session = open_session(model)
    alone = session.run(None, {graph.input: pixels[1:]})
    if not _batches(session, {graph.input: pixels}, alone):
        graph.input_shape[0] = 1
    if isinstance(graph.input_shape[1], str):
        graph.input_shape[1:3] = [f"{least}*rows", f"{least}*columns"]
    return [output.shape[-1] for output in alone]


def replace_matrix_products(graph: Graph) -> None:
    """TensorRT-RTX has none in FP32 on Turing cards, so write them in other operators."""
    for node in graph.of_type("Gemm"):
        settings, weight = attributes(node), graph.constants.get(node.input[1])
        if weight is None or settings.get("transA"):
            continue
        weight = settings.get("alpha", 1) * (weight if settings.get("transB") else weight.T)
        x = graph.add("Unsqueeze", node.input[0], np.array([2, 3]))
        x = graph.add("Flatten", graph.conv(x, weight[:, :, None, None]))
        for bias in filter(None, node.input[2:]):
            x = graph.add("Add", x, graph.add("Mul", bias, np.array(settings.get("beta", 1.0))))
        graph.replace(node.output[0], x)
    for node in graph.of_type("MatMul"):
        if all(graph.constants[name].ndim > 1 for name in node.input if name in graph.constants):
            left = graph.add("Unsqueeze", node.input[0], np.array([-1]))
            terms = graph.add("Mul", left, graph.add("Unsqueeze", node.input[1], np.array([-3])))
            graph.replace(node.output[0], graph.add("ReduceSum", terms, np.array([-2]), keepdims=0))


def _batches(session: Any, pair: dict[str, Array], second: list[Array]) -> bool:
    try:
        together = session.run(None, pair)
    except Exception:  # its exceptions share no narrower base
        return False
    return all(
        both[1:].shape == one.shape and np.allclose(both[1:], one, atol=1e-3 * np.abs(one).max())
        for both, one in zip(together, second, strict=True)
    )
