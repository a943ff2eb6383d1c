"""What every CPU back end must do."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from facesieve.engine.backend import open_backend
from facesieve.engine.backends import openvino
from facesieve.engine.recipe import prepare
from facesieve.engine.settings import Settings
from facesieve.export.errors import RunError

both = pytest.mark.parametrize("name", ["native", "openvino", "onnxruntime"])


def pnet(precision="fp32"):
    return Path(prepare(Settings(detector="mtcnn", precision=precision)).graphs["pnet"])


@pytest.fixture
def batch(portrait):
    return np.stack([portrait[100:340:4, 150:390:4], portrait[:60, :60]])


@both
@pytest.mark.parametrize("recurring", [False, True])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("int8", 0.1)])
def test_outputs_match_the_reference(name, recurring, precision, tolerance, batch):
    expected = open_backend("onnxruntime").load(pnet()).run(batch)["head0"]
    head = open_backend(name).load(pnet(precision)).run(batch, recurring)["head0"]
    assert (head.dtype, head.shape) == (np.float32, (2, 25, 25, 6))
    assert np.abs(head - expected).mean() < tolerance


@both
def test_a_picture_in_a_batch_equals_that_picture_alone(name, batch):
    network = open_backend(name).load(pnet())
    together = network.run(batch)["head0"].copy()
    batch.flags.writeable = False
    for index in range(2):
        alone = network.run(batch[index : index + 1], recurring=True)["head0"]
        np.testing.assert_allclose(alone[0], together[index], atol=1e-4)


@both
def test_a_damaged_graph_is_our_error(name, tmp_path, batch):
    (tmp_path / "bad.onnx").write_bytes(b"not a graph")
    with pytest.raises(RunError):
        open_backend(name).load(tmp_path / "bad.onnx").run(batch)


def test_engines_are_cached_safely_and_rebuilt_when_damaged(tmp_path, monkeypatch, batch):
    graph = pnet()
    monkeypatch.setenv("FACESIEVE_CACHE", str(tmp_path))

    def run(_=None):
        return open_backend("openvino").load(graph).run(batch, recurring=True)["head0"].tolist()

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(run, range(4))
    (engine,) = (tmp_path / "openvino").iterdir()
    written = engine.stat().st_ino
    assert others == [first] * 3
    assert run() == first
    assert engine.stat().st_ino == written
    engine.write_bytes(engine.read_bytes()[:-100] + bytes(100))
    assert run() == first
    assert engine.stat().st_ino != written


def test_engines_in_memory_are_bounded(monkeypatch):
    monkeypatch.setattr(openvino, "MAX_ENGINES", 3)
    network = open_backend("openvino").load(pnet())
    for side in range(12, 24, 2):
        network.run(np.zeros((1, side, side, 3), np.uint8), recurring=True)
    assert [shape[1] for shape in network._engines] == [18, 20, 22]
