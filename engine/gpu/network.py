"""A graph on a GPU, as a detector sees it."""

from pathlib import Path

from facesieve.engine.backend import Sieve
from facesieve.engine.frame import Pixels
from facesieve.engine.gpu.jobs import Floats, Request
from facesieve.engine.gpu.links import Link
from facesieve.engine.resize import resize_into

# A picture that must shrink by more than this is quicker to resize here than to copy.
MAX_DEVICE_REDUCTION = 2


class GpuNetwork(Sieve):
    def __init__(self, graph: Path, link: Link, device_resizes: bool) -> None:
        self._graph, self._link, self._device_resizes = str(graph), link, device_resizes

    def run(self, pixels: Pixels, recurring: bool = False) -> dict[str, Floats]:
        self._link.pixels(pixels.shape)[...] = pixels
        return self._ask(Request.as_they_are(self._graph, pixels))

    def sift(
        self,
        pixels: Pixels,
        size: tuple[int, int],
        canvas: tuple[int, int],
        threshold: float,
        smooth: bool = True,
    ) -> dict[str, Floats]:
        (rows, columns), (width, height) = pixels.shape[:2], size
        reduction = max(columns / width, rows / height)
        # The kernel is bilinear, as `resize_into` is for a mild reduction.
        if self._device_resizes and width <= columns and reduction <= MAX_DEVICE_REDUCTION:
            request = Request(self._graph, (1, rows, columns, 3), size, canvas, float(threshold))
            self._link.pixels(request.shape)[0] = pixels
        else:
            sent = self._link.pixels((1, canvas[1], canvas[0], 3))
            sent[0, height:] = sent[0, :height, width:] = 0
            resize_into(pixels, sent[0, :height, :width], smooth)
            request = Request.as_they_are(self._graph, sent, float(threshold))
        return self._ask(request)

    def close(self) -> None:
        self._link.close()

    def _ask(self, request: Request) -> dict[str, Floats]:
        outputs = self._link.ask(request).outputs()
        outputs.pop("top", None)
        return outputs
