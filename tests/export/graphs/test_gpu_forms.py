from typing import get_args

import numpy as np
import pytest
from onnx import TensorProto

from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.engine.backends.tensorrt.client.anchored import GpuAnchored
from facesieve.engine.backends.tensorrt.server.answers import top_rows
from facesieve.export.card import Anchors, Card, Input, Level
from facesieve.export.graphs.gpu_form import declare_input, replace_matrix_products
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.half import to_half
from facesieve.export.graphs.rewrite import add_head, take_pixels
from facesieve.export.graphs.top import TOP, add_top

KINDS = get_args(Anchors.__annotations__["score"])
LEVELS = [Level(4, [8, 12, 16]), Level(32, [64])]
PIXELS = np.random.default_rng(0).integers(0, 256, (1, 128, 160, 3), np.uint8)


def run(graph, pixels=PIXELS):
    return OnnxRuntimeNetwork(graph.to_model().SerializeToString()).run(pixels)


def detector(kind, bias=0.0):
    """Random heads, one of more rows than `top` holds and one of fewer, and their decoder."""
    card = Card(licence="", anchors=Anchors(LEVELS, kind, landmarks=5))
    graph, random = Graph(), np.random.default_rng(1)
    widths = [len(level.sizes) * (15 + (kind not in KINDS[:2])) for level in LEVELS]
    for level, width in zip(LEVELS, widths, strict=True):
        weight = random.normal(size=(width, 3, 1, 1))
        x = graph.conv(graph.input, weight, np.full(width, bias), stride=level.stride)
        add_head(graph, [graph.add("Sigmoid", x) if kind.startswith("prob") else x])
    take_pixels(graph, Input(mean=127.5, scale=1 / 128))
    add_top(graph, card.anchors, widths)
    return graph, GpuAnchored(card, {}, {})


def decoded(decoder, outputs, threshold):
    return decoder.decode([outputs[f"head{i}"][0] for i in range(2)], 160, 128, threshold)


def top_of(outputs, threshold):
    heads = tuple(outputs[f"head{i}"].shape[1:] for i in range(2))
    return top_rows(outputs["top"], heads, [threshold])[0]


@pytest.mark.parametrize("kind", KINDS)
def test_top_decodes_exactly_as_the_heads_do_or_says_that_it_overflows(kind):
    graph, decoder = detector(kind)
    outputs = run(graph)
    scores = np.sort(decoded(decoder, outputs, 0.0)[:, 4])[::-1]
    for threshold in (1.0, *scores[[0, 30, TOP - 20]].tolist()):
        expected = decoded(decoder, outputs, threshold)
        found = decoder.decode_top(top_of(outputs, threshold), 160, 128, threshold)
        np.testing.assert_array_equal(found, expected)
    assert len(found) > 200
    assert top_of(outputs, float(scores[4 * TOP])) is None


def test_a_head_that_is_not_a_number_is_not_hidden():
    graph, _ = detector("logit", bias=np.nan)
    assert top_of(run(graph), 0.99) is None


def test_fp16_leaves_a_normalisation_in_fp32():
    def normalised():
        graph = Graph()
        x = graph.add("Relu", graph.conv(graph.input, np.full((2, 3, 1, 1), 3.0), np.ones(2)))
        norm = graph.add("ReduceSum", graph.add("Mul", x, x), np.array([1]))  # past 65,504
        x = graph.add("Div", x, graph.add("Sqrt", norm))
        add_head(graph, [graph.conv(x, np.full((1, 2, 3, 3), 0.3))])
        take_pixels(graph, Input())
        return graph

    to_half(graph := normalised())
    assert {graph.constants[conv.input[1]].dtype.name for conv in graph.of_type("Conv")} == {
        "float16"
    }
    (square,) = graph.of_type("Mul")
    assert graph.producer(square.input[0]).attribute[0].i == TensorProto.FLOAT
    found = run(graph)["head0"]
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, run(normalised())["head0"], rtol=3e-3)


@pytest.mark.parametrize(("order", "batch"), [([0, 2, 3, 1], "batch"), ([2, 3, 0, 1], 1)])
def test_a_graph_that_mixes_pictures_up_is_not_batched(order, batch):
    graph = Graph()
    x = graph.add("Transpose", graph.conv(graph.input, np.ones((5, 3, 1, 1))), perm=order)
    shape = graph.add("Concat", graph.add("Shape", graph.input, end=1), np.array([-1, 5]), axis=0)
    graph.outputs["head0"] = graph.add("Reshape", x, shape)
    take_pixels(graph, Input())
    assert declare_input(graph, Card(licence="", input=Input(multiple=24)), "net") == [5]
    assert graph.input_shape == [batch, "48*rows", "48*columns", 3]


def test_matrix_products_are_replaced_by_their_equals():
    graph, random = Graph(), np.random.default_rng(0)
    x = graph.add("Flatten", graph.add("GlobalAveragePool", graph.input))
    x = graph.add("Gemm", x, random.normal(size=(3, 4)), random.normal(size=4), alpha=2.0, beta=3.0)
    x = graph.add("Gemm", x, random.normal(size=(6, 4)), transB=1)
    x = graph.add("Reshape", x, np.array([-1, 2, 3]))
    x = graph.add("MatMul", x, graph.add("Transpose", x, perm=[0, 2, 1]))
    graph.outputs["out"] = graph.add("MatMul", x, random.normal(size=(2, 5)))
    take_pixels(graph, Input())
    expected = run(graph)["out"]
    replace_matrix_products(graph)
    np.testing.assert_allclose(run(graph)["out"], expected, rtol=1e-4)
    assert not graph.of_type("Gemm", "MatMul")
