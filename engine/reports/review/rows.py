"""A case's files and faces, as the report's script reads them.

Identical files share one `Content`, so their faces are listed and pictured once.
"""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import msgspec

from facesieve.engine.case import Case, Filter, known_track
from facesieve.engine.case.marks import Mark, spot_of
from facesieve.engine.recognition.quality import face_size
from facesieve.engine.record import Record
from facesieve.engine.reports.faces import Chooser
from facesieve.engine.reports.review.leads import Lead, Leads, Match
from facesieve.export.terminal import printable

# No filter reaches this list: a file that was not scanned might have met any of them.
_PROBLEMS = Filter(statuses=("partial", "refused", "failed"))
_ROWS_A_BLOCK = 5000  # browsers limit the length of one string


class File(msgspec.Struct, array_like=True, gc=False):
    path: str
    status: str
    error: str | None
    format: str | None
    size: int | None
    modified: datetime | None
    deleted: bool
    carved: bool
    superseded: bool
    sha256: str | None
    faces: int
    id: str  # by which marks name it
    content: int | None  # None if it shows no chosen face


class Tile(msgspec.Struct, array_like=True, gc=False):
    """A face that stands for an appearance."""

    number: int
    box: tuple[float, float, float, float]
    score: float
    size: int
    track: int | None
    frame: int
    time: float | None
    start: float | None
    end: float | None
    main: bool  # false for a further frame, which a match, a group or a mark names
    group: int | None
    matches: list[Match]


class Content(msgspec.Struct, array_like=True, gc=False):
    id: str
    width: int | None
    height: int | None
    frames: int
    tiles: list[Tile]


class Subject(NamedTuple):
    """What it takes to picture a `Content`."""

    id: str
    rank: tuple[bool, float, float]  # marked relevant, the best match, the best score
    faces: list[int]  # the most wanted first
    rows: list[int]  # of the records that share it


FIELDS = {kind.__name__: kind.__struct_fields__ for kind in (File, Content, Tile, Match)}


class Rows:
    def __init__(self, case: Case, where: Filter) -> None:
        self.where, self.leads = where, Leads(case)
        self.subjects: list[Subject] = []  # in the order of the contents, as `blocks` finds them
        self._case, self._chooser, self._marks = case, Chooser(case, where), case.marks()
        self._numbers: dict[str, int] = {}
        self._new_contents: list[Content] = []
        self._new_marks: list[Mark] = []

    def blocks(self) -> Iterator[tuple[str, object]]:
        """Lists of rows, each after its kind."""
        chosen = self._case.numbered(self.where)
        files = (self._file(record, self._content(row, record)) for row, record in chosen)
        problems = (self._file(record, None) for record in self._case.records(_PROBLEMS))
        for kind, rows in (("files", files), ("problems", problems)):
            while block := list(islice(rows, _ROWS_A_BLOCK)):
                yield from ((kind, block), ("contents", self._new_contents))
                yield "marks", self._new_marks
                self._new_contents, self._new_marks = [], []

    def _file(self, r: Record, content: int | None) -> File:
        self._new_marks += self._marks.on(r).values()
        facts = r.format, r.size, r.modified, r.deleted, r.carved, r.superseded, r.sha256
        error, id = r.error and printable(r.error), self._marks.file_id(r)
        return File(printable(r.path), r.status, error, *facts, len(r.faces), id, content)

    def _content(self, row: int, record: Record) -> int | None:
        if not (tiles := record.faces and self._tiles(row, record)):
            return None
        # Pictures are named after this, so one from an earlier report is never another face's.
        same = record.sha256 or self._marks.file_id(record), record.format, tiles
        id = hashlib.sha256(msgspec.json.encode(same)).hexdigest()[:24]
        number = self._numbers.setdefault(id, len(self.subjects))
        is_relevant = self._marks.state(record) == "relevant"
        if number == len(self.subjects):
            self._new_contents.append(
                Content(id, record.width, record.height, record.frames, tiles)
            )
            ranked = sorted(tiles, key=_rank, reverse=True)
            rank = is_relevant, _rank(ranked[0])[0], max(tile.score for tile in tiles)
            self.subjects.append(Subject(id, rank, [tile.number for tile in ranked], []))
        elif is_relevant:
            subject = self.subjects[number]
            self.subjects[number] = subject._replace(rank=(True, *subject.rank[1:]))
        self.subjects[number].rows.append(row)
        return number

    def _tiles(self, row: int, record: Record) -> list[Tile]:
        appearances = [appearance for appearance, _ in self._chooser.chosen(record)]
        leads, marked = self.leads.of(row, record, appearances), self._marks.on(record)
        tiles = []
        for each in appearances:
            plain = Lead(each.start_s, each.end_s)
            for number in each.faces:
                face, is_main = record.faces[number], number == each.best
                if is_main or number in leads or (marked and spot_of(face) in marked):
                    lead = leads.get(number, plain)
                    span = plain if is_main else lead
                    facts = face.box, face.score, int(face_size(face)), known_track(face)
                    when = face.frame, face.time_s, span.start_s, span.end_s
                    tiles.append(Tile(number, *facts, *when, is_main, lead.group, lead.matches))
        return tiles


def _rank(tile: Tile) -> tuple[float, float]:
    return max((each.match for each in tile.matches), default=-1), tile.score
