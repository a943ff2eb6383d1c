"""The default passes, with the detector that needs no download and with the recommended one."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from facesieve.engine.backend import Network
from facesieve.engine.backends.onnxruntime import OnnxRuntime
from facesieve.engine.detectors.tiles import tiles
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import prepare
from facesieve.engine.search.closer import Magnifier
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.errors import RunError
from support.geometry import iou

FACE = np.array([175, 115, 356, 337])


@pytest.fixture(params=["mtcnn", "yunet"])
def detector(request):
    if request.param == "yunet":
        request.getfixturevalue("models")
    return request.param


@cache
def finder(detector, **keywords):
    return Finder(prepare(Settings(detector=detector, **keywords)))


def find(detector, pixels, **keywords):
    return finder(detector, **keywords).find(Frame(pixels, pixels.shape[1], pixels.shape[0]))


def pasted(portrait, scale, size, *corners):
    """Copies of the portrait on grey, and their faces' boxes."""
    small = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    canvas = np.full((size[1], size[0], 3), 128, np.uint8)
    for x, y in corners:
        canvas[y : y + small.shape[0], x : x + small.shape[1]] = small
    return canvas, [FACE * scale + [*corner, *corner] for corner in corners]


def assert_finds(faces, boxes):
    assert len(faces) == len(boxes)
    assert all(max(iou(face.box, box) for face in faces) > 0.6 for box in boxes)


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_photo_gives_boxes_in_its_own_frame(detector, portrait, turns):
    mask = np.zeros(portrait.shape[:2], np.uint8)
    mask[FACE[1] : FACE[3], FACE[0] : FACE[2]] = 1
    x, y, w, h = cv2.boundingRect(np.ascontiguousarray(np.rot90(mask, turns)))
    faces = find(detector, np.rot90(portrait, turns))
    assert_finds(faces, [(x, y, x + w, y + h)])
    assert faces[0].rotation == -90 * turns % 360
    assert all(x < px < x + w and y < py < y + h for px, py in faces[0].landmarks)


def test_a_sideways_face_beside_a_clear_upright_one(detector, portrait):
    page = np.hstack([portrait[:512], np.rot90(portrait[:512])])
    assert sorted(face.rotation for face in find(detector, page)) == [0, 270]


@pytest.mark.parametrize("degrees", [45, -45, 105])
def test_a_tilted_face_has_its_landmarks_where_they_belong(detector, portrait, degrees):
    picture, _ = pasted(portrait, 0.5, (640, 640), (190, 200))
    (upright,) = find(detector, picture)
    matrix = cv2.getRotationMatrix2D((320, 320), degrees, 1)
    (face,) = find(detector, cv2.warpAffine(picture, matrix, (640, 640)))
    expected = np.array(upright.landmarks) @ matrix[:, :2].T + matrix[:, 2]
    assert np.linalg.norm(face.landmarks - expected, axis=1).max() < 11  # the face is 110 high
    assert face.rotation == (270 if degrees > 90 else 0)


@pytest.mark.parametrize(
    ("gain", "lift", "has_caption"), [(0.02, 0, False), (0.02, 0, True), (0.05, 190, False)]
)
def test_a_dark_or_hazy_picture(detector, portrait, gain, lift, has_caption):
    picture, boxes = pasted(portrait, 0.4, (640, 480), (200, 100))
    picture = (gain * picture + lift).astype(np.uint8)
    picture[: 20 * has_caption] = 255
    assert_finds(find(detector, picture), boxes)
    assert find(detector, picture, single_pass=True) == []


def test_a_small_lit_face_in_the_dark_is_not_washed_out(detector, portrait):
    picture = np.random.default_rng(0).integers(0, 12, (480, 640, 3), np.uint8)
    picture[200:242, 300:336] = cv2.resize(portrait[80:360, 145:385], (36, 42), interpolation=3)
    assert_finds(find(detector, picture), [(FACE - [145, 80] * 2) * 0.15 + [300, 200] * 2])


def test_a_frame_stored_at_half_its_width(models, portrait):
    picture, (box,) = pasted(portrait, 0.4, (704, 576), (200, 100))
    (face,) = find("yunet", cv2.resize(picture, (352, 576), interpolation=cv2.INTER_AREA))
    assert iou(face.box, box * [0.5, 1, 0.5, 1]) > 0.75
    assert face.score > 0.9


def test_a_distant_face_in_a_large_photo(models, portrait):
    reduced, (box,) = pasted(portrait, 0.055, (1008, 756), (500, 300))
    assert_finds(finder("yunet").find(Frame(reduced, 4032, 3024)), [4 * box])
    assert finder("yunet").smallest_face(4032, 3024) == 42
    assert finder("yunet").scale_needed(4032, 3024) <= 1 / 4
    assert finder("yunet", single_pass=True).smallest_face(4032, 3024) == 63


@pytest.mark.parametrize("turns", [0, 1])
def test_a_crowd_is_found_whole_for_a_bounded_cost(models, portrait, turns, monkeypatch):
    head = cv2.resize(portrait[60:380, 105:425], (40, 40), interpolation=cv2.INTER_AREA)
    crops, draw = [], Magnifier.draw
    monkeypatch.setattr(
        Magnifier,
        "draw",
        lambda self, views, *rest: (crops.extend(views), draw(self, views, *rest)),
    )
    faces = find("yunet", np.rot90(np.tile(head, (16, 16, 1)), turns))
    assert len(faces) == 256
    assert len(crops) < 256


def test_a_threshold_only_cuts_the_list(detector, portrait):
    picture, _ = pasted(portrait, 0.3, (640, 480), (20, 20), (300, 200))
    picture[200:, 300:] = cv2.blur(picture[200:, 300:], (13, 13))
    every = find(detector, picture, threshold=0.02)
    for threshold in (0.4, every[0].score - 1e-4):
        kept = [face for face in every if face.score >= threshold]
        assert find(detector, picture, threshold=threshold) == kept


def test_a_card_with_no_weighing_keeps_its_scores_and_gains_turned_faces(detector, portrait):
    recipe = finder(detector).recipe
    card = replace(recipe.card, weighing=None, hint=None, certain=0.8)
    page = np.hstack([portrait[:320, 100:420], np.rot90(portrait[40:360, 100:420])])
    faces = {f.rotation: f for f in Finder(replace(recipe, card=card)).find(Frame(page, 640, 320))}
    assert sorted(faces) == [0, 270]
    assert faces[0] == find(detector, page, single_pass=True)[0]


def test_the_second_network_is_in_the_recipe_only_where_it_is_asked(models):
    searched, single = finder("yunet").recipe, finder("yunet", single_pass=True).recipe
    assert list(searched.graphs) == ["net", "onet"]
    assert searched.second_sha256 == finder("mtcnn").recipe.model_sha256
    assert (list(single.graphs), single.second_sha256) == (["net"], None)


def test_a_face_that_fills_the_frame(detector, portrait):
    close = cv2.resize(portrait[110:340, 170:360], None, fx=8, fy=8)
    assert_finds(find(detector, close), [(FACE - [170, 110] * 2) * 8])


def test_a_thumbnail(detector, portrait):
    picture, boxes = pasted(portrait, 0.07, (64, 48), (10, 3))
    assert_finds(find(detector, picture), boxes)


def test_a_face_at_the_edge_is_clipped(detector, portrait):
    (face,) = find(detector, portrait[:, 190:])
    assert 0 <= face.box[0] < 10


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (4000, 9), (15, 15)])
def test_a_picture_thinner_than_any_face(detector, shape):
    assert find(detector, np.full((*shape, 3), 90, np.uint8)) == []


@pytest.mark.parametrize("tall", [False, True])
def test_a_long_strip_is_tiled(detector, portrait, tall):
    corners = [(x, 100) for x in range(50, 8800, 1090)]
    size, corners = ((600, 9000), [c[::-1] for c in corners]) if tall else ((9000, 600), corners)
    picture, boxes = pasted(portrait, 0.35, size, *corners)
    assert_finds(find(detector, picture), boxes)
    assert find(detector, picture, single_pass=True) == []


def test_a_thin_banner_is_run_at_every_turn(detector, portrait):
    picture, (box,) = pasted(portrait, 0.15, (728, 90), (300, 0))
    assert_finds(find(detector, picture[::-1, ::-1]), [[728, 90] * 2 - box[[2, 3, 0, 1]]])


def test_thorough_finds_small_turned_faces_in_a_big_photo(detector, portrait):
    picture, boxes = pasted(portrait, 0.15, (1900, 1100), (40, 40), (960, 500))
    faces = find(detector, picture[::-1, ::-1], thorough=True)
    assert_finds(faces, [[1900, 1100] * 2 - box[[2, 3, 0, 1]] for box in boxes])
    assert min(face.score for face in faces) > 0.8
    assert finder(detector).smallest_face(1900, 1100) > 29
    assert finder(detector, thorough=True).smallest_face(1900, 1100) <= 20


def test_boxes_come_back_at_full_size(detector, portrait):
    assert_finds(find(detector, portrait, resize=25), [FACE])
    reduced = Frame(portrait, 2048, 2400, index=3, time_s=1.5)
    (face,) = finder(detector).find(reduced)
    assert_finds([face], [FACE * 4])
    assert (face.frame, face.time_s) == (3, 1.5)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_dead_runtime_is_an_error(detector, portrait, value):
    class Dead(Network):
        def __init__(self, live):
            self.live = live

        def run(self, pixels, recurring=False):
            return {name: out * value for name, out in self.live.run(pixels).items()}

    class Broken(OnnxRuntime):
        def load(self, graph):
            return Dead(super().load(graph))

    broken = Finder(prepare(Settings(detector=detector)), backend=Broken())
    with pytest.raises(RunError, match="the runtime broke"):
        broken.find(Frame(portrait, 512, 600))


@given(st.integers(20, 5000), st.floats(0, 1))
def test_every_square_of_the_overlap_is_whole_in_a_tile(length, place):
    x = round(place * (length - 20))
    found = tiles((length, 50), 100, 20)
    assert any(x1 <= x and x + 20 <= x2 for x1, _, x2, _ in found)
    assert {x2 - x1 for x1, _, x2, _ in found} == {min(length, 100)}
