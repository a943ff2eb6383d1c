"""Handing files over: copies of the originals, crops of their faces, and a manifest."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from facesieve.engine import locator, medium
from facesieve.engine.case import Case, Filter
from facesieve.engine.case.filter import EVERYTHING
from facesieve.engine.files import outputs
from facesieve.engine.files.paths import AnyPath, real_path, system_path
from facesieve.engine.recognition.appearances import clock
from facesieve.engine.record import Record
from facesieve.engine.reports.extract.manifest import (
    FROM_THE_RECORD,
    Exported,
    Extraction,
    write_manifest,
)
from facesieve.engine.reports.extract.names import crop_name, file_name
from facesieve.engine.reports.faces import Chooser
from facesieve.engine.reports.heading import heading_of, opened
from facesieve.engine.revisit.pool import check_workers, revisit
from facesieve.export.errors import ConfigError

_FILES, _CROPS = "files", "crops"
_NOT_REACHED = "the export was stopped first"


@dataclass(slots=True)
class _Source:
    record: Record  # its `id` is the name of its copy, and it has only the faces to be cropped
    file: Exported
    crops: dict[str, Exported]  # by the name that each will have


def extract(
    case: Case | AnyPath,
    to: AnyPath,
    where: Filter = EVERYTHING,
    *,
    crops: bool = False,
    case_number: str | None = None,
    exhibit: str | None = None,
    examiner: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Extraction:
    """Copy the chosen pictures and videos into the folder `to`, which must be new or empty.

    Other files are copied if `where` names statuses or formats, or if they are marked relevant.
    A file that cannot be copied as it was scanned is one of the result's `problems`.
    """
    check_workers(workers)
    with opened(case) as case:
        folder = _new_folder(to, case.evidence())
        sources, left_out = _choose(case, where, crops)
        items = [item for source in sources for item in (source.file, *source.crops.values())]
        heading = heading_of(case, where, case_number, exhibit, examiner)
        extraction = Extraction(heading=heading, left_out=left_out, items=items)
        for name in (_FILES, _CROPS) if crops else (_FILES,):
            os.mkdir(system_path(folder / name), 0o700)
        visit = partial(
            revisit, case, identical_once=False, workers=workers, spill_folder=str(folder)
        )
        try:
            _copy(visit, sources, folder, progress)
            _crop(visit, [source for source in sources if source.crops], folder, progress)
        finally:
            _remove_unlisted(folder, items, crops)
            write_manifest(extraction, folder)
    return extraction


def _new_folder(path: AnyPath, evidence: list[str]) -> Path:
    outputs.check_outside(path, evidence)
    folder = Path(real_path(path))
    try:
        os.makedirs(system_path(folder), 0o700, exist_ok=True)
        if os.listdir(system_path(folder)):
            raise ConfigError(
                f"{path} is not empty; name a new folder, so that nothing is mixed up"
            )
    except OSError as error:
        raise ConfigError(f"cannot make the folder {path}: {error.strerror}") from error
    return folder


def _choose(case: Case, where: Filter, crops: bool) -> tuple[list[_Source], int]:
    """The files in the scan's order, in which archives read forwards; and how many are left out."""
    marks, chooser, totals = case.marks(), Chooser(case, where), case.totals(where)
    digits = max(len(str(totals.files + totals.superseded)), 4)
    sources: list[_Source] = []
    left_out = 0
    for _, record in case.numbered(where, "scan"):
        state = marks.state(record)
        is_media = medium.is_media(record.format) and record.status not in ("skipped", "not_media")
        if not (is_media or where.statuses or where.formats or state == "relevant"):
            left_out += 1
            continue
        facts: dict[str, Any] = {name: getattr(record, name) for name in FROM_THE_RECORD}
        file = Exported(kind="file", problem=_NOT_REACHED, mark=state, **facts)
        name = file_name(len(sources) + 1, digits, record)
        sources.append(source := _Source(replace(record, id=name, faces=[]), file, {}))
        for appearance, state in chooser.chosen(record) if crops else ():
            face = record.faces[appearance.best]
            source.record.faces.append(replace(face, landmarks=[], embedding=msgspec.UNSET))
            source.crops[crop_name(name, appearance.best, face)] = crop = replace(
                file, kind="crop", mark=state, face=appearance.best, box=face.box, frame=face.frame
            )
            if appearance.start_s is not None and appearance.end_s is not None:
                crop.start, crop.end = clock(appearance.start_s), clock(appearance.end_s)
    return sources, left_out


_Revisit = Callable[..., Any]


def _copy(visit: _Revisit, sources: list[_Source], folder: Path, progress: bool) -> None:
    records, place = (source.record for source in sources), os.fsencode(folder / _FILES)
    label = "copying" if progress else None
    with closing(visit(records, f"{__name__}.copy_job", place, bool, progress=label)) as visits:
        for done in visits:
            source = sources[done.number]
            digest = source.record.sha256 if done.answer else None
            _settle(source.file, f"{_FILES}/{source.record.id}", digest, done.error)


def _crop(visit: _Revisit, sources: list[_Source], folder: Path, progress: bool) -> None:
    """From the copies, so that the evidence is read once and a decoder's crash loses no file."""
    for source in sources:
        for crop in source.crops.values() if source.file.problem else ():
            crop.problem = "its file was not exported"
    sources = [source for source in sources if source.file.name]

    def copies() -> Iterator[Record]:
        for source in sources:
            copy = locator.escape(str(folder / _FILES / source.record.id))
            yield replace(source.record, locator=copy, id=list(source.crops))

    place, answer = os.fsencode(folder / _CROPS), tuple[dict[str, str], str | None]
    label = "cropping" if progress else None
    with closing(visit(copies(), f"{__name__}.crop_job", place, answer, progress=label)) as visits:
        for done in visits:
            digests, error = done.answer or ({}, done.error)
            for name, crop in sources[done.number].crops.items():
                _settle(crop, f"{_CROPS}/{name}", digests.get(name), error)


def _settle(item: Exported, name: str, sha256: str | None, error: str | None) -> None:
    item.name, item.exported_sha256, item.problem = (
        (name, sha256, None) if sha256 else (None, None, error)
    )


def _remove_unlisted(folder: Path, items: list[Exported], crops: bool) -> None:
    """What a crash, a change or an interruption left half written."""
    listed = {item.name for item in items}
    for part in (_FILES, _CROPS) if crops else (_FILES,):
        for name in os.listdir(system_path(folder / part)):
            if f"{part}/{name}" not in listed:
                os.unlink(system_path(folder / part / name))
