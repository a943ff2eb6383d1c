"""Choosing the files that a report pictures, and putting their pictures in it or beside it."""

import heapq
import logging
import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from facesieve.engine.case import Case
from facesieve.engine.files import outputs
from facesieve.engine.files.paths import system_path
from facesieve.engine.record import Record
from facesieve.engine.reports.review.page import Page
from facesieve.engine.reports.review.rows import Rows
from facesieve.engine.revisit.pool import revisit
from facesieve.export.errors import ConfigError
from facesieve.export.terminal import printable

log = logging.getLogger("facesieve")

_MOST_FRAMES = 1000  # of one file
# With no suffix, a file manager makes no thumbnail of one, which would show it unblurred.
_NAME = re.compile(r"[0-9a-f]{24}(-\d+){1,2}")


class Pictured(msgspec.Struct):
    """JPEG files, by the place of a face among those that were asked for."""

    crops: dict[int, bytes] = {}
    frames: dict[int, bytes] = {}  # each under one of its faces
    error: str | None = None  # why any are missing


def check_folder(report: Path, evidence: list[str]) -> Path:
    """The report's folder of pictures. It must not exist yet, or hold only an earlier report's."""
    if not _is_a_file(report):
        raise ConfigError("--picture-folder needs a report that is written to a file")
    folder = report.with_name(f"{report.stem}-pictures")
    outputs.check_outside(folder, evidence)
    path = system_path(folder)
    if os.path.lexists(path) and not (
        os.path.isdir(path) and all(map(_NAME.fullmatch, os.listdir(path)))
    ):
        raise ConfigError(f"{folder} exists and is not a report's folder of pictures")
    return folder


class Pictures:
    """`most` files get them: those marked relevant, then by match, then by score."""

    def __init__(self, case: Case, rows: Rows, most: int | None, folder: Path | None) -> None:
        self._case, self._rows, self.folder = case, rows, folder
        numbers = range(len(rows.subjects))
        self.chosen = sorted(
            numbers
            if most is None
            else heapq.nlargest(most, numbers, lambda n: rows.subjects[n].rank)
        )

    def write(self, page: Page, report: Path, workers: int | None, progress: bool) -> None:
        """Large members are unpacked beside the `report`, as the case may be read-only."""
        if self.folder:
            _empty(self.folder)
        if not self.chosen:
            return
        done: set[str] = set()
        errors: dict[str, str] = {}
        job, label = f"{__package__}.picture_job", "pictures" if progress else None
        visits = revisit(
            self._case,
            self._records(),
            job,
            self._side(),
            Pictured,
            workers=workers,
            progress=label,
            spill_folder=str(report.absolute().parent) if _is_a_file(report) else None,
        )
        with closing(visits):
            for visit in visits:
                id, numbers = visit.record.id
                if id in done:
                    continue
                errors[id] = (visit.answer.error if visit.answer else visit.error) or ""
                if visit.answer:
                    done.add(id)
                    for name, jpeg in _named(visit.answer, visit.record, id, numbers):
                        self._keep(page, name, jpeg)
        errors = {id: error for id, error in errors.items() if error}
        for id, error in errors.items():
            page.add_named(id, printable(error))
        if errors:
            log.warning("files that could not be pictured: %s; the report says why", len(errors))

    def _side(self) -> int:
        """The more pictures a page must hold, the smaller they are."""
        count = len(self.chosen)
        return 1024 if count <= 200 else 640 if count <= 1000 or self.folder else 480

    def _records(self) -> Iterator[Record]:
        """In the scan's order, each with only the faces to picture, which its `id` numbers."""
        subjects = (self._rows.subjects[number] for number in self.chosen)
        wanted = {row: subject for subject in subjects for row in subject.rows}
        for row, record in self._case.numbered(self._rows.where, "scan"):
            if subject := wanted.get(row):
                places = {n: (record.faces[n].track, record.faces[n].frame) for n in subject.faces}
                frames = set(list(dict.fromkeys(places.values()))[:_MOST_FRAMES])
                numbers = [n for n in subject.faces if places[n] in frames]
                faces = [replace(record.faces[n], embedding=msgspec.UNSET) for n in numbers]
                yield replace(record, faces=faces, id=(subject.id, numbers))

    def _keep(self, page: Page, name: str, jpeg: bytes) -> None:
        if self.folder:
            with outputs.creating(self.folder / name) as write:
                write(jpeg)
        else:
            page.add_named(name, jpeg)


def _named(
    made: Pictured, record: Record, id: str, numbers: list[int]
) -> Iterator[tuple[str, bytes]]:
    """As scripts/pictures.js names them."""
    for place, jpeg in made.crops.items():
        yield f"{id}-{numbers[place]}", jpeg
    for place, jpeg in made.frames.items():
        yield f"{id}-{max(record.faces[place].track, 0)}-{record.faces[place].frame}", jpeg


def _is_a_file(report: Path) -> bool:
    return str(report) != "-" and not outputs.is_stream(report)


def _empty(folder: Path) -> None:
    os.makedirs(system_path(folder), 0o700, exist_ok=True)
    for name in filter(_NAME.fullmatch, os.listdir(system_path(folder))):
        os.unlink(system_path(folder / name))
