"""What the default passes find: python -m facesieve.bench.default_passes DATA [DETECTOR...]

DATA holds wider-few/ and no-faces/. Thresholds and passes were chosen on the even images of
wider-few/, so this reports on the odd ones.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from tabulate import tabulate

from facesieve.bench.accuracy.datasets import Boxes, Sample, load_dataset
from facesieve.bench.accuracy.detections import as_boxes, detect_file
from facesieve.bench.accuracy.metrics import LEAST_IOU, evaluate
from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.medium import read_picture
from facesieve.engine.recipe import prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.search.strategy import PROBE_FACE_SHARE
from facesieve.engine.settings import Settings
from facesieve.kernels.nms import overlaps

THUMBNAIL_SIDE = 128
CLOSE_UP_HEIGHT = 1000


def kept_shares(finder: Finder, samples: Sequence[Sample]) -> dict[str, float]:
    """Of the large faces that are found upright, the share still found after each change."""

    def found(pixels: Pixels, boxes: Boxes) -> list[bool]:
        rows = as_boxes(finder.find(Frame(pixels, pixels.shape[1], pixels.shape[0])))
        return [bool(max(row, default=0) >= LEAST_IOU) for row in overlaps(boxes, rows, False)]

    outcomes: dict[str, list[bool]] = defaultdict(list)
    for sample in samples:
        pixels, boxes = read_picture(sample.path).pixels, sample.boxes[~sample.ignored]
        boxes = boxes[
            (boxes[:, 2:] - boxes[:, :2]).max(1) >= PROBE_FACE_SHARE * min(pixels.shape[:2])
        ]
        if len(boxes) and len(boxes := boxes[found(pixels, boxes)]):
            for change, changed, moved in _changes(pixels, boxes):
                outcomes[change] += found(changed, moved.astype(np.float32))
    return {change: float(np.mean(hits)) for change, hits in outcomes.items()}


def _changes(pixels: Pixels, boxes: Boxes) -> Iterator[tuple[str, Pixels, Boxes]]:
    height, width = pixels.shape[:2]
    scale = THUMBNAIL_SIDE / max(width, height)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    yield "thumbnail", np.asarray(small), boxes * scale
    for box in boxes:
        margin = 0.05 * (box[3] - box[1]) * np.array([-1, -1, 1, 1])
        x1, y1, x2, y2 = np.clip(box + margin, 0, [width, height] * 2).astype(int)
        scale = CLOSE_UP_HEIGHT / (y2 - y1)
        crop = cv2.resize(pixels[y1:y2, x1:x2], None, fx=scale, fy=scale)
        yield "close-up", np.asarray(crop), (box - [x1, y1, x1, y1])[None] * scale
    for _ in range(3):
        x1, y1, x2, y2 = boxes.T
        boxes = np.stack([y1, pixels.shape[1] - x2, y2, pixels.shape[1] - x1], axis=1)
        pixels = np.rot90(pixels)
        yield "turned", pixels, boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("detectors", nargs="*", default=["yunet"])
    parser.add_argument("--half", choices=("even", "odd"), default="odd")
    args = parser.parse_args()
    samples = load_dataset(args.data / "wider-few", half=args.half)
    empty = sorted((args.data / "no-faces").iterdir())
    rows = []
    for name in args.detectors:
        finder = Finder(prepare(Settings(detector=name)))
        threshold = finder.recipe.settings.threshold or 0
        result = evaluate(samples, [detect_file(finder, s.path) for s in samples], threshold)
        flagged = sum(len(detect_file(finder, path)) > 0 for path in empty)
        rows.append(
            {"detector": name, "threshold": threshold}
            | {"precision": result.precision, "recall": result.recall, "F1": result.f1}
            | {f"flagged of {len(empty)} with no face": flagged}
            | kept_shares(finder, samples)
        )
    print(tabulate(rows, headers="keys", floatfmt=".3f", tablefmt="github"))


if __name__ == "__main__":
    main()
