"""MTCNN: P-Net proposes windows over an image pyramid; R-Net and O-Net rescore their crops.

The pyramid is packed into one atlas and crops go in batches of fixed sizes, so that the networks
see few shapes and are called few times.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.backend import Network
from facesieve.engine.detector import Detector
from facesieve.engine.frame import Pixels
from facesieve.engine.resize import resize_into
from facesieve.export.errors import RunError
from facesieve.kernels import cascade
from facesieve.kernels.boxes import POINTS, SCORE, Detections, no_detections, rescale
from facesieve.kernels.cascade import STEP, WINDOW
from facesieve.kernels.nms import nms

Levels = NDArray[np.int64]

FACTOR = 0.709  # from one level to the next
PNET_THRESHOLD, RNET_THRESHOLD = 0.6, 0.7
LEVEL_OVERLAP = 0.5
BAND = 96  # rows of the atlas in one call
MARGIN = WINDOW - STEP
BATCHES = {"rnet": (32, 8), "onet": (8, 2)}


class Mtcnn(Detector):
    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        atlas, levels = pyramid(canvas, WINDOW / self.smallest_face)
        rows = self._propose(atlas, levels, canvas.shape[1], canvas.shape[0])
        rows = _squared(_shifted(rows, rows[:, POINTS : POINTS + 4]))

        def rescore(name: str, side: int, least: float) -> Detections:
            crops = np.zeros((len(rows) + BATCHES[name][0], side, side, 3), np.uint8)
            cascade.crops(canvas, atlas, levels, rows, crops)
            head = run_batches(self.networks[name], name, crops, len(rows))
            rows[:, SCORE] = 1 / (1 + np.exp(np.minimum(head[:, 0] - head[:, 1], 80)))
            return np.hstack([rows[:, :POINTS], head[:, 2:]])[rows[:, SCORE] >= least]

        if len(rows):
            rows = nms(rescore("rnet", 24, RNET_THRESHOLD), self.card.nms)
            rows = _squared(_shifted(rows, rows[:, POINTS : POINTS + 4]))
        if not len(rows):
            return no_detections()
        scored = rescore("onet", 48, threshold)
        shares = scored[:, POINTS + 4 :].reshape(-1, 2, 5).transpose(0, 2, 1)
        points = scored[:, None, :2] + shares * (scored[:, None, 2:4] - scored[:, None, :2])
        boxes = _shifted(scored, scored[:, POINTS : POINTS + 4])
        turns = np.zeros((len(boxes), 1), np.float32)
        return nms(np.hstack([boxes, points.reshape(-1, 10), turns]), self.card.nms, True)

    def _propose(self, atlas: Pixels, levels: Levels, width: int, height: int) -> Detections:
        least = math.log(PNET_THRESHOLD / (1 - PNET_THRESHOLD))
        bands = [no_detections()]
        for top in range(0, len(atlas) - MARGIN, BAND):
            head = _run(self.networks["pnet"], "pnet", atlas[None, top : top + BAND + MARGIN])[0]
            bands.append(cascade.windows(head, top, levels, least))
        windows = np.concatenate(bands)
        found = [no_detections()]
        for index, (_, _, level_width, level_height) in enumerate(levels.tolist()):
            kept = nms(windows[windows[:, POINTS + 4] == index], LEVEL_OVERLAP)
            moved = rescale(kept, width / level_width, height / level_height, 0.0, 0.0)
            moved[:, POINTS:] = kept[:, POINTS:]
            found.append(moved)
        return nms(np.concatenate(found), self.card.nms)


def run_batches(network: Network, name: str, crops: Pixels, count: int) -> NDArray[np.float32]:
    """The heads of the first `count` crops, after which there is room for a whole batch."""
    large, small = BATCHES[name]
    heads, start = [], 0
    while start < count:
        size = large if count - start > large - small else small
        if network.any_shape:
            size = min(large, count - start)
        heads.append(_run(network, name, crops[start : start + size]).reshape(size, -1).copy())
        start += size
    return np.concatenate(heads)[:count]


def _run(network: Network, name: str, pixels: Pixels) -> NDArray[np.float32]:
    head = network.run(pixels, recurring=True)["head0"]
    low, high = head.min(), head.max()
    if not math.isfinite(low + high) or low == high == 0:
        raise RunError(f"the runtime broke mtcnn: {name} gave only zeros, or NaN")
    return head


def pyramid(picture: Pixels, scale: float) -> tuple[Pixels, Levels]:
    """Ever smaller copies on the shelves of one atlas, and each one's x, y, width and height."""
    height, width = picture.shape[:2]
    atlas_width = _round_up(math.ceil(width * scale), 64)
    shelves: list[list[int]] = []  # each one's free x, and its y
    levels, bottom = [], 0
    while min(width, height) * scale >= WINDOW:
        w, h = math.ceil(width * scale), math.ceil(height * scale)
        shelf = next((shelf for shelf in shelves if shelf[0] + w <= atlas_width), None)
        if shelf is None:
            shelves.append(shelf := [0, bottom])
            bottom += _round_up(h, STEP)
        levels.append((*shelf, w, h))
        shelf[0] += _round_up(w, STEP)
        scale *= FACTOR

    atlas = np.zeros((_round_up(max(bottom - MARGIN, 0), BAND) + MARGIN, atlas_width, 3), np.uint8)
    made = [picture]
    for x, y, w, h in levels:
        # Two levels up is twice the size, where bilinear sampling averages every pixel.
        source = made[-2] if len(made) > 2 else made[-1]
        made.append(atlas[y : y + h, x : x + w])
        if source.shape[1] > 2.1 * w:
            cv2.resize(source, (w, h), made[-1], interpolation=cv2.INTER_AREA)
        else:
            resize_into(source, made[-1], smooth=False)
    return atlas, np.array(levels, np.int64).reshape(-1, 4)


def _round_up(value: int, step: int) -> int:
    return value + -value % step


def _shifted(rows: Detections, shifts: NDArray[np.float32]) -> Detections:
    """Boxes and scores, with each side moved by its share of the box's size."""
    moved = rows[:, :POINTS].copy()
    moved[:, :4] += shifts * np.tile(rows[:, 2:4] - rows[:, :2], 2)
    return moved


def _squared(rows: Detections) -> Detections:
    centres = (rows[:, :2] + rows[:, 2:4]) / 2
    half = (rows[:, 2:4] - rows[:, :2]).max(axis=1, keepdims=True) / 2
    return np.hstack([centres - half, centres + half, rows[:, SCORE, None]])


DETECTOR = Mtcnn
