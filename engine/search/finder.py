"""From a decoded frame to its faces."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facesieve.engine.backend import Backend
from facesieve.engine.detector import open_detector
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import Recipe
from facesieve.engine.record import Face
from facesieve.engine.search.strategy import Search, decoding_scale, finest_scale
from facesieve.kernels.boxes import COLUMNS, POINTS, SCORE, TURNS, Detections

_POINTS = range(POINTS, TURNS, 2)
_STEPS = np.where(np.arange(COLUMNS) == SCORE, 1e5, 1e2)  # five decimals, and two


class _Moment(NamedTuple):
    """Where a frame is in its file. It is kept in place of the frame, whose pixels may go."""

    frame: int
    time_s: float | None
    track: int


class Finder:
    """Safe from many threads."""

    _detail = 1.0  # how many times the search's resolution is decoded

    def __init__(self, recipe: Recipe, threads: int = 1, backend: Backend | None = None) -> None:
        self.recipe = recipe
        backend = backend or recipe.backend(threads)
        networks = {name: backend.load(Path(path)) for name, path in recipe.graphs.items()}
        self._detector = open_detector(recipe.card, networks, recipe.settings.options, backend)
        self._turn = backend.new_lock()
        self._smallest_face = self._detector.smallest_face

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
        return partial(
            self._finish, search, _Moment(frame.index, frame.time_s, frame.track)
        ), search.held_bytes

    def _finish(self, search: Search, moment: _Moment) -> list[Face]:
        with self._turn:
            rows = search.run()
        return _faces(rows, moment)

    def close(self) -> None:
        """Free the engines. No thread may be finding."""
        for network in self._detector.networks.values():
            network.close()


def _faces(rows: Detections, moment: _Moment) -> list[Face]:
    return [
        Face(
            box=tuple(row[:SCORE]),
            score=row[SCORE],
            landmarks=[] if math.isnan(row[POINTS]) else [(row[x], row[x + 1]) for x in _POINTS],
            frame=moment.frame,
            time_s=moment.time_s,
            rotation=90 * int(row[TURNS]),
            track=moment.track,
        )
        for row in (np.rint(rows * _STEPS) / _STEPS).tolist()
    ]
