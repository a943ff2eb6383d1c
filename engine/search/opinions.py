"""Looking closer at proposed boxes: at which angle each may be a face, and what is seen there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.detector import Detector
from facesieve.engine.search.closer import Magnifier, look
from facesieve.engine.search.proposals import SAME_FACE
from facesieve.engine.search.second_opinion import second_opinion
from facesieve.export.card import SECOND_NETWORK, Card
from facesieve.kernels.boxes import POINTS, SCORE, TURNS, Detections
from facesieve.kernels.nms import overlaps
from facesieve.kernels.views import Values, leans

Flags = NDArray[np.bool_]

# Quarter turns from a box's own. An upright pass is the only one to see small turned faces, so its
# boxes are tried all round. Any other has tried a turn already, and may be off by an eighth.
_ALL_ROUND, _NEARBY = (0, 0.5, -0.5, 1, -1, 2), (0, 0.5, -0.5)
# A crop's side and its face's, in pixels, for a detector whose smallest face is up to _FINEST.
_GLANCE, _STUDY, _FINEST = (48, 26), (128, 48), 14
_BESIDE_A_FACE = 0.25  # of the card's threshold
_SAME_BOX = 0.65  # IoU
_TURN_MARGIN = 0.2  # of the way to certainty: how much better another turn must score
_CLEAR_LOGIT = 3  # O-Net's, from which a clear face needs no larger crop
_LARGE_IN_PROBE = 0.12  # of the area: such a face is larger in the probe than in a crop
_LEAN_SHARE = 0.7  # how far landmarks are believed about an angle
_REDRAWN_SHARE, _REDRAWING_LOGIT = 0.4, -1  # and O-Net about a box, if it sees this much of a face


class Bars(NamedTuple):
    """A detector's scores. They follow from its card, so no user's threshold moves them."""

    faint: float  # is as good as none; also the least gap between scores that matters
    weak: float  # in the upright pass, earns a glance
    fair: float  # and in any other pass
    likely: float  # earns the further opinions
    usual: float  # the card's threshold
    telling: float  # for a turned face, earns a pass at its turn
    strong: float  # in the crops alone, makes a face if the card has no weighing
    clear: float  # needs no glance

    @classmethod
    def of(cls, card: Card) -> "Bars":
        weak = 0.3 * (card.threshold or 0) if card.hint is None else card.hint
        usual = max(card.threshold or 0, weak)
        fair, likely = (max(weak, share * usual) for share in (0.4, 0.77))
        telling, strong, clear = (usual + share * (1 - usual) for share in (0.15, 0.3, 0.62))
        return cls(0.15 * usual, weak, fair, likely, usual, telling, strong, clear)


class Opinions(NamedTuple):
    """A proposal may be here twice: at its own turn, and at one that suits it better."""

    rows: Detections  # at whole eighths of a turn, with the proposal's score
    from_probe: Flags
    as_proposed: Flags  # whether the turn is the proposal's own
    glance: Values  # the score in the small crop that chose the turn
    study: Values  # and in a larger, mirrored one
    second: Values  # O-Net's logit, if the card has a weighing
    share: Values  # of the picture's area


def joined(found: Sequence[Opinions]) -> Opinions:
    return Opinions(*map(np.concatenate, zip(*found, strict=True))) if found[1:] else found[0]


def examine(
    detector: Detector, bars: Bars, picture: Magnifier, whole: Detections, probed: Detections
) -> Opinions:
    """Of the boxes from a pass over the whole picture, and from the probe."""
    proposed, from_probe = _distinct(whole, probed, bars)
    rows, origins, glance = _likely_turns(detector, bars, picture, proposed, from_probe)
    rows[:, SCORE], from_probe = proposed[origins, SCORE], from_probe[origins]
    as_proposed = rows[:, TURNS] == proposed[origins, TURNS]
    if (turned := rows[:, TURNS] != 0).any():
        rows[:, TURNS] = np.rint(2 * (rows[:, TURNS] + _LEAN_SHARE * leans(rows) * turned)) / 2 % 4

    second, shifts = np.full(len(rows), _CLEAR_LOGIT, np.float32), np.zeros_like(rows[:, :SCORE])
    if detector.card.weighing and len(rows):
        second, redrawn = second_opinion(detector.networks[SECOND_NETWORK], picture, rows)
        trust = _REDRAWN_SHARE * (second[:, None] > _REDRAWING_LOGIT)
        shifts = trust * (redrawn - rows[:, :SCORE])

    share = ((rows[:, 2:4] + shifts[:, 2:]) - (rows[:, :2] + shifts[:, :2])).prod(axis=1)
    share /= math.prod(picture.full)
    study, is_rough = glance.copy(), from_probe | ~as_proposed
    is_clear = (rows[:, SCORE] >= bars.clear) & (second >= _CLEAR_LOGIT) & ~is_rough
    if len(doubtful := np.flatnonzero(~is_clear)):
        seen = _look(detector, bars, picture, rows[doubtful], _STUDY, mirror=True)
        study[doubtful] = seen[:, SCORE]
        is_coarse = ~as_proposed | from_probe & (share < _LARGE_IN_PROBE)
        finer = is_coarse[doubtful] & (seen[:, SCORE] >= bars.usual)
        rows[doubtful[finer], POINTS:TURNS] = seen[finer, POINTS:TURNS]
    rows[:, :SCORE] += shifts
    return Opinions(rows, from_probe, as_proposed, glance, study, second, share)


def _distinct(whole: Detections, probed: Detections, bars: Bars) -> tuple[Detections, Flags]:
    """The proposals that no better one explains, and whether each is the probe's."""
    rows = np.concatenate([whole, probed])
    scores, from_probe = rows[:, SCORE], np.arange(len(rows)) >= len(whole)
    # The very weakest are worth their cost only where they might be the picture's one face.
    has_face = scores.max(initial=0) >= bars.clear
    kept = scores >= max(bars.weak, _BESIDE_A_FACE * bars.usual * has_face)
    if len(rows) > 1:
        shared, lead = overlaps(rows, rows, False), scores - scores[:, None]
        is_unlikely = (scores < bars.likely)[:, None]
        # An unlikely box on a much better one is a part of it, or the same face at a wrong turn.
        explained = is_unlikely & (lead > 2 * bars.faint) & (overlaps(rows, rows, True) > SAME_FACE)
        # The probe's boxes are rough, and give way unless they are likely and tell something new.
        is_known = (shared > _SAME_BOX) | is_unlikely | (scores >= bars.clear)
        is_known &= shared > SAME_FACE
        margin = bars.faint * (rows[:, TURNS, None] == 0)
        explained |= from_probe[:, None] & ~from_probe & is_known & (lead > -margin)
        kept &= ~explained.any(axis=1)
    return rows[kept], from_probe[kept]


def _likely_turns(
    detector: Detector, bars: Bars, picture: Magnifier, proposed: Detections, from_probe: Flags
) -> tuple[Detections, NDArray[np.intp], Values]:
    """Boxes worth more opinions, the proposal that each came from, and its score at a glance."""
    listed = proposed[:, (SCORE, TURNS)].tolist()
    plans = [
        () if score >= bars.clear else _NEARBY if turns or probed else _ALL_ROUND
        for (score, turns), probed in zip(listed, from_probe.tolist(), strict=True)
    ]
    tried = proposed.repeat([len(plan) for plan in plans], axis=0)
    tried[:, TURNS] += [turns for plan in plans for turns in plan]
    seen = _look(detector, bars, picture, tried, _GLANCE)
    scores = seen[:, SCORE].tolist()

    chosen: list[tuple[int, int, float]] = []  # a row of `proposed` then `seen`, origin, glance
    start = 0
    for index, ((score, _), plan) in enumerate(zip(listed, plans, strict=True)):
        own, *others = scores[start : start + len(plan)] or [score]
        place, start = len(proposed) + start, start + len(plan)
        if max(own, score) >= bars.likely:
            chosen.append((place if own > score + bars.faint else index, index, own))
        if others and (best := max(others)) >= max(bars.likely, own + _TURN_MARGIN * (1 - own)):
            chosen.append((place + 1 + others.index(best), index, best))
    table = np.array(chosen, np.float32).reshape(-1, 3)
    places, origins = table[:, :2].astype(np.intp).T
    return np.concatenate([proposed, seen])[places], origins, table[:, 2]


def _look(
    detector: Detector,
    bars: Bars,
    picture: Magnifier,
    rows: Detections,
    crop: tuple[int, int],
    mirror: bool = False,
) -> Detections:
    if not len(rows):
        return rows
    side = 16 * math.ceil(crop[0] / 16 * max(1, detector.smallest_face / _FINEST))
    floor = max(detector.card.floor, bars.faint)
    face = crop[1] * side / crop[0]
    return look(detector, picture, rows, side, face, floor=floor, mirror=mirror)
