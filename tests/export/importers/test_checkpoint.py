import os
import sys
from collections import OrderedDict

import numpy as np
import pytest

from facesieve.export.errors import ConfigError
from facesieve.export.graphs.reorder import fold_negated_copies, narrow_before_pooling
from facesieve.export.importers.shared.checkpoint import (
    Checkpoint,
    Layers,
    load_checkpoint,
    synthetic_tensor,
)
from support.synthetic import run_graph, save_checkpoint, synthetic_input

torch = pytest.importorskip("torch", reason="needs the export extra")

KERNEL = np.random.default_rng(0).normal(size=(8, 3, 3, 3)).astype(np.float32)
both_containers = pytest.mark.parametrize("legacy", [True, False], ids=["legacy", "zip"])


@both_containers
@pytest.mark.parametrize("wrapper", [None, "state_dict", "net_state_dict", "weight"])
def test_wrappers_and_prefixes_are_removed(tmp_path, legacy, wrapper):
    path = save_checkpoint(
        tmp_path / "w.pth", {"a.weight": KERNEL}, legacy=legacy, wrapper=wrapper, prefix="module."
    )
    np.testing.assert_array_equal(load_checkpoint(path).take("a.weight", 8, 3, 3, 3), KERNEL)


def test_tensors_pickled_as_pytorch_0_3_did_are_read(tmp_path):
    class OldTensor:
        def __reduce__(self):
            storage = torch.arange(6.0)._typed_storage()
            return torch._utils._rebuild_tensor, (storage, 0, (2, 3), (3, 1))

    torch.save(OrderedDict(a=OldTensor()), tmp_path / "w.pth", _use_new_zipfile_serialization=False)
    assert load_checkpoint(tmp_path / "w.pth").take("a", 2, 3).tolist() == [[0, 1, 2], [3, 4, 5]]


@both_containers
@pytest.mark.parametrize("share", [0, 0.3, 0.95])
def test_a_cut_off_file_names_the_tensor_that_was_wanted(tmp_path, legacy, share):
    path = save_checkpoint(tmp_path / "w.pth", {"a.weight": KERNEL}, legacy=legacy)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(ConfigError, match=r"a\.weight cannot be read: the file is cut off"):
        load_checkpoint(path).take("a.weight", 8, 3, 3, 3)


@both_containers
def test_code_in_a_checkpoint_is_not_run(tmp_path, legacy):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"a": MakesFolder()}, tmp_path / "w.pth", _use_new_zipfile_serialization=not legacy)
    with pytest.raises(ConfigError, match="holds more than weights"):
        load_checkpoint(tmp_path / "w.pth").take("a")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("b", "b is missing"), ("a", r"\[8, 3, 3, 3\], not \[2\]"), ("nan", "not numbers")],
)
def test_a_tensor_that_does_not_fit_is_named(name, message):
    with pytest.raises(ConfigError, match=message):
        Checkpoint({"a": KERNEL, "nan": np.array([1, np.nan])}, "w.pth").take(name, 2)


def test_pytorch_is_kept_out_of_a_process_that_has_not_loaded_it(tmp_path, monkeypatch):
    path = save_checkpoint(tmp_path / "w.pth", {"a": KERNEL, "names": KERNEL[0]}, prefix="module.")
    monkeypatch.setattr("facesieve.export.importers.shared.checkpoint.find_spec", lambda name: True)
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "torch")
        patch.delitem(sys.modules, "facesieve.export.importers.shared.torch_file", raising=False)
        checkpoint = load_checkpoint(path)
        assert "torch" not in sys.modules
    np.testing.assert_array_equal(checkpoint.take("a", 8, 3, 3, 3), KERNEL)
    assert list(checkpoint.tensors) == ["a", "names"]


def test_without_pytorch_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ConfigError, match=r"facesieve\[export\]"):
        load_checkpoint(tmp_path / "w.pth")


def test_synthetic_weights_are_told_from_others():
    assert Checkpoint({"a": synthetic_tensor("a", KERNEL.shape, 1.3)}, "").is_synthetic()
    assert not Checkpoint({"a": KERNEL}, "").is_synthetic()


def test_a_folded_batch_norm_equals_pytorchs():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3, 2, 1), torch.nn.BatchNorm2d(8, 1e-3))
    for tensor in list(module[1].state_dict().values())[:4]:
        tensor.uniform_(0.01, 1)
    net = Layers(Checkpoint({k: v.numpy() for k, v in module.state_dict().items()}, ""))
    net.graph.outputs["y"] = net.conv(net.graph.input, "0", 8, 3, stride=2, bn="1", epsilon=1e-3)
    x = synthetic_input((1, 3, 9, 12))
    expected = module.eval()(torch.from_numpy(x)).detach()
    np.testing.assert_allclose(run_graph(net.graph, x)["y"], expected, atol=1e-5)


@pytest.mark.parametrize("counts_padding", [0, 1])
def test_reordering_keeps_the_result(counts_padding):
    random, net = np.random.default_rng(0), Layers(Checkpoint({}, ""))
    y = net.concat(net.graph.input, net.add("Neg", net.graph.input))
    y = net.fixed_conv(y, random.normal(size=(8, 6, 3, 3)), random.normal(size=8))
    y = net.add(
        "AveragePool", y, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=counts_padding
    )
    graph, x = net.graph, synthetic_input((1, 3, 5, 6))
    graph.outputs["y"] = graph.conv(y, random.normal(size=(2, 8, 1, 1)), random.normal(size=2))
    before = run_graph(graph, x)["y"]
    fold_negated_copies(graph)
    narrow_before_pooling(graph)
    assert [node.op_type for node in graph.nodes[:2]] == ["Conv", "Conv"]
    np.testing.assert_allclose(run_graph(graph, x)["y"], before, atol=1e-4)
