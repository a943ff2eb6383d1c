"""Which passes a picture gets, and how their boxes are joined."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.detector import Detector, Prepared
from facesieve.engine.detectors.tiles import from_tile, tiles
from facesieve.engine.frame import Pixels, Size
from facesieve.engine.resize import resized
from facesieve.engine.search import passes
from facesieve.engine.settings import Settings
from facesieve.kernels.boxes import SCORE, TURNS, Detections, clip, no_detections, rescale
from facesieve.kernels.nms import nms, overlaps

SMALL_SIDE = 192  # a picture whose short side is less is enlarged towards this
MAX_ENLARGEMENT = 4
STRIP_ASPECT = 2  # a longer picture keeps the short side of one this long, and is tiled
PROBE_FACE_SHARE = 0.2  # of the short side: the least face that tells a picture is turned
LEAST_HINT_SHARE = 0.75 * PROBE_FACE_SHARE  # the probe's boxes are rough
PROBE_MARGIN = 2.5  # that face in the probe, over the detector's smallest
PROBE_ASPECT = 2.5  # a longer picture is probed in tiles
CLOSE_UP_SHARE = 0.4  # of the short side: the least face that is taken from the probe
HINT_SHARE = 0.3  # of the detector's usual threshold: a probe score that earns a closer look
CONFIRMED_SHARE = 0.9  # and a score in that look that earns a whole turned pass
HINT_SLACK = 0.05  # another box on a hint explains it away if it scores this much higher
SAME_FACE = 0.3  # IoU between passes
TILE_SIDE, TILE_OVERLAP, TILE_STEP = 1024, 160, 3  # for the thorough search


def main_scale(settings: Settings, width: int, height: int) -> float:
    """The scale of the pass that every picture gets."""
    if settings.max_side is None:
        return (settings.resize or 100) / 100
    long, short = max(width, height), min(width, height)
    if settings.single_pass:
        return min(1, settings.max_side / long)
    most = max(1, min(SMALL_SIDE / short, settings.max_side / long, MAX_ENLARGEMENT))
    return min(most, settings.max_side / min(long, STRIP_ASPECT * short))


def finest_scale(settings: Settings, width: int, height: int) -> float:
    scale = main_scale(settings, width, height)
    return max(scale, 1) if settings.thorough else scale


def decoding_scale(settings: Settings, width: int, height: int, detail: float = 1) -> float:
    """The share of a picture's resolution that the search uses, times any further `detail`."""
    return min(1.0, detail * finest_scale(settings, width, height))


class Search:
    """The search of one picture, whose `pixels` may be a reduced copy of its `full` size.

    Making one shrinks the picture, while it is in the cache, and keeps it only if it must.
    """

    def __init__(self, detector: Detector, settings: Settings, pixels: Pixels, full: Size) -> None:
        self.detector, self.settings, self.pixels, self.full = detector, settings, pixels, full
        self.threshold = self.floor = settings.threshold or 0.0
        self.scale = main_scale(settings, *full)
        self.size = width, height = self._size(self.scale)
        self.usual = detector.card.threshold or 0.0
        self.hint = HINT_SHARE * self.usual if detector.card.hint is None else detector.card.hint
        if not settings.single_pass:
            self.floor = min(self.hint, self.threshold)
        self.is_tiled = max(self.size) > 2 * (settings.max_side or math.inf)
        self.has_room = min(full) * self.scale >= detector.smallest_face / 2
        self.canvas: Pixels | None = None
        self.only_pass: Prepared | None = None
        self.shrunk = pixels  # what the main pass's boxes refer to
        if not self.has_room:
            return
        if settings.single_pass:
            self.only_pass = passes.prepared(detector, pixels, self.size, settings.max_side)
            self.pixels = self.shrunk = pixels[:0].copy()
            return
        if self.is_tiled:
            self.shrunk = resized(pixels, width, height)
        else:
            self.canvas = passes.drawn(detector, pixels, self.size, 0, settings.max_side)
            self.shrunk = self.canvas[:height, :width]
        if not settings.thorough:
            self.pixels = self.shrunk

    @property
    def held_bytes(self) -> int:
        return self.only_pass.size if self.only_pass else max(self.pixels.size, self.shrunk.size)

    def run(self) -> Detections:
        """The faces, in pixels of the full size."""
        if not self.has_room:
            return no_detections()
        if self.only_pass:
            return self._to_full(self.only_pass.detect(self.threshold), self.size)
        if self.canvas is None:
            rows = self._main(self.shrunk, self.floor, 0)
        else:
            rows = self.detector.detect(self.canvas, self.floor, self.settings.max_side is not None)
        rows = self._to_full(self._with_probe(self.shrunk, rows), _size_of(self.shrunk))
        return self._joined(rows, self._full_resolution()) if self.settings.thorough else rows

    def _with_probe(self, pixels: Pixels, rows: Detections) -> Detections:
        """The upright pass's rows, and whatever a small probe says that it missed."""
        if not self.settings.thorough and self._is_settled(rows, pixels):
            return _at_least(rows, self.threshold)

        # A thin strip would take many probes, and is quicker to run at every turn.
        short, long = sorted(pixels.shape[:2])
        thin = long > PROBE_ASPECT * short and short < self._probe_side()
        probed = no_detections() if thin else self._probe(pixels, self.floor)
        shares = _shares(probed, pixels)
        # An enlarged picture has no detail that the probe lacks, so there all of its boxes count.
        large = probed[shares >= (LEAST_HINT_SHARE if self.scale > 1 else CLOSE_UP_SHARE)]
        rows = self._joined(rows, large[large[:, TURNS] == 0])
        for row in self._doubtful_close_ups(rows, pixels):
            rows = self._joined(rows, passes.around(self.detector, pixels, row, self.usual))

        seen = {1, 2, 3} if self.settings.thorough or thin else set()
        eligible = (probed[:, TURNS] > 0) & (shares >= LEAST_HINT_SHARE)
        for row in _hints(probed, eligible, rows, self.hint):
            if (
                row[TURNS] not in seen
                and (closer := self._confirmed(row, rows, pixels)) is not None
            ):
                seen.add(int(row[TURNS]))
                rows = self._joined(rows, closer)
        for turns in sorted(seen):
            close_ups = large[large[:, TURNS] == turns]
            rows = self._joined(rows, self._main(pixels, self.threshold, turns), close_ups)
        return _at_least(rows, self.threshold)

    def _is_settled(self, rows: Detections, pixels: Pixels) -> bool:
        """Whether the card waives the probe for so clear a face, with no close-up in doubt."""
        certain = self.detector.card.certain
        if certain is None or not len(rows) or rows[0, SCORE] < certain:
            return False
        return not len(self._doubtful_close_ups(rows, pixels))

    def _doubtful_close_ups(self, rows: Detections, pixels: Pixels) -> Detections:
        """The large boxes that score enough for a closer look, but not enough to count."""
        weak = rows[(rows[:, SCORE] >= self.hint) & (rows[:, SCORE] < self.usual)]
        return weak[_shares(weak, pixels) >= CLOSE_UP_SHARE] if len(weak) else weak

    def _confirmed(self, hint: Detections, found: Detections, pixels: Pixels) -> Detections | None:
        """What a closer look finds on a turned box, if the picture is worth a pass at that turn."""
        closer = passes.around(self.detector, pixels, hint, CONFIRMED_SHARE * self.usual)
        support = np.concatenate([closer, _at_least(hint[None], self.usual)])
        return closer if len(support) and len(_unexplained(support, found, 0.0)) else None

    def _main(self, pixels: Pixels, threshold: float, turns: int) -> Detections:
        usual = self.settings.max_side
        if usual is None or not self.is_tiled:
            return passes.whole(
                self.detector, pixels, self.size, threshold, turns=turns, usual_side=usual
            )
        look = partial(self._unscaled, threshold=threshold, turns=turns)
        return nms(_tiled(look, pixels, 2 * usual, min(self.size)), SAME_FACE)

    def _probe_side(self) -> int:
        return round(PROBE_MARGIN * self.detector.card.smallest_face / PROBE_FACE_SHARE)

    def _probe(self, pixels: Pixels, threshold: float) -> Detections:
        side, short = self._probe_side(), min(pixels.shape[:2])
        look = partial(passes.pinwheel, self.detector, short_side=side, threshold=threshold)
        if max(pixels.shape[:2]) <= PROBE_ASPECT * short:
            return look(pixels)
        return _tiled(look, pixels, round(PROBE_ASPECT * short), round(1.2 * short))

    def _full_resolution(self) -> Detections:
        """Tiles at every turn, at each scale from full size down to the main pass's."""
        found = [no_detections()]
        scale, pixels = 1.0, self.pixels
        while scale > 1.1 * self.scale:
            pixels = resized(pixels, *self._size(scale))
            for turns in range(4):
                look = partial(self._unscaled, threshold=self.threshold, turns=turns)
                rows = _tiled(look, pixels, TILE_SIDE, TILE_OVERLAP)
                found.append(self._to_full(rows, _size_of(pixels)))
            scale /= TILE_STEP
        return np.concatenate(found)

    def _unscaled(self, pixels: Pixels, threshold: float, turns: int) -> Detections:
        size = (pixels.shape[1], pixels.shape[0])
        usual = self.settings.max_side
        return passes.whole(self.detector, pixels, size, threshold, turns=turns, usual_side=usual)

    def _joined(self, rows: Detections, *others: Detections) -> Detections:
        if not any(map(len, others)):
            return rows
        return nms(np.concatenate([rows, *others]), SAME_FACE)

    def _size(self, scale: float) -> Size:
        return max(1, round(self.full[0] * scale)), max(1, round(self.full[1] * scale))

    def _to_full(self, rows: Detections, size: Size) -> Detections:
        width, height = map(float, self.full)
        rows = rescale(rows, width / size[0], height / size[1], 0.0, 0.0)
        return clip(rows, width, height, 0.0)


def _size_of(pixels: Pixels) -> Size:
    return pixels.shape[1], pixels.shape[0]


def _tiled(
    look: Callable[[Pixels], Detections], pixels: Pixels, side: int, overlap: int
) -> Detections:
    size = (pixels.shape[1], pixels.shape[0])
    return np.concatenate(
        [
            from_tile(look(pixels[y1:y2, x1:x2]), (x1, y1, x2, y2), size)
            for x1, y1, x2, y2 in tiles(size, side, overlap)
        ]
    )


def _shares(rows: Detections, pixels: Pixels) -> NDArray[np.float32]:
    """Each box's long side over the picture's short side."""
    shares: NDArray[np.float32] = (rows[:, 2:4] - rows[:, :2]).max(axis=1) / min(pixels.shape[:2])
    return shares


def _at_least(rows: Detections, threshold: float) -> Detections:
    return rows[rows[:, SCORE] >= threshold]


def _hints(
    probed: Detections, eligible: NDArray[np.bool_], upright: Detections, least: float
) -> Detections:
    """The probe's turned boxes that are worth a closer look, best first."""
    hints = _at_least(probed[eligible], least)
    if not len(hints):
        return hints
    hints = _unexplained(_unexplained(hints, probed, HINT_SLACK), upright, 2 * HINT_SLACK)
    return hints[np.argsort(-hints[:, SCORE], kind="stable")]


def _unexplained(rows: Detections, others: Detections, slack: float) -> Detections:
    """The rows on which lies no other box that scores higher by more than `slack`."""
    better = others[None, :, SCORE] > rows[:, None, SCORE] + slack
    unexplained: Detections = rows[~(better & (overlaps(rows, others, False) > SAME_FACE)).any(1)]
    return unexplained
