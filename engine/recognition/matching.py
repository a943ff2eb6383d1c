"""Scoring each face of a scan against reference photos."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from facesieve.engine.backend import Backend
from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame
from facesieve.engine.medium import read_picture
from facesieve.engine.recipe import Matching, Recipe, log
from facesieve.engine.recognition.embedder import Embedder, prepare_embedder, require_landmarks
from facesieve.engine.recognition.quality import face_size
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import DEFAULT_MAX_SIDE
from facesieve.export.decisions import find_decision
from facesieve.export.errors import ConfigError
from facesieve.export.store import digest
from facesieve.export.text import is_yaml_path


def with_references(recipe: Recipe) -> Recipe:
    """Embed the photos that the settings name, once, for every worker to share."""
    require_landmarks(recipe.card)
    settings, backend = recipe.settings, recipe.backend()
    asked = [settings.match] if isinstance(settings.match, str | os.PathLike) else settings.match
    paths = tuple(sorted({os.path.abspath(path) for path in asked}))
    model = prepare_embedder(settings.embedder, backend, settings.precision)
    # A scan's own threshold and size suit its evidence. References get the usual search.
    usual = replace(
        settings,
        threshold=recipe.card.threshold,
        max_side=DEFAULT_MAX_SIDE,
        resize=None,
        single_pass=False,
        thorough=False,
    )
    finder, embedder = Finder(replace(recipe, settings=usual)), Embedder(model, backend)
    decision = find_decision(model.card, model.sha256)
    references = {}
    try:
        for path in paths:
            frame = read_photo(path)
            faces = finder.find(frame)
            if len(faces) != 1:
                raise ConfigError(
                    f"the reference photo {path} shows {len(faces)} faces; "
                    "give one that shows the person alone, cropping it if need be"
                )
            if decision and face_size(faces[0]) < decision.smallest_face:
                log.warning("the face in %s is too small to match reliably", path)
            references[digest(Path(path))] = embedder.embed_faces(frame, faces)[0].tolist()
    finally:
        finder.close()
        embedder.network.close()
    is_file = is_yaml_path(str(settings.embedder))
    name = os.path.abspath(str(settings.embedder)) if is_file else model.card.name
    return replace(
        recipe,
        settings=replace(settings, match=paths, embedder=name),
        matching=Matching(embedder=model, references=references),
    )


def read_photo(path: str | os.PathLike[str]) -> Frame:
    """A photo that the user names as an argument. One that cannot be read is wrong use."""
    try:
        return read_picture(path)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except EvidenceError as error:
        raise ConfigError(f"cannot read {path}: {error}") from error


class MatchingFinder(Finder):
    """It also sets each face's `match`."""

    def __init__(self, recipe: Recipe, matching: Matching, backend: Backend) -> None:
        super().__init__(recipe, backend=backend)
        self._embedder = Embedder(matching.embedder, backend)
        self._references = np.array(list(matching.references.values()), np.float32)
        self._embedding = backend.new_lock()
        # Even the smallest face is decoded with all the detail that the embedder can use.
        self._detail = max(1, max(self._embedder.size) / self._smallest_face)

    def begin(self, frame: Frame) -> tuple[Callable[[], list[Face]], int]:
        find, size = super().begin(frame)
        return lambda: self._scored(frame, find()), max(size, frame.pixels.size)

    def close(self) -> None:
        super().close()
        self._embedder.network.close()

    def _scored(self, frame: Frame, faces: list[Face]) -> list[Face]:
        if not faces:
            return faces
        with self._embedding:
            vectors = self._embedder.embed_faces(frame, faces)
        best = (vectors @ self._references.T).max(axis=1)
        for face, vector, cosine in zip(faces, vectors, best.tolist(), strict=True):
            face.match = round(cosine, 4)
            if self.recipe.settings.store_embeddings:
                face.embedding = [round(value, 5) for value in vector.tolist()]
        return faces


def open_finder(recipe: Recipe, backend: Backend) -> Finder:
    """The finder that a scan uses."""
    if recipe.matching:
        return MatchingFinder(recipe, recipe.matching, backend)
    return Finder(recipe, backend=backend)
