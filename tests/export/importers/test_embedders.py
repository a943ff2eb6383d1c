"""The embedders' and 6DRepNet's importers, against outputs of their publishers' definitions."""

from importlib import import_module

import numpy as np
import pytest

from facesieve.engine.backend import open_backend
from facesieve.engine.recognition.embedder import Embedder, prepare_embedder
from facesieve.export.card import load_card
from facesieve.export.errors import ConfigError
from facesieve.export.graphs.quantize import quantised_tensors
from facesieve.export.importers import mobilefacenet, onnx, onnx_folded, sface
from support import synthetic


@pytest.mark.parametrize(
    ("name", "manifest", "output"),
    [
        ("mobilefacenet", "facexzoo_mobilefacenet", "embedding"),
        pytest.param("ghostnet", "facexzoo_ghostnet", "embedding", marks=pytest.mark.slow),
        pytest.param(
            "efficientnet-b0", "facexzoo_efficientnet_b0", "embedding", marks=pytest.mark.slow
        ),
        pytest.param("6drepnet", "6drepnet", "six", marks=pytest.mark.slow),
    ],
)
def test_gives_the_reference_output(models, tmp_path, name, manifest, output):
    weights = synthetic.synthetic_weights(models, manifest)
    path = synthetic.save_checkpoint(tmp_path / "w.pt", weights, wrapper="state_dict")
    card = load_card(name)
    graph = import_module(f"facesieve.export.importers.{card.importer}").build(card, path)["net"]
    given = synthetic.synthetic_input(synthetic.manifest(models, manifest)["input_shape"])
    expected = synthetic.golden(models, manifest)[output]
    got = synthetic.run_graph(graph, given)[output]
    np.testing.assert_allclose(got, expected, atol=1e-4 * np.abs(expected).max())


def test_a_training_checkpoint_embeds_pixels_as_facexzoo_would(models, tmp_path, monkeypatch):
    weights = synthetic.synthetic_weights(models, "facexzoo_mobilefacenet")
    weights["head.weight"] = np.ones((512, 9), np.float32)
    path = tmp_path / "facexzoo_mobilefacenet.pt"
    synthetic.save_checkpoint(path, weights, legacy=True, wrapper="state_dict", prefix="module.")
    monkeypatch.setenv("FACESIEVE_MODELS", str(tmp_path))
    backend = open_backend("onnxruntime")
    embedder = Embedder(prepare_embedder("mobilefacenet", backend, "fp32"), backend)
    crops = np.random.default_rng(0).integers(0, 256, (9, 112, 112, 3), np.uint8)

    bgr = (crops[..., ::-1].transpose(0, 3, 1, 2).astype(np.float32) - 127.5) / 128
    graph = mobilefacenet.build(embedder.model.card, path)["net"]
    expected = synthetic.run_graph(graph, bgr)["embedding"]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(embedder.embed(list(crops)), expected, atol=1e-5)


def test_another_networks_checkpoint_is_refused(tmp_path):
    path = synthetic.save_checkpoint(tmp_path / "w.pt", {"conv_stem.weight": np.ones(3)})
    with pytest.raises(ConfigError, match=r"conv1\.conv\.weight is missing"):
        mobilefacenet.build(load_card("mobilefacenet"), path)


@pytest.mark.slow
def test_sface_gives_what_its_file_does_with_the_unused_inputs_fed(models):
    import onnxruntime

    card = load_card("sface")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    published = onnxruntime.InferenceSession(models / card.weights[0].file, options)
    given = 127 + 100 * synthetic.synthetic_input((1, 3, 112, 112))
    feed = {each.name: np.zeros(each.shape, np.float32) for each in published.get_inputs()}
    (expected,) = published.run(None, feed | {"data": given})
    ours = sface.build(card, models / card.weights[0].file)["net"]
    np.testing.assert_allclose(synthetic.run_graph(ours, given)["embedding"], expected, atol=1e-3)


@pytest.mark.slow
def test_sface_with_float_weights_keeps_the_tensors_that_ranges_name(models, tmp_path):
    card = load_card("sface")
    sface.restore_weights(graph := onnx.read(models / card.weights[0].file))
    content = graph.to_model().SerializeToString()
    (path := tmp_path / "large.onnx").write_bytes(content.replace(b"constant#", b"restored#"))
    ours, earlier = (each.build(card, path)["net"] for each in (sface, onnx_folded))
    assert quantised_tensors(ours) == quantised_tensors(earlier)


def test_folding_batch_norms_keeps_the_output(models):
    card, path = load_card("mobilefacenet-112"), models / "mobilefacenet_112.onnx"
    given = 127 + 100 * synthetic.synthetic_input((1, 3, 112, 112))
    plain, folded = (importer.build(card, path)["net"] for importer in (onnx, onnx_folded))
    expected, got = (synthetic.run_graph(graph, given)["embedding"] for graph in (plain, folded))
    np.testing.assert_allclose(got, expected, atol=1e-3)
    assert len(folded.of_type("BatchNormalization")) == 1  # the one after the linear layer
