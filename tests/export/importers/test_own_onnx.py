"""An ONNX file and a card make a detector, or are refused with the reason."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from facesieve import Scanner
from facesieve.engine.recipe import prepare
from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from support.own_models import ANCHORED, bright_cells, decoded_cells, save_model

EXAMPLE = Path(__file__).parents[3] / "docs/examples/retinaface.yaml"
BOX = (160, 48, 176, 64)
FIXED = {"input": {"size": [256, 128]}}
DECODED = FIXED | {"decoder": "decoded"}
TABLE = {"score": 4, "form": "centre-size", "transposed": True}


def boxes(card, backend="onnxruntime"):
    """What is found in a picture with one bright cell, and then in one with none."""
    picture = np.zeros((96, 224, 3), np.uint8)
    with Scanner(card, single_pass=True, backend=backend) as scanner:
        assert scanner.detect(picture) == []
        picture[BOX[1] : BOX[3], BOX[0] : BOX[2]] = 255
        return [face.box for face in scanner.detect(picture)]


@pytest.mark.parametrize(
    ("graph", "card"),
    [
        ({}, {}),
        ({"layout": "maps"}, {}),
        ({"channels_last": True, "dtype": TensorProto.UINT8}, {}),
        ({"dtype": TensorProto.FLOAT16}, {}),
        ({"size": (256, 128)}, FIXED),
        ({"size": (128, 64)}, {"input": {"size": [128, 64]}}),  # smaller than the picture: tiled
    ],
)
def test_anchored_layouts_give_the_same_box(tmp_path, graph, card):
    assert boxes(save_model(tmp_path, bright_cells(**graph), ANCHORED | card)) == [BOX]


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(
    ("form", "outputs"),
    [
        ("one table", {"scores": [0], "boxes": [0], "rows": TABLE}),
        ("faces only", ANCHORED["outputs"] | {"rows": {"relative": True}}),
    ],
)
def test_decoded_layouts_give_the_same_box(tmp_path, form, outputs, backend):
    card = save_model(tmp_path, decoded_cells((256, 128), form), DECODED | {"outputs": outputs})
    assert boxes(card, backend) == [BOX]


def anchors(**changes):
    return {"anchors": ANCHORED["anchors"] | changes}


@pytest.mark.parametrize(
    ("graph", "card", "message"),
    [
        ({"size": (256, 128)}, {}, r"add `size: \[256, 128\]`"),
        ({"layout": "columns"}, {}, r"the output '\w+' has the shape \[1, \d, 140\]"),
        ({}, anchors(levels=[{"stride": 8, "sizes": [8]}]), "describes 560 anchors"),
        ({}, anchors(score="probability"), "do not all lie from 0 to 1"),
        ({}, anchors(score="two-logits"), "goes with `score: two-logits`"),
        ({}, {"outputs": {"scores": ["conf"], "boxes": [1]}}, "no output 'conf'; it has scores"),
        ({}, {"weights": []}, "needs `weights`"),
        ({}, {"importer": None}, "needs an importer"),
        ({}, {"options": {"min_size": "small"}}, "`options.min_size` must be a number"),
        ({}, {"decoder": "decoded"}, "needs `outputs.rows`, and no `anchors`"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(tmp_path, graph, card, message):
    with pytest.raises(ConfigError, match=message):
        prepare(Settings(detector=save_model(tmp_path, bright_cells(**graph), ANCHORED | card)))


def test_a_file_that_is_no_whole_model_is_refused(tmp_path):
    settings = Settings(detector=save_model(tmp_path, bright_cells(), ANCHORED))
    path = tmp_path / "own.onnx"
    model = onnx.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ConfigError, match="not an ONNX model"):
        prepare(settings)
    model.graph.input.append(helper.make_tensor_value_info("scale", TensorProto.FLOAT, [2]))
    model.graph.node.append(helper.make_node("Neg", ["scale"], ["negated"]))
    onnx.save(model, path)
    with pytest.raises(ConfigError, match="its inputs: input, scale"):
        prepare(settings)
    onnx.save(model, path, save_as_external_data=True)
    with pytest.raises(ConfigError, match="weights in another file"):
        prepare(settings)


def test_a_card_in_a_models_folder_is_known_by_name(tmp_path, monkeypatch):
    save_model(tmp_path, bright_cells(), ANCHORED)
    monkeypatch.setenv("FACESIEVE_MODELS", str(tmp_path))
    assert boxes("own") == [BOX]


def test_the_manuals_example_finds_a_face_and_its_landmarks(models, portrait, tmp_path):
    with Scanner(shutil.copy(EXAMPLE, tmp_path), single_pass=True) as scanner:
        (face,) = scanner.detect(portrait)
    assert face.box == pytest.approx((172, 115, 350, 335), abs=25)
    assert face.landmarks[0] == pytest.approx((222, 192), abs=10)
