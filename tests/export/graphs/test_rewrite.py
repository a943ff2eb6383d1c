import numpy as np
import onnxruntime
import pytest

from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.export import store
from facesieve.export.build import float_graphs
from facesieve.export.card import Input, load_card
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.rewrite import add_head, simplify, take_pixels

PIXELS = np.random.default_rng(0).integers(0, 256, (2, 96, 160, 3), np.uint8)


def run(graph, x):
    session = onnxruntime.InferenceSession(graph.to_model().SerializeToString())
    return session.run(None, {graph.input: x})[0]


@pytest.mark.parametrize("first", ["padded", "unpadded", "pool"])
def test_taking_pixels_equals_normalising_by_hand(first):
    graph, random = Graph(), np.random.default_rng(1)
    x = graph.add("MaxPool", graph.input, kernel_shape=[2, 2]) if first == "pool" else graph.input
    weight = random.normal(size=(4, 3, 3, 3))
    graph.outputs["out"] = graph.conv(x, weight, random.normal(size=4), pad=int(first == "padded"))
    spec = Input("bgr", (104, 117, 123), (0.01, 0.02, 0.03))
    by_hand = ((PIXELS[..., ::-1] - spec.mean) * spec.scale).transpose(0, 3, 1, 2)
    expected = run(graph, by_hand.astype(np.float32))
    take_pixels(graph, spec)
    np.testing.assert_allclose(run(graph, PIXELS), expected, atol=1e-4)


def test_separable_heads_merge_into_two_convolutions():
    graph, random = Graph(), np.random.default_rng(2)
    maps = []
    for width in (1, 4, 10):
        x = graph.conv(graph.input, random.normal(size=(width, 3, 1, 1)), random.normal(size=width))
        x = graph.conv(x, random.normal(size=(width, 1, 3, 3)), groups=width)
        maps.append(graph.add("Mul", x, np.array(0.5 * width)))
    add_head(graph, maps)
    x = random.normal(size=(1, 3, 8, 8)).astype(np.float32)
    expected = run(graph, x)
    simplify(graph)
    assert [node.op_type for node in graph.nodes] == ["Conv", "Conv", "Transpose"]
    np.testing.assert_allclose(run(graph, x), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["yunet", "yunet-s", "scrfd-500m", "scrfd-2.5g"])
def test_exports_give_the_publishers_boxes_at_any_batch_and_size(models, name):
    card = load_card(name)
    path = store.find_weights(card)
    ours = OnnxRuntimeNetwork(float_graphs(card, path)["net"].to_model().SerializeToString())
    assert ours.run(PIXELS)["head0"].shape[:3] == (2, 12, 20)

    pixels = np.random.default_rng(3).integers(0, 256, (1, 640, 640, 3), np.uint8)
    x = pixels[..., ::-1] if card.input.channels == "bgr" else pixels
    x = ((x - card.input.mean) * card.input.scale).transpose(0, 3, 1, 2).astype(np.float32)
    theirs = onnxruntime.InferenceSession(path)
    boxes = theirs.run(None, {theirs.get_inputs()[0].name: x})[6 if "yunet" in name else 3]
    head = ours.run(pixels)["head0"]
    np.testing.assert_allclose(
        head[..., 2 : 2 + boxes.size // 6400].ravel(), boxes.ravel(), atol=1e-3
    )
