"""Single-shot detectors on a GPU, which sends back only its top rows, and may resize too."""

from bisect import bisect_left
from functools import partial
from typing import cast

import numpy as np

from facesieve.engine.backends.tensorrt.client.network import GpuNetwork
from facesieve.engine.backends.tensorrt.jobs import TopRows
from facesieve.engine.detector import Prepared
from facesieve.engine.detectors.anchored import Anchored
from facesieve.engine.detectors.fixed_size import windowed
from facesieve.engine.frame import Pixels, Size
from facesieve.export.graphs.top import LEAST_GPU_SIDE
from facesieve.kernels.boxes import Detections, no_detections
from facesieve.kernels.nms import nms


class GpuAnchored(Anchored):
    @property
    def _network(self) -> GpuNetwork:
        return cast(GpuNetwork, self.networks["net"])

    def canvas_size(self, width: int, height: int) -> Size:
        return super().canvas_size(max(width, LEAST_GPU_SIDE), max(height, LEAST_GPU_SIDE))

    def new_canvas(self, width: int, height: int) -> Pixels:
        return self._network.new_canvas(width, height)

    def prepare(self, pixels: Pixels, size: Size, padded: Size, recurring: bool) -> Prepared:
        if not self._network.resizes(pixels, size):
            return super().prepare(pixels, size, padded, recurring)
        return Prepared(partial(self._run, pixels, size, padded), pixels.size)

    def detect(self, canvas: Pixels, threshold: float, recurring: bool) -> Detections:
        size = (canvas.shape[1], canvas.shape[0])
        return self._run(canvas, size, size, threshold)

    def _run(self, pixels: Pixels, size: Size, padded: Size, threshold: float) -> Detections:
        outputs = self._network.run_top(pixels, size, padded, threshold)
        if isinstance(outputs, TopRows):
            return nms(self.decode_top(outputs, *padded, threshold), self.card.nms)
        return self._faces(outputs, padded, threshold)

    def decode_top(self, top: TopRows, width: int, height: int, threshold: float) -> Detections:
        maps = self._maps(top.shapes, width, height)
        if not top.places:
            return no_detections()
        places = np.frombuffer(top.places, np.int64)
        rows = np.frombuffer(top.rows, np.float32).reshape(len(places), -1)
        found, first, listed = [], 0, places.tolist()
        for each in maps:
            if (last := bisect_left(listed, each.end, first)) > first:
                part = np.ascontiguousarray(rows[first:last, : each.row_width])
                found.append(self._decoded(part, places[first:last] - each.start, each, threshold))
                first = last
        return np.concatenate(found)


DETECTOR = windowed(GpuAnchored)
