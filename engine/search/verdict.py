"""Deciding: one score for each box from all the opinions of it, and one box for each face."""

import math
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from facesieve.engine.search.opinions import Bars, Opinions
from facesieve.engine.search.proposals import SAME_FACE
from facesieve.export.card import Weighing
from facesieve.kernels.boxes import SCORE, TURNS, Detections
from facesieve.kernels.nms import nms
from facesieve.kernels.views import Values, leans

PART_OF_FACE = 0.6  # of the smaller box
TINY = 14  # pixels: a smaller face has too little detail to tell from an icon or a texture
# Around a box that fills this much of the picture, a crop has nothing more to show. So its score
# stands, unless the pass was not meant for close-ups and O-Net objects.
FILLING, _OBJECTING_LOGIT = 0.7, -2
MOST_ODD = 1.0  # the logarithm of a ratio of sizes
_NEARLY_TURNED = 0.25  # quarter turns: a tilted face is reported as turned only from this near
_SURE = 1e-4  # no score counts as nearer to 0 or 1 than this


class Findings(NamedTuple):
    """All that is known of one picture."""

    opinions: Opinions
    others: Detections  # boxes that keep their own scores: the unlikely, and the rest of a crowd
    bars: Bars
    is_dim: bool  # whether the whole picture had to be brightened


def faces(findings: Findings, weighing: Weighing | None, threshold: float) -> Detections:
    """Best first, each at the nearest whole quarter turn."""
    opinions, others, bars, _ = findings
    rows = opinions.rows.copy()
    if len(rows):
        rows[:, SCORE] = _weighed(findings, weighing) if weighing else _agreed(opinions, bars)
        rows = nms(rows[rows[:, SCORE] > 0], PART_OF_FACE, True)
    rows = np.concatenate([rows, others])
    rows = nms(rows[rows[:, SCORE] >= threshold], SAME_FACE)
    if (is_tilted := rows[:, TURNS] % 1 > 0).any():
        turns = (rows[:, TURNS] + is_tilted * leans(rows) + 2) % 4 - 2
        rows[:, TURNS] = np.trunc(turns + np.sign(turns) * _NEARLY_TURNED) % 4
    return rows


def terms(findings: Findings) -> NDArray[np.float32]:
    """For each box, the facts that a `Weighing`'s numbers multiply."""
    opinions, _, bars, is_dim = findings
    rows = opinions.rows
    scores = np.array([rows[:, SCORE], np.maximum(rows[:, SCORE], opinions.glance), opinions.study])
    scores = scores.clip(max(bars.fair, _SURE), 1 - _SURE)
    sizes = np.log((rows[:, 2:4] - rows[:, :2]).max(axis=1, initial=1))
    clear = np.unique(sizes[(scores[1] >= bars.clear) & (opinions.second > 0)].round(2))
    odd = np.abs(sizes[:, None] - clear).min(axis=1, initial=MOST_ODD if len(clear) else 0)
    facts = (
        np.ones(len(rows)),
        *np.log(scores / (1 - scores)),
        opinions.second,
        np.full(len(rows), is_dim),
        rows[:, TURNS] != 0,
        opinions.from_probe,
        np.maximum(math.log(TINY) - sizes, 0),
        odd,
    )
    return np.array(facts, np.float32).T


def _weighed(findings: Findings, weighing: Weighing) -> Values:
    opinions = findings.opinions
    logits = (terms(findings) * astuple(weighing)).sum(axis=1)
    stands = (opinions.share >= FILLING) & opinions.as_proposed & (opinions.rows[:, TURNS] == 0)
    stands &= opinions.from_probe | (opinions.second > _OBJECTING_LOGIT)
    scores: Values = np.maximum(0.5 + np.tanh(logits / 2) / 2, stands * opinions.rows[:, SCORE])
    return scores


def _agreed(opinions: Opinions, bars: Bars) -> Values:
    """With no fitted numbers, the upright pass's scores stand, and any other needs the crops'."""
    first, study = opinions.rows[:, SCORE], opinions.study
    stands = opinions.as_proposed & ~opinions.from_probe & (opinions.rows[:, TURNS] == 0)
    is_confirmed = opinions.as_proposed & (np.minimum(first, study) >= bars.usual)
    is_confirmed |= np.minimum(opinions.glance, study) >= bars.strong
    closer = np.maximum(first * stands, study * is_confirmed)
    return np.where(stands & (first >= bars.usual), first, closer)
