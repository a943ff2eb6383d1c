import numpy as np
import pytest

from facesieve.engine.search.closer import Magnifier
from facesieve.kernels.boxes import POINTS, SCORE, TURNS
from facesieve.kernels.views import from_views, in_cells, leans, views_of

UPRIGHT = np.array([-1 - 1j, 1 - 1j, 0, -1 + 1j, 1 + 1j])  # eyes, nose, mouth


def face(centre, size, lean=0.0, turns=0.0, score=0.9):
    corners = centre + size / 2 * np.array([-1 - 1j, 1 + 1j])
    points = centre + size / 4 * UPRIGHT * 1j**lean
    return np.array([[*corners.view(float), score, *points.view(float), turns]], np.float32)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", [0, 0.5, 1, 2, 3.5])
def test_a_face_upright_in_its_view_goes_back_to_where_it_was(turns, mirror):
    real = face(300 + 200j, 80, turns, turns)
    back = from_views(face(24 + 24j, 20), views_of(real, 48, 20.0, mirror))
    assert back[0, :TURNS] == pytest.approx(real[0, :TURNS], abs=1e-3)


@pytest.mark.parametrize(("size", "turns"), [(40, 0), (40, 1), (150, 0.5), (400, 3)])
def test_a_view_shows_each_place_where_its_matrix_says(size, turns):
    pixels = np.zeros((301, 403, 3), np.uint8)  # a half-size copy, with a spot at 420, 320
    pixels[156:164, 206:214] = 255
    views, crop = (
        views_of(face(410 + 310j, size, turns=turns), 96, 48.0, False),
        np.ones((96, 96, 3), "u1"),
    )
    Magnifier(pixels, (806, 602)).draw(views, crop, 96)
    y, x = (np.average(axis + 0.5, weights=crop[..., 0]) for axis in np.indices((96, 96)))
    assert views[0] @ [x, y, 1] == pytest.approx([420, 320], abs=0.7)


def test_a_view_far_outside_or_of_an_endless_box_is_black():
    rows = np.concatenate([face(-900 - 900j, 50), face(5 + 5j, 1e30)])
    crops = np.ones((96, 48, 3), np.uint8)
    Magnifier(np.full((9, 9, 3), 200, np.uint8), (9, 9)).draw(
        views_of(rows, 48, 24.0, False), crops, 48
    )
    assert not crops.any()


def test_each_cell_takes_its_best_face_of_the_right_size_and_place():
    found = [
        face(72 + 72j, 24, score=0.5),
        face(73 + 72j, 24, score=0.7),
        face(24 + 24j, 8),  # too small
        face(60 + 10j, 24),  # off centre
        face(120 + 24j, 24),  # in the padding
    ]
    best = in_cells(np.concatenate(found), 4, 2, 48, 24.0)
    assert best[:, SCORE] == pytest.approx([0, 0, 0, 0.7])
    assert best[3, :TURNS] == pytest.approx(face(25 + 24j, 24, score=0.7)[0, :TURNS])


def test_a_lean_is_limited_and_needs_landmarks():
    rows = np.concatenate([face(0, 9, 0.2, 3.9), face(0, 9, -1), face(0, 9, 0.3)])
    rows[2, POINTS:TURNS] = np.nan
    assert leans(rows) == pytest.approx([0.3, -0.5, 0], abs=1e-5)
