import platform
import subprocess
import sys

import numpy as np
import pytest

from facesieve.bench.calibration.watcher import _Watched
from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.export import ranges, store
from facesieve.export.build import exported
from facesieve.export.card import Input, load_card
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.quantize import DENSE_WEIGHT_LIMIT, quantise
from facesieve.export.graphs.rewrite import take_pixels
from support.needs import require_program


def lopsided_network():
    """Its channels differ twenty-fold in range, which one scale alone would serve badly."""
    graph, random = Graph(), np.random.default_rng(0)
    spread = np.geomspace(1, 20, 8).reshape(-1, 1, 1, 1)
    x = graph.add("Relu", graph.conv(graph.input, random.normal(size=(8, 3, 3, 3)), pad=0))
    x = graph.add("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = graph.conv(x, random.normal(size=(8, 8, 1, 1)) * spread)
    graph.outputs["out"] = graph.conv(x, random.normal(size=(8, 1, 3, 3)) / spread, groups=8)
    take_pixels(graph, Input(mean=128, scale=1 / 128))
    return graph


@pytest.mark.parametrize("symmetric", [False, True])
def test_every_channel_stays_close_to_float(portrait, symmetric):
    pixels = np.ascontiguousarray(portrait[None, ::4, ::4])
    watched = _Watched(lopsided_network(), 1)
    expected = watched.run(pixels)["out"]
    graph = lopsided_network()
    quantise(graph, watched.ranges(), symmetric)
    # Only GPUs run the symmetric form in integers.
    network = OnnxRuntimeNetwork(graph.to_model().SerializeToString(), as_written=symmetric)
    result = network.run(pixels)["out"]
    error = (result - expected).std((0, 2, 3)) / expected.std((0, 2, 3))
    assert 0 < error.max() < 0.08
    assert len(graph.of_type("QuantizeLinear")) == 3

    dense = [w for w in graph.constants.values() if w.dtype == np.int8 and w.shape[1:2] == (8,)]
    assert np.abs(dense).max() == (127 if symmetric else DENSE_WEIGHT_LIMIT)


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates an older x86 CPU on Linux")
def test_that_holds_with_avx2_and_no_vnni():
    haswell = [require_program("qemu-x86_64"), "-cpu", "Haswell"]
    test = f"{__file__}::{test_every_channel_stays_close_to_float.__name__}"
    subprocess.run([*haswell, sys.executable, "-m", "pytest", "-q", test], check=True)


@pytest.mark.parametrize("path", sorted(ranges.SHIPPED.glob("*.json")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_shipped_ranges_fit_their_graphs(models, path):
    card = load_card(path.stem.rpartition("-")[0])
    weights, sha256 = store.checked_weights(card)
    assert ranges.find_ranges(card, sha256) == path
    graphs = exported(card, weights, sha256, "int8")
    assert any(b"QuantizeLinear" in graph.read_bytes() for graph in graphs.values())
