"""Reference photos: who is looked for, and with which of their faces."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import replace

from facesieve.engine.backend import Backend
from facesieve.engine.files.paths import system_path
from facesieve.engine.frame import Frame
from facesieve.engine.medium import HEAD_BYTES, sniff
from facesieve.engine.recipe import Matching, Model, Recipe, ReferenceFace, log
from facesieve.engine.recognition.embedder import Embedder, prepare_embedder, require_landmarks
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.recognition.quality import doubt_of, face_size
from facesieve.engine.record import Face, readable
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import DEFAULT_MAX_SIDE
from facesieve.export.decisions import find_decision
from facesieve.export.errors import ConfigError
from facesieve.export.store import digest
from facesieve.export.text import is_yaml_path

Choice = int | Literal["largest", "central"] | None  # a number counts from the left, from 0

_WITH_CHOICE = re.compile(r"(.+)#(\d{1,9}|largest|central)", re.DOTALL)


def with_references(recipe: Recipe, weights_sha256: str | None = None) -> Recipe:
    """Prepare the embedder, and embed the photos that the settings name, for workers to share."""
    require_landmarks(recipe.card)
    settings, backend = recipe.settings, recipe.backend()
    asked = [settings.match] if isinstance(settings.match, str | os.PathLike) else settings.match
    paths = tuple(sorted({os.path.abspath(path) for path in asked}))
    model = prepare_embedder(settings.embedder, backend, settings.precision, weights_sha256)
    matching = Matching(
        embedder=model,
        decision=find_decision(model.card, model.sha256),
        references=read_references(paths, recipe, model, backend) if paths else [],
    )
    is_file = is_yaml_path(str(settings.embedder))
    name = os.path.abspath(str(settings.embedder)) if is_file else model.card.name
    return replace(
        recipe, settings=replace(settings, match=paths, embedder=name), matching=matching
    )


def read_references(
    given: Iterable[str], recipe: Recipe, model: Model, backend: Backend
) -> list[ReferenceFace]:
    """Each is a photo or a folder of one person's photos, perhaps with `#` and a face's choice."""
    # A scan's own threshold and size suit its evidence. References get the usual search.
    usual = replace(
        recipe.settings,
        threshold=recipe.card.threshold,
        max_side=DEFAULT_MAX_SIDE,
        resize=None,
        single_pass=False,
        thorough=False,
    )
    sources = list(dict.fromkeys(map(_source, given)))
    finder, embedder = Finder(replace(recipe, settings=usual)), Embedder(model, backend)
    with closing(finder), closing(embedder.network):
        reader = _Reader(finder, embedder)
        return [
            face
            for (path, choice), person in zip(sources, _people(sources), strict=True)
            for face in reader.faces_of(person, path, choice)
        ]


def choose(faces: list[Face], frame: Frame, choice: Choice) -> int | None:
    """The number of the chosen face, among faces that are in order from the left."""
    numbers = range(len(faces))

    def off_centre(number: int) -> float:
        x1, y1, x2, y2 = faces[number].box
        return abs(complex(x1 + x2 - frame.width, y1 + y2 - frame.height))

    if choice is None:
        return 0 if len(faces) == 1 else None
    if choice == "largest":
        return max(numbers, key=lambda number: face_size(faces[number]), default=None)
    if choice == "central":
        return min(numbers, key=off_centre, default=None)
    if not isinstance(choice, int):
        raise ConfigError(f"choose a face by its number, 'largest' or 'central', not {choice!r}")
    return choice if choice in numbers else None


class _Reader:
    def __init__(self, finder: Finder, embedder: Embedder) -> None:
        self._finder, self._embedder = finder, embedder
        self._decision = find_decision(embedder.model.card, embedder.model.sha256)

    def faces_of(self, person: str, path: Path, choice: Choice) -> list[ReferenceFace]:
        """In a folder, the photos that show the person alone pick the face in the others."""
        is_folder = os.path.isdir(system_path(path))
        chosen, unsettled = [], {}
        for photo in _photos_in(path) if is_folder else [path]:
            name = (
                f"{person}/{readable(photo.name)}" if is_folder else person + readable(path.suffix)
            )
            faces, number = self._look(photo, person, name, choice)
            if number is not None:
                chosen.append(faces[number])
            else:
                unsettled[photo] = faces
        known = np.array([face.embedding for face in chosen])
        for photo, faces in unsettled.items():
            if not chosen:
                raise ConfigError(_how_to_choose(photo, faces))
            scores = [(known @ face.embedding).max() for face in faces]
            if faces and self._decision and max(scores) >= self._decision.threshold:
                chosen.append(faces[np.argmax(scores)])
            else:
                log.warning("%r is not used: no face in it is clearly %r", str(photo), person)
        for face in chosen:
            if face.doubt:
                log.warning("the face in %r is %s to match reliably", face.name, face.doubt)
        return chosen

    def _look(
        self, photo: Path, person: str, name: str, choice: Choice
    ) -> tuple[list[ReferenceFace], int | None]:
        frame = read_photo(system_path(photo))
        faces = sorted(self._finder.find(frame), key=lambda face: face.box)
        vectors = self._embedder.embed_faces(frame, faces).tolist() if faces else []
        sha256, several = digest(Path(system_path(photo))), len(faces) > 1
        return [
            ReferenceFace(
                person=person,
                name=name,
                sha256=sha256,
                number=number if several else None,
                box=face.box,
                doubt=doubt_of(face, self._decision),
                embedding=vector,
            )
            for number, (face, vector) in enumerate(zip(faces, vectors, strict=True))
        ], choose(faces, frame, choice)


def _source(text: str) -> tuple[Path, Choice]:
    path = os.path.abspath(text)
    if os.path.lexists(system_path(path)) or not (parts := _WITH_CHOICE.fullmatch(path)):
        return Path(path), None
    choice: Choice = int(parts[2]) if parts[2].isdecimal() else parts[2]  # type: ignore[assignment]
    return Path(parts[1]), choice


def _people(sources: list[tuple[Path, Choice]]) -> list[str]:
    """Each is named after its folder or its photo. Namesakes get their whole paths."""
    names = [
        (path.name if os.path.isdir(system_path(path)) else path.stem)
        + (f"#{choice}" if isinstance(choice, int) else "")
        for path, choice in sources
    ]
    counts = Counter(names)
    return [
        readable(name if counts[name] == 1 else f"{path}{'' if choice is None else f'#{choice}'}")
        for name, (path, choice) in zip(names, sources, strict=True)
    ]


def _photos_in(folder: Path) -> list[Path]:
    photos = []
    try:
        for path in (folder / name for name in sorted(os.listdir(system_path(folder)))):
            if _is_picture(system_path(path)):
                photos.append(path)
            else:
                log.warning("%r is not used: it is not a picture", str(path))
    except OSError as error:
        raise ConfigError(f"cannot read {error.filename}: {error.strerror}") from error
    if not photos:
        raise ConfigError(f"{folder} holds no photo; name one folder of photos for each person")
    return photos


def _is_picture(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return sniff(file.read(HEAD_BYTES)) is not None


def _how_to_choose(photo: Path, faces: list[ReferenceFace]) -> str:
    if not faces:
        return f"the reference photo {photo} shows 0 faces; give a clearer one"
    boxes = "; ".join(
        f"#{number} at {' '.join(f'{value:.0f}' for value in face.box)}"
        for number, face in enumerate(faces)
    )
    return (
        f"the reference photo {photo} shows {len(faces)} face{'s' * (len(faces) > 1)}, from the "
        f"left: {boxes}. Choose one as {photo.name}#0, or with #largest or #central"
    )
