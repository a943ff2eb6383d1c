"""Our INT8 kernels, against ONNX Runtime on the same graphs."""

import io
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from facesieve.engine.backend import open_backend
from facesieve.engine.backends.native import compiled, packing
from facesieve.engine.backends.native import network as native
from facesieve.engine.backends.native.network import NativeNetwork
from facesieve.engine.backends.onnxruntime import OnnxRuntimeNetwork
from facesieve.engine.backends.openvino import OpenVinoNetwork
from facesieve.engine.recipe import prepare
from facesieve.engine.settings import Settings
from facesieve.export.card import Input
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.quantize import quantise, quantised_tensors
from facesieve.export.graphs.rewrite import add_head, take_pixels
from facesieve.export.ranges import Range
from facesieve.kernels.int8.isa import usable_isas
from support.guarded import guarded, needs_guard_pages

pytestmark = pytest.mark.skipif(not usable_isas(), reason="the kernels need an x86 CPU with AVX2")


class Net:
    """A small network with random weights."""

    def __init__(self):
        self.graph, self.random = Graph(), np.random.default_rng(0)
        self.add, self.input = self.graph.add, self.graph.input

    def conv(self, x, inputs, outputs, window=3, groups=1, **geometry):
        weight = self.random.normal(size=(outputs, inputs // groups, window, window))
        bias = self.random.normal(size=outputs)
        return self.graph.conv(x, weight / weight[0].size ** 0.5, bias, groups=groups, **geometry)

    def prelu(self, x, channels):
        return self.add("PRelu", x, self.random.uniform(-0.5, 1.2, (channels, 1, 1)))

    def pool(self, x, window, op="MaxPool", **settings):
        return self.add(op, x, kernel_shape=[window] * 2, strides=[2, 2], **settings)

    def saved(self, path, *heads):
        graph = self.graph
        for head in heads:
            add_head(graph, [head])
        take_pixels(graph, Input(mean=128, scale=1 / 64) if heads else Input(), exact_border=False)
        public, names = dict(graph.outputs), quantised_tensors(graph)
        graph.outputs |= {f"seen {name}": name for name in names}
        seen = OnnxRuntimeNetwork(graph.to_model().SerializeToString()).run(noise(1, 64, 64))
        graph.outputs = public
        summaries = (np.min, np.max, np.mean)
        ranges = {
            name: Range(*(f(seen[f"seen {name}"], (0, 2, 3)).tolist() for f in summaries))
            for name in names
        }
        quantise(graph, ranges)
        onnx.save(graph.to_model(), path)
        return path


def mobile(net):
    x = net.add("Relu", net.conv(net.input, 3, 16, stride=2))
    x = net.add("Relu", net.conv(net.conv(x, 16, 10, 1), 10, 10, groups=10))
    x = net.prelu(net.conv(x, 10, 10, groups=10, stride=2), 10)
    return [net.conv(net.pool(x, 2), 10, 10, groups=10), net.conv(x, 10, 7, stride=2)]


def pyramid(net):
    fine = net.conv(net.add("Relu", net.conv(net.input, 3, 12)), 12, 8)
    coarse = net.conv(net.pool(fine, 2, "AveragePool", ceil_mode=1), 8, 8, 1)
    how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    doubled = net.add("Resize", coarse, "", np.array([1.0, 1, 2, 2]), mode="nearest", **how)
    return [net.conv(net.add("Relu", net.add("Add", fine, doubled)), 8, 5)]


def embedder(net):
    """Like SFace: it centres its own input, and its last window is the whole map."""
    x = net.add("Mul", net.add("Sub", net.input, np.array([128.0])), np.array([1 / 128]))
    x = net.prelu(net.conv(net.prelu(net.conv(x, 3, 10), 10), 10, 10, groups=10, stride=2), 10)
    net.graph.outputs = {"head0": net.add("Flatten", net.conv(x, 10, 6, 7, pad=0))}
    return []


def cascade(net):
    x = net.pool(net.prelu(net.conv(net.input, 3, 10, pad=0), 10), 3, ceil_mode=1)
    x = net.pool(net.prelu(net.conv(x, 10, 16, pad=0), 16), 2, ceil_mode=1)
    return [net.conv(net.prelu(net.conv(x, 16, 9, 2, pad=0), 9), 9, 6, 1)]


SHAPES = {
    mobile: [(1, 32, 32), (3, 38, 202), (1, 130, 34)],
    pyramid: [(1, 2, 2), (2, 18, 66), (1, 50, 14)],
    embedder: [(1, 14, 14), (19, 14, 14), (3, 13, 13)],
    cascade: [(5, 24, 24), (1, 17, 131), (2, 48, 15)],
}


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("graphs"), {}
    for build in SHAPES:
        net = Net()
        made[build] = net.saved(folder / f"{build.__name__}.onnx", *build(net))
    return made


def noise(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 256, (*shape, 3), np.uint8)


def only_kernels(path, isa=None):
    isa = isa or usable_isas()[-1]
    return NativeNetwork(compiled(path, isa), isa, lambda: pytest.fail("OpenVINO was asked"))


def as_written(path, pixels):
    """Node by node in floating point, with none of ONNX Runtime's own integer kernels."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, {"pixels": pixels}), strict=True))


@pytest.mark.parametrize("build", SHAPES)
def test_every_instruction_set_gives_the_graphs_result_and_the_same_bytes(build, graphs):
    networks = [only_kernels(graphs[build], isa) for isa in usable_isas()]
    for shape in SHAPES[build]:
        pixels = noise(*shape)
        first, *others = (network.run(pixels) for network in networks)
        for name, expected in as_written(graphs[build], pixels).items():
            assert first[name].shape == expected.shape
            # A tie in rounding may move a value by a step.
            error = np.abs(first[name] - expected)
            assert error.max() < 0.1
            assert error.mean() < 0.01
            assert all(np.array_equal(other[name], first[name]) for other in others)


@pytest.mark.parametrize("spread", [3, 20, 1000])
def test_no_chain_of_16_bit_sums_can_overflow(spread):
    """Each channel meets the pixels that raise its sums most, and those that lower them most."""
    weight = np.random.default_rng(spread).normal(0, spread, (4, 20, 3, 3)).clip(-63, 63)
    steps = packing._steps(weight.astype(np.int8), 1)[0].reshape(-1, 8, 2).astype(int)
    packed, done, ends = io.BytesIO(packing.chained(weight.astype(np.int8), 1)), 0, []
    totals = np.frombuffer(packed.read(16), np.int32).astype(int)
    while done < len(steps):
        ends.append(int.from_bytes(packed.read(8), "little") // 8)
        biases = np.frombuffer(packed.read(16), np.int16).astype(int)
        chain = np.frombuffer(packed.read(16 * (ends[-1] - done)), np.int8).reshape(-1, 8, 2)
        assert np.array_equal(chain[: len(steps) - done], steps[done : ends[-1]])
        assert (biases + 255 * chain.clip(min=0).sum((0, 2), int)).max() < 2**15
        assert (biases + 255 * chain.clip(max=0).sum((0, 2), int)).min() >= -(2**15)
        totals, done = totals + biases.reshape(4, 2).sum(1), ends[-1]
    assert not totals.any()
    assert (len(ends) < 3) == (spread == 3)


@pytest.mark.parametrize("build", SHAPES)
def test_no_result_depends_on_what_the_memory_held_and_none_is_written_past_it(build, graphs):
    for shape, isa in product(SHAPES[build], (usable_isas()[0], usable_isas()[-1])):
        network, pixels = only_kernels(graphs[build], isa), noise(*shape)
        clean = {name: head.copy() for name, head in network.run(pixels).items()}
        for byte in (0, 255):
            network._memory[:] = byte
            assert all(np.array_equal(clean[k], v) for k, v in network.run(pixels).items())
            assert (network._memory[network._plans[pixels.shape].size :] == byte).all()


def test_kernels_for_windows_call_nothing_outside_them(graphs, monkeypatch):
    monkeypatch.setattr("llvmlite.binding.get_process_triple", lambda: "x86_64-pc-windows-msvc")
    assert b"chkstk" not in compiled(graphs[mobile], usable_isas()[0]).code


@needs_guard_pages
@pytest.mark.parametrize("build", SHAPES)
def test_nothing_past_the_pixels_is_read(build, graphs):
    pixels = noise(*SHAPES[build][1])
    last = guarded(pixels.shape)
    last[...] = pixels
    network = only_kernels(graphs[build])
    assert np.array_equal(network.run(last)["head0"].copy(), network.run(pixels)["head0"])


@pytest.mark.parametrize("shape", [(1, 33, 40), (1, 32, 16)])
def test_openvino_takes_a_shape_that_is_not_covered(shape, graphs):
    head = open_backend("native").load(graphs[mobile]).run(noise(*shape))["head0"]
    assert np.abs(head - as_written(graphs[mobile], noise(*shape))["head0"]).mean() < 0.05


@pytest.mark.parametrize(
    "layer",
    [
        lambda net, x: net.conv(x, 8, 8, 5),
        lambda net, x: net.conv(x, 8, 8, dilation=2),
        lambda net, x: net.conv(x, 8, 8, groups=2),
        lambda net, x: net.conv(x, 8, 8, pad=(0, 1), stride=2),
        lambda net, x: net.conv(x, 8, 8, pad=0),
        lambda net, x: net.pool(x, 3, pads=[1] * 4),
        lambda net, x: net.add("Sigmoid", x),
    ],
)
def test_openvino_takes_a_graph_that_is_not_covered(layer, tmp_path):
    net = Net()
    x = layer(net, net.conv(net.input, 3, 8))
    path = net.saved(tmp_path / "net.onnx", net.conv(x, 8, 4))
    assert isinstance(open_backend("native").load(path), OpenVinoNetwork)


@pytest.mark.parametrize("detector", ["mtcnn", "yunet", "yunet-s", "scrfd-500m", "scrfd-2.5g"])
def test_the_kernels_run_these_detectors_by_default(detector, request, portrait):
    if detector != "mtcnn":
        request.getfixturevalue("models")
    recipe = prepare(Settings(detector=detector))
    for name, path in recipe.graphs.items():
        side = {"rnet": 24, "onet": 48}.get(name, 128)
        pixels = np.ascontiguousarray(portrait[None, ::4, ::4][:, :side, :side])
        network = recipe.backend().load(Path(path))
        assert isinstance(network, NativeNetwork)
        head, expected = network.run(pixels)["head0"], as_written(path, pixels)["head0"]
        assert np.abs(head - expected).mean() < 0.04 * expected.std()


def test_a_program_is_cached_and_built_again_when_damaged(graphs, tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIEVE_CACHE", str(tmp_path))
    isa = usable_isas()[0]
    program = compiled(graphs[cascade], isa)
    (file,) = (tmp_path / "native").iterdir()
    written = file.stat().st_ino
    assert compiled(graphs[cascade], isa) == program
    assert file.stat().st_ino == written
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert compiled(graphs[cascade], isa) == program
    assert file.stat().st_ino != written


def test_a_giants_memory_is_given_back_and_plans_are_bounded(graphs, monkeypatch):
    monkeypatch.setattr(native, "KEPT_BYTES", 1 << 20)
    monkeypatch.setattr(native, "KEPT_RUNS", 2)
    monkeypatch.setattr(native, "MAX_PLANS", 3)
    network = only_kernels(graphs[cascade])
    network.run(noise(1, 600, 600))
    network.run(noise(1, 24, 24))
    assert len(network._memory) > 4 << 20
    for side in range(30, 24, -1):
        network.run(noise(1, side, side))
    assert len(network._memory) < 1 << 20
    assert len(network._plans) == 3


@pytest.mark.parametrize(("limit", "names"), [("avx2", ["AVX2"]), ("SSE41", [])])
def test_onednns_limit_applies(limit, names, monkeypatch):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert [isa.name for isa in usable_isas.__wrapped__()] == names
