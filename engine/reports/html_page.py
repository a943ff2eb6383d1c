"""The report: one HTML file that needs no network. Its rows are data, drawn a page at a time."""

import base64
import dataclasses
import hashlib
import heapq
import os
from collections.abc import Iterator
from importlib.resources import files
from itertools import islice
from typing import Any, BinaryIO

import msgspec

from facesieve.engine.case import Case, Filter, known_track
from facesieve.engine.medium import DEFAULT_FPS, VIDEO_FORMATS
from facesieve.engine.record import Record
from facesieve.export.terminal import printable

_START = b'<!doctype html>\n<meta charset="utf-8">\n<meta name="generator" content="facesieve">\n'
# No filter reaches these lists: a file that was not scanned might have met any of them.
_PROBLEMS = Filter(statuses=("partial", "refused", "failed"))
_SKIPPED = Filter(statuses=("skipped",), superseded=False)
_ROWS_A_BLOCK = 5000  # browsers limit the length of one string
_MOST_LISTED_FACES = 20
_MOST_CAUSES = 50


def is_report(head: bytes) -> bool:
    return head.startswith(_START)


def write_report(case: Case, where: Filter, file: BinaryIO, thumbnails: int = 0) -> None:
    """`thumbnails` is how many files get one: those with the best match, then the best score."""
    style, body, script = (_asset(f"report.{kind}") for kind in ("css", "html", "js"))
    policy = f"default-src 'none'; img-src data:; style-src {_allowed(style)}; "
    policy += f"script-src {_allowed(script)}; base-uri 'none'; form-action 'none'"
    file.write(_START)
    file.write(b'<meta http-equiv="Content-Security-Policy" content="%s">\n' % policy.encode())
    file.write(b"<style>%s</style>\n%s" % (style, body))

    manifest = case.manifest()
    with_faces = dataclasses.replace(where, min_faces=max(where.min_faces, 1))
    summary = {
        "case": printable(case.path.name),
        "totals": case.totals(),
        "manifest": manifest,
        "filters": {k: v for k, v in vars(where).items() if v != getattr(type(where), k)},
        "skipped": case.causes(_SKIPPED, _MOST_CAUSES),
    }
    _write_data(file, "summary", summary)
    _write_rows(file, "faces", map(_face_row, case.records(with_faces)))
    _write_rows(file, "problems", map(_problem_row, case.records(_PROBLEMS)))
    if thumbnails:
        best = heapq.nlargest(thumbnails, enumerate(case.records(with_faces)), key=_rank)
        folder = os.fsencode(case.path.absolute().parent)
        _write_rows(file, "pictures", _pictures(best, manifest.get("fps", DEFAULT_FPS), folder))
    file.write(b"<script>%s</script>\n" % script)


def _asset(name: str) -> bytes:
    # Browsers hash a script after turning CRLF into LF, as reading it as text does.
    return files(__package__).joinpath(name).read_text("utf-8").encode()


def _allowed(source: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"


def _write_data(file: BinaryIO, kind: str, data: object) -> None:
    """With no `<` in it, nothing in the JSON can end the element."""
    text = msgspec.json.encode(data).replace(b"<", b"\\u003c")
    file.write(b'<script type="application/json" class="%s">%s</script>\n' % (kind.encode(), text))


def _write_rows(file: BinaryIO, kind: str, rows: Iterator[tuple[Any, ...]]) -> None:
    while block := list(islice(rows, _ROWS_A_BLOCK)):
        _write_data(file, kind, block)


def _best(record: Record) -> tuple[float, float | None]:
    """The file's best score and best match."""
    matches = [face.match for face in record.faces if face.match is not None]
    return max([face.score for face in record.faces]), max(matches) if matches else None


def _rank(numbered: tuple[int, Record]) -> tuple[float, float]:
    score, match = _best(numbered[1])
    return -1 if match is None else match, score


def _face_row(record: Record) -> tuple[Any, ...]:
    """report.js names these fields, and those below, in the same order."""
    faces = record.faces[:_MOST_LISTED_FACES]
    is_video = record.format in VIDEO_FORMATS
    listed = [
        (*face.box, face.score, face.frame, face.time_s, known_track(face) if is_video else None)
        for face in faces
    ]
    picture = (record.width, record.height, len(record.faces), *_best(record), listed)
    return _problem_row(record) + picture


def _problem_row(r: Record) -> tuple[Any, ...]:
    error = r.error and printable(r.error)
    facts = r.format, r.size, r.modified, r.deleted, r.superseded, r.sha256
    return printable(r.path), r.status, error, *facts


def _pictures(
    records: list[tuple[int, Record]], fps: float, spill_folder: bytes
) -> Iterator[tuple[Any, ...]]:
    from tqdm import tqdm

    from facesieve.engine.reports.thumbnails import Thumbnailer

    records.sort(key=lambda numbered: numbered[0])  # so that an archive is read forwards
    with Thumbnailer(fps, spill_folder) as thumbnailer:
        for number, record in tqdm(records, "thumbnails", unit="file", disable=None, leave=False):
            thumbnail = thumbnailer.make(record)
            yield number, thumbnail.jpeg, thumbnail.error and printable(thumbnail.error)
