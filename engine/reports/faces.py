"""Which of a chosen file's faces are shown or handed over."""

from collections.abc import Iterator

import msgspec

from facesieve.engine.case import Case, Filter
from facesieve.engine.case.marks import State, spot_of
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.recognition.appearances import Appearance, appearances
from facesieve.engine.recognition.quality import clarity, face_size
from facesieve.engine.record import Face, Record


class Chooser:
    """Holds each face to the conditions that chose its file: size, score, match and marks."""

    def __init__(self, case: Case, where: Filter) -> None:
        self._where, self._marks = where, case.marks()
        self._fps = case.manifest().get("fps", DEFAULT_FPS)

    def chosen(self, record: Record) -> Iterator[tuple[Appearance, State]]:
        """`faces` keeps those that pass. `best` is the clearest, of the relevant ones if any are.

        An appearance with no mark of its own has its file's.
        """
        states = {spot: mark.mark for spot, mark in self._marks.on(record).items()}
        faces = record.faces
        for appearance in appearances(record, self._fps):
            own = {n: states.get(spot_of(faces[n])) for n in appearance.faces} if states else {}
            state = states.get(None, "unmarked")
            for decided in ("dismissed", "relevant"):
                state = decided if decided in own.values() else state
            passing = tuple(n for n in appearance.faces if self._passes(faces[n]))
            if not passing or state not in (self._where.marked or [state]):
                continue
            if len(appearance.faces) > 1:
                best = max(passing, key=lambda n: (own.get(n) == "relevant", clarity(faces[n])))
                appearance = msgspec.structs.replace(appearance, faces=passing, best=best)
            yield appearance, state

    def _passes(self, face: Face) -> bool:
        where = self._where
        return (
            (where.min_face_size is None or face_size(face) >= where.min_face_size)
            and (where.min_score is None or face.score >= where.min_score)
            and (
                where.min_match is None
                or (face.match is not None and face.match >= where.min_match)
            )
        )
