"""The DSFD and PyramidBox cards' anchors, against boxes worked out by hand, and their scans."""

import math

import numpy as np
import pytest

from facesieve import Scanner
from facesieve.engine.detectors.anchored import Anchored
from facesieve.export.card import load_card

ROOT = math.sqrt(1.5)


def decode_one(name, level, row, column, shifts, size):
    """The box of the only anchor that scores."""
    card = load_card(name)
    heads = [
        np.tile(np.float32([9, 0, 0, 0, 0, 0]), (-(-size[1] // stride), -(-size[0] // stride), 1))
        for stride in (4, 8, 16, 32, 64, 128)
    ]
    heads[level][row, column] = [1, 3, *shifts]
    (found,) = Anchored(card, {}, {}).decode(heads, *size, 0.5)
    assert found[4] == pytest.approx(1 / (1 + math.exp(-2)))
    return found[:4]


@pytest.mark.parametrize("level", range(6))
@pytest.mark.parametrize(
    ("name", "stretch"), [("dsfd", ROOT), ("dsfd-light", ROOT), ("dsfd-vgg", 1), ("pyramidbox", 1)]
)
def test_a_shifted_anchor_decodes_as_in_ssd(name, stretch, level):
    stride, side = 4 << level, 16 << level
    width, height = side / stretch, side * stretch
    x, y = 3.5 * stride + 0.1 * 1 * width, 2.5 * stride + 0.1 * -2 * height
    width, height = width * math.exp(0.2 * 0.5), height * math.exp(0.2 * -1)
    expected = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    box = decode_one(name, level, 2, 3, (1, -2, 0.5, -1), (768, 640))
    assert box == pytest.approx(expected, abs=1e-3)


def test_only_tencents_anchors_are_cut_to_the_picture():
    still, size = (0, 0, 0, 0), (160, 128)
    assert decode_one("dsfd", 5, 0, 1, still, size) == pytest.approx([80, 0, 240, 128])
    assert decode_one("pyramidbox", 5, 0, 1, still, size) == pytest.approx([-64, -192, 448, 320])


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
@pytest.mark.parametrize("name", ["dsfd-light", "pyramidbox-lite"])
def test_the_small_networks_find_a_face(models, portrait, name, backend):
    if name == "dsfd-light":
        pytest.importorskip("torch", reason="needs the export extra")
    with Scanner(name, resize=40, backend=backend) as scanner:
        (face,) = scanner.detect(portrait)
    assert face.box == pytest.approx((172, 115, 350, 335), abs=25)
    assert len(face.landmarks) == (5 if name == "pyramidbox-lite" else 0)
