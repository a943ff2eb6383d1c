import cv2
import numpy as np
import pytest

from facesieve.engine.frame import Frame
from facesieve.engine.recognition import align
from facesieve.engine.record import Face

SIZE = (112, 112)
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (0, 255, 255)]


def face_at(points, box=(0, 0, 1, 1), rotation=0):
    return Face(box, 1.0, [(z.real, z.imag) for z in points], rotation=rotation)


@pytest.mark.parametrize("scale", [1, 3, 9])
@pytest.mark.parametrize("degrees", [0, 25, 90, 180])
@pytest.mark.parametrize("reduction", [1, 2])
def test_landmarks_land_on_the_template(scale, degrees, reduction):
    side = 200 * scale
    points = (align.TEMPLATE - 56 - 56j) * scale * np.exp(1j * np.radians(degrees))
    points += side / 2 * (1 + 1j)
    pixels = np.zeros((side, side, 3), np.uint8)
    for z, colour in zip(points, COLOURS, strict=True):
        cv2.circle(pixels, (round(z.real), round(z.imag)), 3 * scale, colour, -1)
    frame = Frame(pixels, side * reduction, side * reduction)
    crop = align.aligned(frame, face_at(points * reduction), SIZE)
    for z, colour in zip(align.TEMPLATE, COLOURS, strict=True):
        y, x = np.nonzero((np.abs(crop - np.array(colour)) < 100).all(2))
        assert abs(complex(x.mean(), y.mean()) - z) < 0.9


def test_a_large_face_is_averaged_and_not_sampled():
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    crop = align.aligned(Frame(noise, 1000, 1000), face_at(align.TEMPLATE * 8 + 20 + 20j), SIZE)
    assert crop.std() < noise.std() / 4


def test_a_face_far_along_a_very_wide_picture():
    pixels = np.zeros((120, 40_000, 3), np.uint8)
    pixels[:, 39_000:] = 200
    crop = align.aligned(Frame(pixels, 40_000, 120), face_at(align.TEMPLATE + 39_500), SIZE)
    assert (crop == 200).all()


@pytest.mark.parametrize("points", [np.full(5, 3 + 3j), align.TEMPLATE - 900, align.TEMPLATE + 900])
def test_hopeless_landmarks_still_give_a_crop(points):
    crop = align.aligned(Frame(np.zeros((9, 9, 3), np.uint8), 9, 9), face_at(points), SIZE)
    assert crop.shape == (112, 112, 3)


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_head_is_set_upright(portrait, rotation):
    square = np.ascontiguousarray(portrait[:512])
    turned = np.ascontiguousarray(np.rot90(square, -rotation // 90))
    box = (128, 128, 384, 384)
    upright = align.head(Frame(square, 512, 512), face_at([], box), (64, 64))
    restored = align.head(Frame(turned, 512, 512), face_at([], box, rotation), (64, 64))
    assert np.abs(upright.astype(int) - restored).mean() < 12
