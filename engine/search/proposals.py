"""The passes over a whole picture that propose boxes. Each gives them in its full size."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from facesieve.engine.detector import Detector, Prepared
from facesieve.engine.detectors.tiles import from_tile, tiles
from facesieve.engine.frame import Pixels, Size
from facesieve.engine.resize import resized
from facesieve.engine.search import levels, passes
from facesieve.engine.settings import Settings
from facesieve.kernels.boxes import Detections, no_detections, rescale
from facesieve.kernels.nms import nms

SMALL_SIDE = 192  # a picture whose short side is less is enlarged towards this
MAX_ENLARGEMENT = 4
LARGE_SIDE, LARGE_BOOST = 3840, 1.5  # so long a picture keeps this many times `max_side`
STRIP_ASPECT = 2  # a longer picture keeps the short side of one this long, and is tiled
PROBE_FACE_SHARE = 0.2  # of the short side: the least face that the probe is meant for
PROBE_MARGIN = 2.5  # that face in the probe, over the detector's smallest
_LEAST_PROBE = 64  # its short side, for the tiniest icon
PROBE_ASPECT = 2.5  # a longer picture is probed in tiles
TILTED_PROBE = 1.28  # its long side, over the probe's short side
SAME_FACE = 0.3  # IoU between passes
TILE_SIDE, TILE_OVERLAP, TILE_STEP = 1024, 160, 3  # for the thorough search


def main_scale(settings: Settings, width: int, height: int) -> float:
    """The scale of the pass that every picture gets."""
    side = _usual_side(settings, width, height)
    if side is None:
        return (settings.resize or 100) / 100
    long, short = max(width, height), min(width, height)
    if settings.single_pass:
        return min(1, side / long)
    most = max(1, min(SMALL_SIDE / short, side / long, MAX_ENLARGEMENT))
    return min(most, side / min(long, STRIP_ASPECT * short))


def _usual_side(settings: Settings, width: int, height: int) -> int | None:
    """The long side that pictures like this one are shrunk to."""
    long = min(max(width, height), STRIP_ASPECT * min(width, height))
    if settings.max_side is None or settings.single_pass or long < LARGE_SIDE:
        return settings.max_side
    return round(LARGE_BOOST * settings.max_side)


class Proposer:
    """For one picture, whose `pixels` may be a reduced copy of its `full` size.

    Making one shrinks the picture, while it is in the cache. A single pass then lets it go.
    """

    def __init__(self, detector: Detector, settings: Settings, pixels: Pixels, full: Size) -> None:
        self._detector, self.pixels, self.full = detector, pixels, full
        self._scale, self._usual = main_scale(settings, *full), _usual_side(settings, *full)
        self.size = self._size(self._scale)
        self.is_tiled = max(self.size) > 2 * (self._usual or math.inf)
        self.has_room = min(full) * self._scale >= detector.smallest_face / 2
        self._probe_side = round(PROBE_MARGIN * detector.card.smallest_face / PROBE_FACE_SHARE)
        # A thin strip would take many probes, and is quicker to run at every turn.
        short, long = sorted(self.size)
        self.is_thin = long > PROBE_ASPECT * short and short < self._probe_side
        self.is_dim = False
        self._canvas: Pixels | None = None  # the first version, padded
        self._only_pass: Prepared | None = None
        self._versions: list[Pixels] = []  # shrunk; a dim picture may have two
        if self.has_room and settings.single_pass:
            self._only_pass = passes.prepared(detector, pixels, self.size, self._usual)
            self.pixels = pixels[:0].copy()
        elif self.has_room:
            self._shrink()

    @property
    def held_bytes(self) -> int:
        if self._only_pass:
            return self._only_pass.size
        return self.pixels.size + sum(pixels.size for pixels in self._versions)

    def _shrink(self) -> None:
        """Where brightening would wash out a part, as under a lamp, both versions are kept."""
        width, height = self.size
        if self.is_tiled:
            shrunk = resized(self.pixels, width, height)
        else:
            self._canvas = passes.drawn(self._detector, self.pixels, self.size, 0, self._usual)
            shrunk = self._canvas[:height, :width]
        self._versions = [shrunk]
        if (span := levels.dim_span(shrunk)) and levels.holds_all(span, shrunk):
            self.is_dim = True
            self.pixels, self._canvas = levels.brightened(self.pixels, span), None
            self._versions = [resized(self.pixels, width, height)]
        elif span:
            self._versions.append(levels.brightened(shrunk, span))

    def whole(self, floor: float, turns: float = 0) -> Detections:
        """A pass at the main scale. A strip that `is_tiled` takes only whole quarter turns."""
        if self._only_pass:
            return self._to_full(self._only_pass.detect(floor), self.size)
        return self._on_versions(partial(self._whole, floor=floor, turns=turns))

    def probe(self, floor: float) -> Detections:
        """A small pass at every quarter turn, for close-ups and large turned faces."""
        if self.is_thin:
            return no_detections()
        side = min(self._probe_side, max(_LEAST_PROBE, MAX_ENLARGEMENT * min(self.full)))
        look = partial(passes.pinwheel, self._detector, short_side=side, threshold=floor)
        if max(self.size) > PROBE_ASPECT * (short := min(self.size)):
            side, overlap = round(PROBE_ASPECT * short), round(1.2 * short)
            look = partial(_tiled, look, side=side, overlap=overlap)
        return nms(self._on_versions(look), SAME_FACE)

    def tilted_probe(self, floor: float) -> Detections:
        """Two small passes, an eighth of a turn to each side, where the probe sees least."""
        if self.is_tiled:
            return no_detections()
        long = round(TILTED_PROBE * self._probe_side)
        size = self._size(long / max(self.full))
        small = resized(self._versions[-1], *size)
        found = [passes.tilted(self._detector, small, floor, turns, long) for turns in (0.5, 3.5)]
        return self._to_full(nms(np.concatenate(found), SAME_FACE), size)

    def full_resolution(self, floor: float) -> Iterator[tuple[Detections, Size]]:
        """Tiles at every turn, at each size from the full one down to the main pass's."""
        scale, pixels = 1.0, self.pixels
        while scale > 1.1 * self._scale:
            pixels = resized(pixels, *(size := self._size(scale)))
            for turns in range(4):
                look = partial(self._unscaled, floor=floor, turns=turns)
                rows = nms(_tiled(look, pixels, TILE_SIDE, TILE_OVERLAP), SAME_FACE)
                yield self._to_full(rows, size), size
            scale /= TILE_STEP

    def _on_versions(self, look: Callable[[Pixels], Detections]) -> Detections:
        first, *others = (self._to_full(look(pixels), self.size) for pixels in self._versions)
        return nms(np.concatenate([first, *others]), SAME_FACE) if others else first

    def _whole(self, pixels: Pixels, floor: float, turns: float) -> Detections:
        detector, usual = self._detector, self._usual
        assert usual is not None  # only a single pass is scaled by a percentage
        if self._canvas is not None and pixels is self._versions[0] and not turns:
            return detector.detect(self._canvas, floor, recurring=True)
        if turns % 1:
            return passes.tilted(detector, pixels, floor, turns, usual)
        if not self.is_tiled:
            return self._unscaled(pixels, floor, int(turns))
        look = partial(self._unscaled, floor=floor, turns=int(turns))
        return nms(_tiled(look, pixels, 2 * usual, min(self.size)), SAME_FACE)

    def _unscaled(self, pixels: Pixels, floor: float, turns: int) -> Detections:
        size = (pixels.shape[1], pixels.shape[0])
        return passes.whole(
            self._detector, pixels, size, floor, turns=turns, usual_side=self._usual
        )

    def _size(self, scale: float) -> Size:
        return max(1, round(self.full[0] * scale)), max(1, round(self.full[1] * scale))

    def _to_full(self, rows: Detections, size: Size) -> Detections:
        return rescale(rows, self.full[0] / size[0], self.full[1] / size[1], 0.0, 0.0)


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
