"""Scoring each face of a scan against reference photos."""

import os
from collections.abc import Callable

import numpy as np
from msgspec import UNSET

from facesieve.engine.backend import Backend
from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame
from facesieve.engine.medium import read_picture
from facesieve.engine.recipe import Matching, Recipe
from facesieve.engine.recognition.detail import finer, scale_for
from facesieve.engine.recognition.embedder import Embedder
from facesieve.engine.recognition.quality import doubt_of
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.export.errors import ConfigError


def read_photo(path: str | os.PathLike[str]) -> Frame:
    """A photo that the user names as an argument. One that cannot be read is wrong use."""
    try:
        return read_picture(path)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except EvidenceError as error:
        raise ConfigError(f"cannot read {path}: {error}") from error


class MatchingFinder(Finder):
    """It also embeds each face, and sets its `match` where there are references."""

    def __init__(self, recipe: Recipe, matching: Matching, backend: Backend) -> None:
        super().__init__(recipe, backend=backend)
        self._embedder = Embedder(matching.embedder, backend)
        self._matching = matching
        self._references = np.array([face.embedding for face in matching.references], np.float32)
        self._embedding = backend.new_lock()

    def begin(self, frame: Frame) -> tuple[Callable[[], list[Face]], int]:
        find, size = super().begin(frame)
        return lambda: self._scored(frame, find()), max(size, frame.pixels.size)

    def close(self) -> None:
        super().close()
        self._embedder.network.close()

    def _scored(self, frame: Frame, faces: list[Face]) -> list[Face]:
        if not faces:
            return faces
        frame = finer(frame, scale_for(faces, self._embedder.size))
        with self._embedding:
            vectors = self._embedder.embed_faces(frame, faces)
        for face, vector in zip(faces, vectors, strict=True):
            if self._matching.references:
                cosines = self._references @ vector
                face.match = round(float(cosines.max()), 4)
                face.reference = self._matching.references[cosines.argmax()].name
                face.doubt = doubt_of(face, self._matching.decision) or UNSET
            if self.recipe.settings.store_embeddings:
                face.embedding = [round(value, 5) for value in vector.tolist()]
        return faces


def open_finder(recipe: Recipe, backend: Backend) -> Finder:
    """The finder that a scan uses."""
    if recipe.matching:
        return MatchingFinder(recipe, recipe.matching, backend)
    return Finder(recipe, backend=backend)
