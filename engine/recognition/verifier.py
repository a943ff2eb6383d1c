"""Whether two photos show the same person, or why that cannot be said."""

import os
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from facesieve.engine.frame import Frame, Pixels
from facesieve.engine.recipe import prepare
from facesieve.engine.recognition import align, pose
from facesieve.engine.recognition.embedder import (
    Embedder,
    first_installed,
    prepare_embedder,
    prepare_model,
    require_landmarks,
)
from facesieve.engine.recognition.matching import read_photo
from facesieve.engine.recognition.quality import face_size, landmark_yaw
from facesieve.engine.recognition.references import Choice, choose
from facesieve.engine.record import Face
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.card import load_card
from facesieve.export.decisions import find_decision
from facesieve.export.errors import ConfigError

Photo = str | os.PathLike[str] | Pixels

NOTE = "This is a lead for an examiner, not an identification."


class Subject(msgspec.Struct, kw_only=True):
    """One photo's side of a comparison. Without a chosen face it has only `faces`."""

    faces: list[tuple[float, float, float, float]]  # every box found, from the left
    chosen: int | None = None
    size: float | None = None  # pixels: the side of a square with the box's area
    yaw: float | None = None  # degrees


class Verification(msgspec.Struct, kw_only=True):
    """Either `same` is set, or `reason` says why it is not."""

    same: bool | None = None
    reason: str | None = None
    score: float | None = None  # the cosine of the two embeddings
    threshold: float | None = None
    false_match_rate: float | None = None  # None where it has not been measured
    false_non_match_rate: float | None = None
    threshold_source: str | None = None
    a: Subject
    b: Subject
    detector: str
    embedder: str
    precision: str
    pose: str
    note: str = NOTE


@dataclass(frozen=True, slots=True)
class SeenFace:
    """What was seen in one photo, and the chosen face's aligned crop."""

    subject: Subject
    crop: Pixels | None = None


class Verifier:
    """Keeps the models loaded between comparisons. For one thread at a time.

    `detection` takes the keywords of `Scanner` that say how faces are looked for.
    """

    def __init__(
        self, embedder: str | None = None, pose_model: str | None = None, **detection: Any
    ) -> None:
        self.recipe = recipe = prepare(Settings(**detection))
        require_landmarks(recipe.card)
        backend = recipe.backend()
        model = prepare_embedder(embedder, backend, recipe.settings.precision)
        self.decision = find_decision(model.card, model.sha256)
        self.embedder = Embedder(model, backend)
        name = pose_model or first_installed(pose.DEFAULT_POSE_MODELS) or pose.LANDMARKS
        self._pose = None
        if name.lower() != pose.LANDMARKS:
            card = load_card(name, "pose")
            self._pose = pose.PoseModel(prepare_model(card, backend, "fp32"), backend)
        self.pose_name = self._pose.model.card.name if self._pose else pose.LANDMARKS
        self._finder = Finder(recipe)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._finder.close()
        self.embedder.network.close()
        if self._pose:
            self._pose.network.close()

    def verify(
        self, a: Photo, b: Photo, *, face_a: Choice = None, face_b: Choice = None
    ) -> Verification:
        """Compare two files or RGB arrays. A photo with several faces needs its face chosen."""
        frames = _frame(a), _frame(b)
        first, second = self.look(frames[0], face_a), self.look(frames[1], face_b)
        result = Verification(
            a=first.subject,
            b=second.subject,
            detector=self.recipe.card.name,
            embedder=self.embedder.model.card.name,
            precision=self.embedder.model.precision,
            pose=self.pose_name,
        )
        reasons = [*self._doubts("A", result.a, face_a), *self._doubts("B", result.b, face_b)]
        if first.crop is not None and second.crop is not None:
            vectors = self.embedder.embed([first.crop, second.crop])
            result.score = round(float(vectors[0] @ vectors[1]), 4)
        if decision := self.decision:
            result.threshold, result.threshold_source = decision.threshold, decision.source
            result.false_match_rate = decision.false_match_rate
            result.false_non_match_rate = decision.false_non_match_rate
            if result.score is not None and not reasons:
                result.same = result.score >= decision.threshold
        else:
            reasons.append(
                f"{result.embedder} has no threshold, so it gives scores only, until it is "
                "calibrated with `facesieve verify --calibrate PAIRS`"
            )
        result.reason = "; ".join(reasons) or None
        return result

    def look(self, frame: Frame, choice: Choice) -> SeenFace:
        faces = sorted(self._finder.find(frame), key=lambda face: face.box)
        subject = Subject(faces=[face.box for face in faces], chosen=choose(faces, frame, choice))
        if subject.chosen is None:
            return SeenFace(subject)
        face = faces[subject.chosen]
        subject.size, subject.yaw = round(face_size(face), 1), self._yaw(frame, face)
        return SeenFace(subject, align.aligned(frame, face, self.embedder.size))

    def _yaw(self, frame: Frame, face: Face) -> float:
        if self._pose is None:
            return round(landmark_yaw(face), 1)
        return round(float(self._pose.angles([align.head(frame, face, self._pose.size)])[0, 0]), 1)

    def _doubts(self, label: str, subject: Subject, choice: Choice) -> list[str]:
        count = len(subject.faces)
        if not count:
            return [f"no face was found in {label}"]
        if subject.size is None or subject.yaw is None:
            if choice is None:
                return [f"{label} shows several faces ({count}), and none was chosen"]
            return [f"{label} has no face {choice}: its faces are numbered 0 to {count - 1}"]
        doubts = []
        if self.decision and subject.size < self.decision.smallest_face:
            doubts.append(
                f"the face in {label} is too small: {subject.size:g} pixels, where the threshold "
                f"holds from {self.decision.smallest_face:g}"
            )
        if self.decision and abs(subject.yaw) > self.decision.largest_yaw:
            doubts.append(
                f"the face in {label} is too turned: {abs(subject.yaw):g} degrees, where the "
                f"threshold holds up to {self.decision.largest_yaw:g}"
            )
        return doubts


def verify(
    a: Photo, b: Photo, *, face_a: Choice = None, face_b: Choice = None, **models: Any
) -> Verification:
    """Compare two photos once. `models` are the keywords of `Verifier`."""
    with Verifier(**models) as verifier:
        return verifier.verify(a, b, face_a=face_a, face_b=face_b)


def _frame(photo: Photo) -> Frame:
    if isinstance(photo, str | os.PathLike):
        return read_photo(photo)
    is_rgb = isinstance(photo, np.ndarray) and photo.shape[2:] == (3,) and photo.dtype == np.uint8
    if not is_rgb or not photo.size:
        raise ConfigError("a photo is a path, or a uint8 RGB array of height x width x 3")
    return Frame(np.ascontiguousarray(photo), photo.shape[1], photo.shape[0])
