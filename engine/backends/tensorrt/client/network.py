"""A graph on a GPU, as a detector sees it."""

from pathlib import Path

from facesieve.engine.backend import Network
from facesieve.engine.backends.tensorrt.client.links import GpuLink
from facesieve.engine.backends.tensorrt.jobs import Floats, GpuRequest, TopRows
from facesieve.engine.frame import Pixels

# A picture that must shrink by more than this is quicker to resize here than to copy.
MAX_DEVICE_REDUCTION = 2


class GpuNetwork(Network):
    def __init__(self, graph: Path, link: GpuLink, device_resizes: bool) -> None:
        self._graph, self._link, self._device_resizes = str(graph), link, device_resizes

    def new_canvas(self, width: int, height: int) -> Pixels:
        return self._link.pixels((height, width, 3))

    def run(self, pixels: Pixels, recurring: bool = False) -> dict[str, Floats]:
        outputs = self._link.ask(GpuRequest.as_they_are(self._graph, pixels), pixels).outputs()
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

    def run_top(
        self, pixels: Pixels, size: tuple[int, int], canvas: tuple[int, int], threshold: float
    ) -> dict[str, Floats] | TopRows:
        """`run` on one picture, which is the `canvas`, or `resizes` to `size` and is padded."""
        rows, columns, _ = pixels.shape
        request = GpuRequest(self._graph, (1, rows, columns, 3), size, canvas, float(threshold))
        reply = self._link.ask(request, pixels)
        return reply.top or reply.outputs()

    def close(self) -> None:
        self._link.close()
