"""An export's manifest: what was chosen, where each copy is, and why any is missing."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from facesieve.engine.case.marks import State
from facesieve.engine.files import outputs
from facesieve.engine.reports.csv_file import text_cell
from facesieve.engine.reports.heading import Heading


class Exported(msgspec.Struct, kw_only=True, gc=False):
    """A file or a crop. From `path` on, the fields are those of its source's record."""

    kind: Literal["file", "crop"]
    name: str | None = None  # within the export's folder; None if it was not written
    exported_sha256: str | None = None
    problem: str | None = None  # why it was not written
    mark: State = "unmarked"
    face: int | None = None  # of a crop: its number in the record, from 0
    box: tuple[float, float, float, float] | None = None
    frame: int | None = None
    start: str | None = None  # of an appearance in a video, as hh:mm:ss
    end: str | None = None
    path: str
    status: str
    size: int | None
    md5: str | None
    sha1: str | None
    sha256: str | None
    modified: datetime | None
    deleted: bool
    carved: bool
    superseded: bool
    locator: str
    path_base64: str | None


FROM_THE_RECORD = Exported.__struct_fields__[Exported.__struct_fields__.index("path") :]


class Extraction(msgspec.Struct, kw_only=True):
    """What `extract` did. manifest.json holds the same."""

    format: int = 1
    heading: Heading
    left_out: int  # chosen files that are not pictures or video, and were not asked for by name
    items: list[Exported]  # each file, and then its crops

    @property
    def problems(self) -> list[Exported]:
        return [item for item in self.items if item.problem]


def write_manifest(extraction: Extraction, folder: Path) -> None:
    with outputs.open_output(folder / "manifest.json") as file:
        file.write(msgspec.json.format(msgspec.json.encode(extraction)) + b"\n")
    with outputs.open_csv(folder / "manifest.csv") as text:
        text.write(",".join(Exported.__struct_fields__) + "\r\n")
        for item in extraction.items:
            text.write(",".join(map(_cell, msgspec.structs.astuple(item))) + "\r\n")


def _cell(value: object) -> str:
    match value:
        case None | str():
            return text_cell(value)
        case tuple():
            return " ".join(map(str, value))
        case datetime():
            return value.isoformat()
    return str(value).lower()
