"""The search of one picture: propose boxes, look closer at each, and decide."""

import math
from typing import NamedTuple

import numpy as np

from facesieve.engine.detector import Detector
from facesieve.engine.frame import Pixels, Size
from facesieve.engine.resize import resized
from facesieve.engine.search.closer import Magnifier
from facesieve.engine.search.opinions import Bars, Opinions, examine, joined
from facesieve.engine.search.proposals import SAME_FACE, Proposer, main_scale
from facesieve.engine.search.verdict import Findings, faces
from facesieve.engine.settings import Settings
from facesieve.kernels.boxes import SCORE, TURNS, Detections, clip, no_detections, rescale
from facesieve.kernels.nms import nms

EXAMINED, EXAMINED_AREA = 16, 640 * 640  # of one pass's boxes, for so many of its pixels
MOST_EXAMINED = 256
MOST_FURTHER_TURNS = 3
SQUEEZED = 0.65  # a face's width over its height, in a frame that is stored at half its width
SQUEEZED_FRAME = 1.2  # and the most for that frame itself, which is half of a cinema's
_DOUBTING_LOGIT = -1  # O-Net's, below which a turned box earns no further pass


class _Seen(NamedTuple):
    """What came of one pass. See `Findings`."""

    opinions: Opinions
    others: Detections


def finest_scale(settings: Settings, width: int, height: int) -> float:
    scale = main_scale(settings, width, height)
    return max(scale, 1) if settings.thorough else scale


def decoding_scale(settings: Settings, width: int, height: int, detail: float = 1) -> float:
    """The share of a picture's resolution that the search uses, times any further `detail`."""
    return min(1.0, detail * finest_scale(settings, width, height))


class Search:
    """The search of one picture, whose `pixels` may be a reduced copy of its `full` size."""

    def __init__(self, detector: Detector, settings: Settings, pixels: Pixels, full: Size) -> None:
        self._detector, self._settings = detector, settings
        self._threshold, self._bars = settings.threshold or 0.0, Bars.of(detector.card)
        self._proposer = Proposer(detector, settings, pixels, full)
        self._picture = Magnifier(self._proposer.pixels, full)

    @property
    def held_bytes(self) -> int:
        return self._proposer.held_bytes

    @property
    def has_room(self) -> bool:
        return self._proposer.has_room

    def run(self) -> Detections:
        """The faces, best first, in pixels of the full size."""
        if not self.has_room:
            return no_detections()
        if self._settings.single_pass:
            rows = self._proposer.whole(self._threshold)
        else:
            weighing = self._detector.card.weighing
            rows = faces(self.gather(), weighing, self._threshold)
        width, height = self._proposer.full
        return clip(rows, float(width), float(height), 0.0)

    def gather(self) -> Findings:
        """Propose boxes, and look closer at the best of them."""
        bars, proposer = self._bars, self._proposer
        upright = proposer.whole(min(bars.weak, self._threshold))
        found = [self._examine(upright, proposer.size, proposer.probe(bars.fair))]
        best = upright[:1][upright[:1, SCORE] >= bars.weak]
        # Where something might be a face and nothing clearly is, a miss would be a silent one.
        if len(best) and not (found[0].opinions.study >= bars.strong).any():
            found.append(self._examine(best[:0], proposer.size, proposer.tilted_probe(bars.fair)))
        for turns in self._further_turns(joined([each.opinions for each in found])):
            found.append(self._examine(proposer.whole(bars.fair, turns), proposer.size))
        if self._settings.thorough:
            found += [self._examine(*each) for each in proposer.full_resolution(bars.likely)]
        width, height = proposer.full
        if width <= SQUEEZED_FRAME * height and any(_is_squeezed(row, bars) for row in best):
            found.append(self._widened())
        opinions, others = zip(*found, strict=True)
        return Findings(joined(opinions), np.concatenate(others), bars, proposer.is_dim)

    def _examine(self, rows: Detections, size: Size, probed: Detections | None = None) -> _Seen:
        """The best of the boxes from a pass of this size. The quota bounds a crowd's cost."""
        quota = min(round(EXAMINED * max(1, math.prod(size) / EXAMINED_AREA)), MOST_EXAMINED)
        probed = no_detections() if probed is None else probed[:quota]
        opinions = examine(self._detector, self._bars, self._picture, rows[:quota], probed)
        return _Seen(opinions, rows[np.count_nonzero(rows[:quota, SCORE] >= self._bars.likely) :])

    def _further_turns(self, first: Opinions) -> list[float]:
        """A turned face says that the picture may be turned, with more faces at that angle."""
        turns: list[float] = [1, 2, 3] if self._proposer.is_thin or self._settings.thorough else []
        if not first.rows[:, TURNS].any():
            return turns
        rows = first.rows.copy()
        rows[:, SCORE] = first.study * (first.second > _DOUBTING_LOGIT)
        seen = nms(rows[rows[:, SCORE] >= self._bars.telling], SAME_FACE)[:, TURNS]
        is_level = (first.rows[first.rows[:, TURNS] == 0, SCORE] >= self._bars.clear).any()
        if is_level or self._proposer.is_tiled:
            seen = seen[seen % 1 == 0]
        further = [each for each in dict.fromkeys(seen.tolist()) if each not in (0, *turns)]
        return turns + further[:MOST_FURTHER_TURNS]

    def _widened(self) -> _Seen:
        """The upright pass again, on the picture at twice its width."""
        pixels, (width, height) = self._proposer.pixels, self._proposer.full
        across, down = min(pixels.shape[1::-1], tuple(2 * side for side in self._proposer.size))
        pixels = resized(pixels, 2 * across, down)
        wide = Search(self._detector, self._settings, pixels, (2 * width, height))
        rows = wide._proposer.whole(self._bars.fair) if wide.has_room else no_detections()
        opinions, others = wide._examine(rows, wide._proposer.size)
        rows, others = (rescale(each, 0.5, 1.0, 0.0, 0.0) for each in (opinions.rows, others))
        return _Seen(opinions._replace(rows=rows), others)


def _is_squeezed(row: Detections, bars: Bars) -> bool:
    """Whether a box is too narrow for a face, as in the frames of many CCTV recorders."""
    x1, y1, x2, y2, score = row[: SCORE + 1].tolist()
    return bool(score >= bars.faint and x2 - x1 < SQUEEZED * (y2 - y1))
