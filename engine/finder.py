"""From a decoded frame to its faces."""

import math
from pathlib import Path
from queue import SimpleQueue

from facesieve.engine.backend import Backend
from facesieve.engine.detector import Detector, open_detector
from facesieve.engine.face import Face
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import Recipe
from facesieve.engine.search import Search, decoding_scale, finest_scale
from facesieve.kernels.boxes import POINTS, SCORE, TURNS


class Finder:
    """Safe from many threads; `lanes` of them run at once."""

    def __init__(self, recipe: Recipe, threads: int = 1, backend: Backend | None = None) -> None:
        self.recipe = recipe
        backend = backend or recipe.backend(threads)
        self.lanes = backend.lanes
        self._idle: SimpleQueue[Detector] = SimpleQueue()
        for _ in range(self.lanes):
            networks = {name: backend.load(Path(path)) for name, path in recipe.graphs.items()}
            detector = open_detector(recipe.card, networks, recipe.settings.options)
            self._idle.put(detector)
        self._smallest_face = detector.smallest_face
        self._matcher, self._detail = None, 1.0
        if recipe.matching:
            from facesieve.engine.matching import Matcher

            self._matcher = Matcher(recipe.matching, backend, recipe.settings.store_embeddings)
            # Even the smallest face is decoded with all the detail that the embedder can use.
            self._detail = max(1, max(self._matcher.embedder.size) / self._smallest_face)

    def scale_needed(self, width: int, height: int) -> float:
        """The share of a picture's resolution that `find` uses."""
        return decoding_scale(self.recipe.settings, width, height, self._detail)

    def smallest_face(self, width: int, height: int) -> float:
        """The side of the smallest face looked for, in pixels of the full size."""
        return round(self._smallest_face / finest_scale(self.recipe.settings, width, height), 1)

    def find(self, frame: Frame) -> list[Face]:
        """The faces, best first."""
        size = (frame.width, frame.height)
        detector = self._idle.get()
        try:
            rows = Search(detector, self.recipe.settings, frame.pixels, size).run()
        finally:
            self._idle.put(detector)
        faces = [_face(row, frame) for row in rows.tolist()]
        if self._matcher and faces:
            self._matcher.score(frame, faces)
        return faces

    def close(self) -> None:
        """Free the engines. No thread may be finding."""
        while not self._idle.empty():
            for network in self._idle.get().networks.values():
                network.close()
        if self._matcher:
            self._matcher.embedder.network.close()


def _face(row: list[float], frame: Frame) -> Face:
    x1, y1, x2, y2 = (round(value, 2) for value in row[:SCORE])
    points = [] if math.isnan(row[POINTS]) else [round(value, 2) for value in row[POINTS:TURNS]]
    return Face(
        box=(x1, y1, x2, y2),
        score=round(row[SCORE], 5),
        landmarks=list(zip(points[::2], points[1::2], strict=True)),
        frame=frame.index,
        time_s=frame.time_s,
        rotation=90 * int(row[TURNS]),
    )
