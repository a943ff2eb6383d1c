"""Reading a case in another order, or by how well its faces match."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from facesieve.engine.case import EVERYTHING, Case, Filter, case_errors
from facesieve.engine.record import Face
from facesieve.engine.medium import VIDEO_FORMATS
from facesieve.engine.record import Record

UNKNOWN_TRACK = -1  # of a face in a video that release 0.2.1 or earlier scanned

_BEST_MATCH = (
    "CASE WHEN faces THEN "
    "(SELECT max(json_extract(value, '$.match')) FROM json_each(record, '$.faces')) END"
)
# Numbers sort from the largest, with the files that lack one last.
ORDERS = {
    "scan": "id",
    "path": "path, id",
    "faces": "faces DESC, id",
    "score": "best_score DESC, id",
    "match": f"{_BEST_MATCH} DESC, id",
    "size": "json_extract(record, '$.size') DESC, id",
}


def known_track(face: Face) -> int | None:
    return None if face.track == UNKNOWN_TRACK else face.track


@dataclass(frozen=True, kw_only=True)
class Selection(Filter):
    min_match: float | None = None  # of the file's best face

    def sql(self) -> tuple[str, list[object]]:
        condition, values = super().sql()
        if self.min_match is None:
            return condition, values
        return f"{condition} AND {_BEST_MATCH} >= ?", [*values, self.min_match]


class SortedCase(Case):
    """A case whose `lines` and `records` come in one of `ORDERS`."""

    def __init__(self, path: str | os.PathLike[str], order: str = "scan") -> None:
        super().__init__(path)
        self.order = order

    def lines(self, where: Filter = EVERYTHING) -> Iterator[bytes]:
        return super().lines(where) if self.order == "scan" else self._sorted_lines(where)

    def records(self, where: Filter = EVERYTHING) -> Iterator[Record]:
        decode = msgspec.json.Decoder(Record).decode
        for line in self.lines(where):
            record = decode(line)
            if record.format in VIDEO_FORMATS and b'"track":' not in line:
                for face in record.faces:
                    face.track = UNKNOWN_TRACK
            yield record

    def causes(self, where: Filter, most: int) -> list[tuple[str, int]]:
        """The commonest errors, and how many records have each."""
        columns = "json_extract(record, '$.error'), count(*)"
        return list(self._select(columns, where, f"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {most:d}"))

    def _sorted_lines(self, where: Filter) -> Iterator[bytes]:
        """Only row numbers are sorted, so that no record passes through a temporary file."""
        query = "SELECT CAST(record AS BLOB) FROM records WHERE id = ?"
        with case_errors(self.path):
            for number in self._select("id", where, f"ORDER BY {ORDERS[self.order]}"):
                yield self._db.execute(query, number).fetchone()[0]
