"""Cases whose faces have made-up embeddings, at chosen cosines with a reference photo's."""

import sqlite3
from contextlib import closing

import numpy as np

from facesieve.engine.case.manifest import manifest_of
from facesieve.engine.case.writer import CaseWriter
from facesieve.engine.recipe import prepare
from facesieve.engine.recognition.align import TEMPLATE
from facesieve.engine.recognition.references import with_references
from facesieve.engine.record import Face, Record
from facesieve.engine.settings import Settings
from facesieve.engine.task import CaseRow
from support.embedders import saved, toy_embedder

QUICK = {"detector": "mtcnn", "backend": "onnxruntime", "precision": "fp32"}


class MadePeople:
    """The toy embedder's threshold is 0.9."""

    def __init__(self, folder, pixels):
        self.case, self.reference = folder / "case.db", saved(folder / "ann.png", pixels)
        asked = {"match": [self.reference], "embedder": toy_embedder(folder)}
        recipe = with_references(prepare(Settings(**QUICK, **asked, store_embeddings=True)))
        self._manifest = manifest_of(recipe, 1, None)
        self._ann = np.array(recipe.matching.references[0].embedding)

    def face(self, cosine, side=100, nose=0, time_s=None, stranger=0):
        """Faces with one `stranger` differ from the reference in the same direction."""
        other = np.random.default_rng(stranger).normal(size=len(self._ann))
        other -= (other @ self._ann) * self._ann
        vector = cosine * self._ann + (1 - cosine**2) ** 0.5 * other / np.linalg.norm(other)
        points = [(z.real, z.imag) for z in (TEMPLATE + np.array([0, 0, nose, 0, 0])).tolist()]
        frame = round(time_s or 0)
        return Face((0, 0, side, side), 0.9, points, frame, time_s, embedding=vector.tolist())

    def write(self, files, finished=True):
        """`files` has each path's faces. Equal faces make equal files."""
        with CaseWriter(self.case, self._manifest, {"evidence": []}) as writer:
            for path, faces in files.items():
                sha256 = str(hash(repr(faces)))
                record = Record(path, "ok", sha256=sha256, faces=faces, locator=f"/{path}")
                writer.write([CaseRow(record, sha256, False)])
            if finished:
                writer.finish()
        return self.case

    def write_format_1(self, files):
        with closing(sqlite3.connect(self.write(files, finished=False))) as db:
            db.executescript(
                "DROP INDEX records_by_place; ALTER TABLE records DROP place; "
                "ALTER TABLE records DROP superseded; PRAGMA user_version = 1"
            )
        return self.case
