"""Validating a whole scan: workers, containers, decoders and a case, on known evidence."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec

from facesieve.engine.coordinator.pool import Limits
from facesieve.engine.coordinator.session import Session
from facesieve.engine.files.hashes import Hashes
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.record import Record
from facesieve.engine.sample_pictures import PORTRAIT_FACE
from facesieve.engine.selftest.evidence import Answer, sample_evidence
from facesieve.engine.settings import Settings
from facesieve.export.errors import RunError


class FileCheck(msgspec.Struct):
    path: str
    result: Literal["pass", "fail", "unavailable"]
    cause: str | None = None


def validate_scan(settings: Settings) -> list[FileCheck]:
    files, answers = sample_evidence()
    with tempfile.TemporaryDirectory() as scratch:
        (evidence := Path(scratch, "evidence")).mkdir()
        for name, content in files.items():
            (evidence / name).write_bytes(content)
        case = Path(scratch, "case")
        session = Session(settings, workers=2, fps=DEFAULT_FPS, limits=Limits(), case=case)
        try:
            with closing(session):
                records = list(chain.from_iterable(session.scan(evidence)))
        except RunError as error:
            return [FileCheck("the scan", "fail", str(error))]
    by_path = {record.path[len(str(evidence)) + 1 :]: record for record in records}
    return [_check(answer, by_path.get(answer.path)) for answer in answers]


def _check(answer: Answer, record: Record | None) -> FileCheck:
    if answer.path.startswith("disk") and not (find_spec("pytsk3") and find_spec("pyewf")):
        return FileCheck(answer.path, "unavailable", 'it needs pip install "facesieve[disk]"')
    cause = next(_faults(answer, record), None) if record else "it has no record"
    return FileCheck(answer.path, "fail" if cause else "pass", cause)


def _faults(answer: Answer, record: Record) -> Iterator[str]:
    if record.status != answer.status:
        yield f"it is {record.status} ({record.error}), not {answer.status}"
    if (record.md5, record.sha1, record.sha256) != Hashes(answer.content).digests():
        yield "its hashes are wrong"
    if record.deleted != answer.deleted:
        yield f"it is {'' if record.deleted else 'not '}marked as deleted"
    x1, y1, x2, y2 = PORTRAIT_FACE
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    found = [f for f in record.faces if f.box[0] < x < f.box[2] and f.box[1] < y < f.box[3]]
    if tuple(face.time_s for face in found) != answer.face_times:
        yield f"the face was found {len(found)} times, and is there {len(answer.face_times)} times"
