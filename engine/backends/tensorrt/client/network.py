"""A graph on a GPU, as a detector sees it."""

from pathlib import Path

from facesieve.engine.backend import Best, Sieve
from facesieve.engine.frame import Pixels
from facesieve.engine.backends.tensorrt.jobs import Floats, Request
from facesieve.engine.backends.tensorrt.client.links import Link

# A picture that must shrink by more than this is quicker to resize here than to copy.
MAX_DEVICE_REDUCTION = 2


class GpuNetwork(Sieve):
    def __init__(self, graph: Path, link: Link, device_resizes: bool) -> None:
        self._graph, self._link, self._device_resizes = str(graph), link, device_resizes

    def new_canvas(self, width: int, height: int) -> Pixels:
        return self._link.pixels((height, width, 3))

    def run(self, pixels: Pixels, recurring: bool = False) -> dict[str, Floats]:
        outputs = self._link.ask(Request.as_they_are(self._graph, pixels), pixels).outputs()
        outputs.pop("top", None)
        return outputs

    def resizes(self, pixels: Pixels, size: tuple[int, int]) -> bool:
        """The kernel is bilinear, as `resize_into` is for a mild reduction."""
        (rows, columns, _), (width, height) = pixels.shape, size
        return (
            self._device_resizes
            and width <= columns
            and max(columns / width, rows / height) <= MAX_DEVICE_REDUCTION
        )

    def sift(
        self, pixels: Pixels, size: tuple[int, int], canvas: tuple[int, int], threshold: float
    ) -> dict[str, Floats] | Best:
        rows, columns, _ = pixels.shape
        request = Request(self._graph, (1, rows, columns, 3), size, canvas, float(threshold))
        reply = self._link.ask(request, pixels)
        return reply.best or reply.outputs()

    def close(self) -> None:
        self._link.close()
