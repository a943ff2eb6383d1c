"""The DSFD and PyramidBox importers, against what their publishers' definitions give."""

from importlib import import_module

import numpy as np
import pytest
from scipy.special import softmax

from facesieve.export.build import float_graphs
from facesieve.export.card import load_card
from facesieve.export.errors import ConfigError
from facesieve.export.graphs.rewrite import simplify
from facesieve.export.importers import dsfd_light, pyramidbox, pyramidbox_lite
from facesieve.export.importers.shared.checkpoint import Checkpoint, load_checkpoint
from support import synthetic

SHAPE = (1, 3, 128, 160)
MANIFESTS = {
    "dsfd": "dsfd_res152",
    "dsfd_vgg": "dsfd_vgg_yxlijun",
    "pyramidbox": "pyramidbox_yxlijun",
}


def columns(graph, anchors, widths):
    """The heads as the publishers lay them out: for each kind, a row an anchor."""
    simplify(graph)
    heads = synthetic.run_graph(graph, synthetic.synthetic_input(SHAPE)).values()
    levels = [
        np.split(head, np.cumsum(widths[:-1]) * count, axis=3)
        for head, count in zip(heads, anchors, strict=True)
    ]
    return [
        np.concatenate([level[kind].reshape(1, -1, width) for level in levels], axis=1)
        for kind, width in enumerate(widths)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("legacy", [True, False], ids=["legacy", "zip"])
@pytest.mark.parametrize("importer", MANIFESTS)
def test_a_full_size_checkpoint_gives_the_reference_outputs(models, tmp_path, importer, legacy):
    weights = synthetic.synthetic_weights(models, MANIFESTS[importer])
    path = synthetic.save_checkpoint(tmp_path / "weights.pth", weights, legacy=legacy)
    module = import_module(f"facesieve.export.importers.{importer}")
    logits, boxes = columns(module.network(load_checkpoint(path)), [1] * 6, [2, 4])
    expected = synthetic.golden(models, MANIFESTS[importer])
    for ours, theirs in ((logits, expected["logits"]), (boxes, expected["loc"])):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4 * theirs.std())
    with pytest.raises(ConfigError, match="synthetic weights"):
        float_graphs(load_card(importer.replace("_", "-")), path)
    path.unlink()


def test_light_dsfd_gives_the_reference_outputs(models):
    pytest.importorskip("torch", reason="needs the export extra")
    graph = dsfd_light.build(load_card("dsfd-light"), models / "light_DSFD.pth")["net"]
    logits, boxes = columns(graph, [1] * 6, [2, 4])
    expected = np.load(models / "manifests/light_dsfd.trained.npz")
    np.testing.assert_allclose(softmax(logits, 2), expected["conf"], rtol=1e-3)
    np.testing.assert_allclose(boxes, expected["loc"], atol=1e-3)


def test_pyramidbox_lite_gives_the_reference_outputs(models):
    card = load_card("pyramidbox-lite")
    graph = pyramidbox_lite.build(card, models / "pyramidbox_lite_2022.nb")["net"]
    logits, boxes, points = columns(graph, [3, 2], [2, 4, 10])
    expected = np.load(models / "manifests/pyramidbox_lite.trained.npz")
    np.testing.assert_allclose(softmax(logits, 2), expected["conf"], rtol=1e-3)
    np.testing.assert_allclose(boxes, expected["loc"], atol=1e-3)
    np.testing.assert_allclose(points, expected["landmarks"], atol=1e-3)


@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_cut_off_paddle_file_names_a_tensor(models, tmp_path, share):
    content = (models / "pyramidbox_lite_2022.nb").read_bytes()
    path = tmp_path / "model.nb"
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(
        ConfigError, match=r"the tensor conv2d_\d+\.w_0 (is missing|cannot be read)"
    ):
        pyramidbox_lite.build(load_card("pyramidbox-lite"), path)


def test_another_networks_checkpoint_names_the_first_tensor_that_differs():
    kernel = np.zeros((64, 3, 3, 3), np.float32)
    checkpoint = Checkpoint({"vgg.0.weight": kernel, "vgg.0.bias": np.zeros(32)}, "other.pth")
    with pytest.raises(ConfigError, match=r"vgg.0.bias has the shape \[32\], not \[64\]"):
        pyramidbox.network(checkpoint)
