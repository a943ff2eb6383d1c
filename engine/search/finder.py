"""From a decoded frame to its faces."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from facesieve.engine.backend import Backend
from facesieve.engine.detector import open_detector
from facesieve.engine.record import Face
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import Recipe
from facesieve.engine.search.strategy import Search, decoding_scale, finest_scale
from facesieve.kernels.boxes import COLUMNS, POINTS, SCORE, TURNS, Detections

_POINTS = range(POINTS, TURNS, 2)
_STEPS = np.where(np.arange(COLUMNS) == SCORE, 1e5, 1e2)  # five decimals, and two


class Finder:
    """Safe from many threads, and from its `lanes`."""

    def __init__(self, recipe: Recipe, threads: int = 1, backend: Backend | None = None) -> None:
        self.recipe = recipe
        backend = backend or recipe.backend(threads)
        self.lanes = backend.lanes()
        # The default search shrinks a picture here, and has no use for it on the device.
        self.new_pixels = backend.frame_memory() if recipe.settings.single_pass else None
        networks = {name: backend.load(Path(path)) for name, path in recipe.graphs.items()}
        self._detector = open_detector(recipe.card, networks, recipe.settings.options)
        self._turn = backend.new_lock()
        self._smallest_face = self._detector.smallest_face
        self._matcher, self._detail = None, 1.0
        if recipe.matching:
            from facesieve.engine.recognition.matching import Matcher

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
        return self.begin(frame)[0]()

    def begin(self, frame: Frame) -> tuple[Callable[[], list[Face]], int]:
        """Do what needs no network. Gives the rest of `find`, and the bytes that it holds."""
        size = (frame.width, frame.height)
        search = Search(self._detector, self.recipe.settings, frame.pixels, size)
        if not self._matcher:
            frame = Frame(search.pixels, *size, frame.index, frame.time_s, frame.track)
        held = max(frame.pixels.size, search.shrunk.size)
        return partial(self._finish, search, frame), held

    def _finish(self, search: Search, frame: Frame) -> list[Face]:
        with self._turn:
            rows = search.run()
        faces = _faces(rows, frame)
        if self._matcher and faces:
            self._matcher.score(frame, faces)
        return faces

    def close(self) -> None:
        """Free the engines. No thread may be finding."""
        for network in self._detector.networks.values():
            network.close()
        if self._matcher:
            self._matcher.embedder.network.close()


def _faces(rows: Detections, frame: Frame) -> list[Face]:
    return [
        Face(
            box=tuple(row[:SCORE]),
            score=row[SCORE],
            landmarks=[] if math.isnan(row[POINTS]) else [(row[x], row[x + 1]) for x in _POINTS],
            frame=frame.index,
            time_s=frame.time_s,
            rotation=90 * int(row[TURNS]),
            track=frame.track,
        )
        for row in (np.rint(rows * _STEPS) / _STEPS).tolist()
    ]
