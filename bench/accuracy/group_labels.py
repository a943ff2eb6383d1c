"""The faces of an audit, and the groups that the user's table puts them in."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from facesieve.bench.accuracy.datasets import Boxes, Sample, load_dataset
from facesieve.bench.accuracy.metrics import match
from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError
from facesieve.export.errors import ConfigError
from facesieve.export.text import column_key, read_table

log = logging.getLogger("facesieve")

BLANK = "(blank)"
MOST_GROUPS = 500


@dataclass(frozen=True, slots=True)
class LabelledFaces:
    samples: list[Sample]
    places: list[tuple[int, int | None]]  # each face's sample and box; None is the whole picture
    sizes: NDArray[np.float64]  # the root of the box's area, or of the picture's
    groups: dict[str, list[str]]  # for each grouping, each face's group

    def detected(self, found: Sequence[Boxes]) -> NDArray[np.bool_]:
        """A box is found at an IoU of 0.5. A picture without boxes is found if any face is."""
        scores = [match(*both).face_scores for both in zip(self.samples, found, strict=True)]
        return np.array(
            [
                len(found[sample]) > 0 if box is None else np.isfinite(scores[sample][box])
                for sample, box in self.places
            ]
        )


def load_labelled(
    dataset: str, labels: str, by: Sequence[str], file_column: str = "file"
) -> LabelledFaces:
    """With a `face` column, rows name annotated boxes; without, pictures of one face each.

    A grouping in `by` is a column, or several joined by `+`.
    """
    columns = {name: [part.strip() for part in name.split("+")] for name in by}
    needed = list(dict.fromkeys(part for parts in columns.values() for part in parts))
    rows = read_table(labels, [file_column, *needed])
    if not rows:
        raise ConfigError(f"{labels} has no rows below its header")
    top = Path(dataset).parent if os.path.isfile(dataset) else Path(dataset)
    names = [row[column_key(file_column)].replace("\\", "/") for row in rows]
    known = _annotated(dataset, top) if "face" in rows[0] else _pictures(top, names)

    present = [(known[name], row) for name, row in zip(names, rows, strict=True) if name in known]
    faces = _labels_by_face(present, needed, labels)
    if not faces:
        raise ConfigError(f"no face in {labels} is in {dataset}; the first is {names[0]!r}")
    if absent := [name for name in names if name not in known]:
        log.warning("left out %d rows whose pictures are absent, as %r", len(absent), absent[0])

    numbers = {name: number for number, name in enumerate(dict.fromkeys(n for n, _ in faces))}
    groups = {
        name: [", ".join(values[part] for part in parts) for values in faces.values()]
        for name, parts in columns.items()
    }
    for name, members in groups.items():
        if len(set(members)) > MOST_GROUPS:
            raise ConfigError(f"{name} has {len(set(members))} groups; the limit is {MOST_GROUPS}")
    return LabelledFaces(
        samples=[known[name] for name in numbers],
        places=[(numbers[name], box) for name, box in faces],
        sizes=np.array([_size(known[name], box) for name, box in faces]),
        groups=groups,
    )


def _labels_by_face(
    rows: list[tuple[Sample, dict[str, str]]], columns: list[str], labels: str
) -> dict[tuple[str, int | None], dict[str, str]]:
    """By each sample's name and box. A label that is spelled in several ways takes the first."""
    faces: dict[tuple[str, int | None], dict[str, str]] = {}
    spellings: dict[tuple[str, str], str] = {}

    def label(column: str, cell: str) -> str:
        text = " ".join(cell.split()) or BLANK
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
        return spellings.setdefault((column, normalize("NFKC", text).casefold()), text)

    for sample, row in rows:
        box = _box_number(row["face"], sample, labels) if "face" in row else None
        values = {column: label(column, row[column_key(column)]) for column in columns}
        if box is not None and sample.ignored[box]:
            continue
        if faces.setdefault((sample.name, box), values) != values:
            raise ConfigError(f"{labels} gives one face in {sample.name!r} two different labels")
    return faces


def _annotated(dataset: str, top: Path) -> dict[str, Sample]:
    """By the name in the annotations, and by the path from the data set's folder."""
    samples = load_dataset(dataset)
    by_path = {Path(os.path.relpath(sample.path, top)).as_posix(): sample for sample in samples}
    return by_path | {sample.name: sample for sample in samples}


def _pictures(top: Path, names: list[str]) -> dict[str, Sample]:
    no_boxes, no_flags = np.empty((0, 4), np.float32), np.empty(0, bool)
    present = (name for name in names if os.path.isfile(top / name))
    return {name: Sample(name, top / name, no_boxes, no_flags) for name in present}


def _box_number(text: str, sample: Sample, labels: str) -> int:
    digits = text.removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 9 and int(digits) < len(sample.boxes)):
        raise ConfigError(
            f"{labels}: {sample.name!r} has no face {text!r}; "
            f"its {len(sample.boxes)} boxes are numbered from 0"
        )
    return int(digits)


def _size(sample: Sample, box: int | None) -> float:
    if box is not None:
        return float(np.sqrt((sample.boxes[box, 2:] - sample.boxes[box, :2]).prod()))
    with sample.path.open("rb") as file:
        if (format := medium.sniff(file.read(medium.HEAD_BYTES))) is None:
            raise ConfigError(f"{sample.path} is not a picture")
        try:
            header = medium.probe(format, file)
        except EvidenceError as error:
            raise ConfigError(f"cannot read {sample.path}: {error}") from error
    return float(np.sqrt(header.width * header.height))
