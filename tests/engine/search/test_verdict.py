import numpy as np
import pytest
from msgspec.structs import replace

from facesieve.engine.search.opinions import Bars, Opinions
from facesieve.engine.search.verdict import Findings, faces
from facesieve.export.card import load_card
from facesieve.kernels.boxes import COLUMNS, SCORE, TURNS, no_detections

CARD = load_card("yunet")


def decide(*boxes, weighing=CARD.weighing):
    """A box is its x, its side, the proposal's score, the crops' and O-Net's logit."""
    x, side, first, closer, second = np.array(boxes, np.float32).T
    rows = np.full((len(boxes), COLUMNS), np.nan, np.float32)
    rows[:, : SCORE + 1], rows[:, TURNS] = np.c_[x, 0 * x, x + side, side, first], 0
    yes = np.ones(len(boxes), bool)
    opinions = Opinions(rows, ~yes, yes, closer, closer, second, 0 * x)
    findings = Findings(opinions, no_detections(), Bars.of(replace(CARD, weighing=weighing)), False)
    return faces(findings, weighing, CARD.threshold)


@pytest.mark.parametrize(
    ("first", "closer", "second", "weighed", "unweighed"),
    [(0.9, 0.9, 6, 1, 1), (0.4, 0.88, 5, 1, 1), (0.4, 0.7, -2, 0, 0), (0.75, 0.3, -4, 0, 1)],
)
def test_opinions_make_and_unmake_a_face(first, closer, second, weighed, unweighed):
    box = (0, 80, first, closer, second)
    assert (len(decide(box)), len(decide(box, weighing=None))) == (weighed, unweighed)


def test_a_part_of_a_face_is_not_a_second_one():
    assert decide((0, 100, 0.9, 0.9, 6), (50, 45, 0.88, 0.88, 5))[:, 2].tolist() == [100]


def test_a_sound_small_face_survives_beside_a_large_one():
    assert len(decide((0, 400, 0.93, 0.93, 8), (600, 30, 0.8, 0.8, 2))) == 2
