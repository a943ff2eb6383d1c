"""The job that embeds the faces of a file that has been opened again."""

from collections import defaultdict
from functools import partial

import msgspec

from facesieve.engine.backend import open_backend
from facesieve.engine.errors import EvidenceError
from facesieve.engine.recipe import Model
from facesieve.engine.recognition.detail import scale_for
from facesieve.engine.recognition.embedder import Embedder
from facesieve.engine.recognition.table import FaceTable, face_tables
from facesieve.engine.revisit.job import Reopened, Work, serve_job


class Embedding(msgspec.Struct):
    model: Model
    backend: str


class Embedded(msgspec.Struct):
    tables: list[FaceTable]
    error: str | None  # why some of the file's faces are missing from them


def start(settings: Embedding) -> Work:
    return partial(_embed, Embedder(settings.model, open_backend(settings.backend)))


def _embed(embedder: Embedder, file: Reopened) -> Embedded:
    by_picture, error = defaultdict(list), None
    for face in file.record.faces:
        face.embedding = msgspec.UNSET  # it may be another embedder's
        by_picture[face.track, face.frame].append(face)
    scale = scale_for(file.record.faces, embedder.size)
    try:
        for key, frame in file.pictures(by_picture, lambda width, height: scale):
            faces = by_picture[key]
            for face, vector in zip(
                faces, embedder.embed_faces(frame, faces).tolist(), strict=True
            ):
                face.embedding = vector
    except EvidenceError as damage:
        if not any(face.embedding for face in file.record.faces):
            raise
        error = str(damage)
    return Embedded(list(face_tables([(0, file.record)], file.fps)), error)


if __name__ == "__main__":
    serve_job(Embedding, start)
