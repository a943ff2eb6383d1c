"""Ranking a case's faces by their likeness to each person who is looked for."""

import os
import sqlite3
from collections.abc import Iterable
from itertools import groupby
from numbers import Integral
from operator import itemgetter

import msgspec
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.case import Case
from facesieve.engine.case.leads import Hit, HitRow, Reference, Search, keep_search
from facesieve.engine.files.paths import AnyPath
from facesieve.engine.people.faces import CaseFaces, installed
from facesieve.engine.recipe import ReferenceFace, prepare
from facesieve.engine.recognition.embedder import require_landmarks
from facesieve.engine.recognition.quality import DOUBTS, doubt_number
from facesieve.engine.recognition.references import read_references
from facesieve.engine.recognition.table import ROW, Rows, best_of_each_appearance, sightings
from facesieve.engine.record import Record
from facesieve.engine.settings import Settings, check_range
from facesieve.export.card import Decision
from facesieve.export.errors import ConfigError

DEFAULT_TOP = 1000
KEPT = 10_000  # faces for each person, or more if more reach the threshold


class Match(Hit, gc=False):
    """A lead, not an identification. `box`, `frame` and `time_s` are those of `face`."""

    person: str
    above_threshold: bool | None  # None if there is no threshold, or it does not hold for the face
    box: tuple[float, float, float, float]
    frame: int
    time_s: float | None


class Ranking(msgspec.Struct):
    """One person's matches, the best first. Those that have a `doubt` follow all the others."""

    search: Search
    matches: list[Match]


def find(
    case: AnyPath,
    references: Iterable[AnyPath] | AnyPath,
    *,
    embedder: str | None = None,
    top: int = DEFAULT_TOP,
    workers: int | None = None,
    progress: bool = False,
) -> list[Ranking]:
    """Rank a case's faces for each reference, and keep the searches in the case.

    A reference is a photo, or a folder of photos of one person. `photo.jpg#1` chooses a face.
    Every match that reaches the threshold is given, and the next best until there are `top`.
    As many again are given of the faces that are too small or too turned.
    """
    check_range("top", top, Integral, 0, KEPT)
    named = [references] if isinstance(references, str | os.PathLike) else list(references)
    if not named:
        raise ConfigError("give a photo, or a folder of photos, of the person to look for")
    faces = CaseFaces(case, embedder, workers, progress)
    decision = faces.decision
    people = [
        _Person(list(photos), decision)
        for _, photos in groupby(_references(faces, named), lambda photo: photo.person)
    ]
    wanted = np.array([photo.embedding for each in people for photo in each.photos], np.float32)
    ends = np.cumsum([len(each.photos) for each in people])[:-1]
    for table in faces.tables():
        for each, cosines in zip(people, np.split(wanted @ table.vectors().T, ends), strict=True):
            each.compare(table.rows(), cosines)

    results = [(each.hits(), each.search(faces)) for each in people]
    with Case(case) as opened:
        rankings = [
            Ranking(search, _matches(opened, search, hits, top)) for hits, search in results
        ]

    def write(db: sqlite3.Connection) -> None:
        for hits, search in results:
            search.id = keep_search(db, search, hits)

    faces.keep(write)
    return rankings


def _references(faces: CaseFaces, named: list[AnyPath]) -> list[ReferenceFace]:
    """With the case's detector, so that all faces are aligned alike."""
    detector = installed(faces.settings["detector"])
    precision = faces.settings.get("precision") if detector else None
    recipe = prepare(
        Settings(detector=detector, backend=faces.settings["backend"], precision=precision)
    )
    require_landmarks(recipe.card)
    return read_references(map(os.fsdecode, named), recipe, faces.model, faces.backend)


class _Person:
    """The faces that are most like one person's photos. Only the best are held."""

    def __init__(self, photos: list[ReferenceFace], decision: Decision | None) -> None:
        self.photos, self._decision = photos, decision
        self._floor: float | None = None  # every face that scores this much is held
        self._parts = [(np.empty(0, ROW), np.empty(0), np.empty(0, np.intp))]
        self._count, self._most = 0, 2 * KEPT

    def compare(self, rows: Rows, cosines: NDArray[np.float32]) -> None:
        """`cosines` has a row for each photo, and a column for each face."""
        scores = cosines.max(axis=0).astype(float).round(4).clip(-1, 1)
        held = slice(None) if self._floor is None else np.flatnonzero(scores >= self._floor)
        if len(scores[held]):
            self._parts.append((rows[held], scores[held], cosines[:, held].argmax(axis=0)))
            self._count += len(scores[held])
        if self._count > self._most:
            self._prune()

    def hits(self) -> list[HitRow]:
        """One for each appearance, in the order of a `Ranking`."""
        self._prune()
        rows, scores, photos = self._parts[0]
        doubts = np.zeros(len(rows), int) + doubt_number(rows["size"], rows["yaw"], self._decision)
        # A clear face that reaches the threshold stands for its appearance before any other.
        is_sure = (doubts == 0) & (scores >= self._threshold())
        best = best_of_each_appearance(rows, scores + 2 * is_sure)
        best = best[np.lexsort((-scores[best], doubts[best] > 0))]
        columns = (scores[best].tolist(), photos[best].tolist(), doubts[best].tolist())
        return [
            (*seen, score, self.photos[photo].name, DOUBTS[doubt])
            for seen, score, photo, doubt in zip(sightings(rows[best]), *columns, strict=True)
        ]

    def search(self, faces: CaseFaces) -> Search:
        decision = self._decision
        return Search(
            person=self.photos[0].person,
            references=[Reference(each.name, each.sha256, each.box) for each in self.photos],
            false_match_rate=decision.false_match_rate if decision else None,
            floor=self._floor,
            **faces.comparison(decision.threshold if decision else None),
        )

    def _threshold(self) -> float:
        return self._decision.threshold if self._decision else np.inf

    def _prune(self) -> None:
        rows, scores, photos = map(np.concatenate, zip(*self._parts, strict=True))
        if len(scores) > KEPT:
            self._floor = min(float(np.partition(scores, -KEPT)[-KEPT]), self._threshold())
            held = scores >= self._floor
            rows, scores, photos = rows[held], scores[held], photos[held]
        self._parts, self._count = [(rows, scores, photos)], len(scores)
        self._most = 2 * max(KEPT, self._count)


def _matches(case: Case, search: Search, hits: list[HitRow], top: int) -> list[Match]:
    threshold = np.inf if search.threshold is None else search.threshold
    shown = [
        hit
        for _, alike in groupby(hits, lambda hit: hit[-1] is None)
        for rank, hit in enumerate(alike)
        if rank < top or hit[4] >= threshold
    ]
    matches = {}
    for row, in_one_file in groupby(sorted(shown, key=itemgetter(0)), itemgetter(0)):
        query = "SELECT CAST(record AS BLOB) FROM records WHERE id = ? AND NOT superseded"
        for (line,) in case.rows("records", query, [row]):
            record = msgspec.json.decode(line, type=Record)
            for hit in in_one_file:
                _, number, _, _, score, _, doubt = hit
                face = record.faces[number]
                verdict = None if doubt or search.threshold is None else score >= threshold
                matches[hit] = Match(
                    *(row, record.locator, record.path, record.sha256, *hit[1:]),
                    *(search.person, verdict, face.box, face.frame, face.time_s),
                )
    return [matches[hit] for hit in shown if hit in matches]
