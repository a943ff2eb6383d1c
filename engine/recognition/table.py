"""Many faces and their embeddings as two arrays, which are compared without any JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from facesieve.engine.recognition.appearances import appearances
from facesieve.engine.recognition.quality import clarity, face_size, landmark_yaw
from facesieve.engine.record import Record

Rows = NDArray[Any]  # of ROW
ROW = np.dtype(
    [
        ("record", "<i8"),  # its row in the case
        ("face", "<i4"),  # its number in the record
        ("appearance", "<i4"),  # the number of the first face of its appearance
        ("start_s", "<f8"),  # of the appearance; NaN in a still
        ("end_s", "<f8"),
        ("size", "<f4"),
        ("yaw", "<f4"),
        ("score", "<f4"),
        ("clarity", "<f4"),
    ]
)
_STEPS = 32767  # a value from -1 to 1 is stored in 16 bits, which moves a cosine by under 0.0001
_MOST_FACES = 8192  # in one table, unless one file has more


class FaceTable(msgspec.Struct, array_like=True):
    """The bytes of the two arrays, as a case stores them."""

    faces: bytes
    embeddings: bytes

    def rows(self) -> Rows:
        return np.frombuffer(self.faces, ROW)

    def vectors(self) -> NDArray[np.float32]:
        steps = np.frombuffer(self.embeddings, "<i2").reshape(len(self.faces) // ROW.itemsize, -1)
        vectors: NDArray[np.float32] = np.multiply(steps, 1 / _STEPS, dtype=np.float32)
        return vectors

    def of_record(self, id: int) -> "FaceTable":
        """One file's table, for the record in this row."""
        rows = self.rows().copy()
        rows["record"] = id
        return FaceTable(rows.tobytes(), self.embeddings)


def face_tables(records: Iterable[tuple[int, Record]], fps: float) -> Iterator[FaceTable]:
    """Of the faces that have embeddings. No table is empty, and no file is split between two."""
    rows, vectors = [], []
    for id, record in records:
        for seen in appearances(record, fps):
            for number in seen.faces:
                if (face := record.faces[number]).embedding:
                    quality = face_size(face), landmark_yaw(face), face.score, clarity(face)
                    rows.append((id, number, seen.faces[0], seen.start_s, seen.end_s, *quality))
                    vectors.append(face.embedding)
        if len(rows) >= _MOST_FACES:
            yield _table(rows, vectors)
            rows, vectors = [], []
    if rows:
        yield _table(rows, vectors)


def best_of_each_appearance(rows: Rows, worth: NDArray[Any]) -> NDArray[np.intp]:
    """The index of each appearance's row of the most worth, in order of record."""
    order = np.lexsort((-worth, rows["appearance"], rows["record"]))
    records, seen = rows["record"][order], rows["appearance"][order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (records[1:] != records[:-1]) | (seen[1:] != seen[:-1])
    return order[is_first]


def sightings(rows: Rows) -> list[tuple[int, int, float | None, float | None]]:
    """Each row's record, face, start and end."""
    return [
        (record, face, None, None) if start != start else (record, face, start, end)
        for record, face, start, end in rows[["record", "face", "start_s", "end_s"]].tolist()
    ]


def _table(rows: list[Any], vectors: list[list[float]]) -> FaceTable:
    steps = np.rint(np.array(vectors, np.float32) * _STEPS).astype("<i2")
    return FaceTable(np.array(rows, ROW).tobytes(), steps.tobytes())
