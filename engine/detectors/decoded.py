"""Networks that decode their own boxes. A row of the head is a score, a box and any landmarks."""

import numpy as np

from facesieve.engine.detector import Detector
from facesieve.engine.detectors.fixed_size import windowed
from facesieve.engine.frame import Pixels
from facesieve.export.errors import RunError
from facesieve.kernels.boxes import COLUMNS, POINTS, SCORE, TURNS, Detections, rescale
from facesieve.kernels.nms import nms


class Decoded(Detector):
    def canvas_size(self, width: int, height: int) -> tuple[int, int]:
        step = self.card.input.multiple
        return width + -width % step, height + -height % step

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        assert self.card.outputs is not None
        spec = self.card.outputs.rows
        assert spec is not None
        # A network that suppresses its own boxes has no fixed output shape to compile for.
        head = self.networks["net"].run(canvas[None], recurring=False)["head0"][0]
        if np.isnan(head[:, 0]).any():
            raise RunError(f"the runtime broke {self.card.name}: a score is not a number")
        head = head[head[:, 0] >= threshold]
        rows = np.full((len(head), COLUMNS), np.nan, np.float32)
        rows[:, SCORE], rows[:, :SCORE], rows[:, TURNS] = head[:, 0], head[:, 1:5], 0
        rows[:, POINTS : head.shape[1]] = head[:, POINTS:]
        if spec.form == "centre-size":
            rows[:, :2] -= rows[:, 2:4] / 2
            rows[:, 2:4] += rows[:, :2]
        if spec.relative:
            rows = rescale(rows, float(canvas.shape[1]), float(canvas.shape[0]), 0.0, 0.0)
        return nms(rows, self.card.nms)


DETECTOR = windowed(Decoded)
