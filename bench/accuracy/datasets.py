"""Labelled data sets: WIDER FACE and UFDD (boxes), and FDDB (ellipses)."""

import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from facesieve.export.errors import ConfigError
from facesieve.export.text import read_text

log = logging.getLogger("facesieve")

Boxes = NDArray[np.float32]  # a row starts x1, y1, x2, y2; a detection's score follows

_BOX_LISTS = ("*bbx_gt*.txt", "*/*bbx_gt*.txt")
_ELLIPSE_LISTS = ("*ellipseList.txt", "*/*ellipseList.txt")
_IMAGE_FOLDERS = ("images", "*/images", "originalPics", ".")
_UFDD_FOLDERS = ("rain", "snow", "haze", "motion", "focus", "illumination", "lens", "distractor")
_INVALID = 7  # the column of WIDER's flag


@dataclass(frozen=True, slots=True)
class Sample:
    """One image and its faces, in the annotation file's order."""

    name: str  # as the annotation file has it
    path: Path
    boxes: Boxes
    ignored: NDArray[np.bool_]  # faces that are neither to be found nor false alarms
    ellipses: NDArray[np.float64] | None = None  # both radii, the angle in radians, x and y

    @property
    def group(self) -> str:
        """The first folder of the name: WIDER's event, or UFDD's condition."""
        return self.name.partition("/")[0] if "/" in self.name else ""

    @property
    def is_ufdd(self) -> bool:
        return self.group in _UFDD_FOLDERS


def load_dataset(
    folder: str | Path,
    *,
    max_faces: int | None = None,
    half: str | None = None,
    need_images: bool = True,
) -> list[Sample]:
    """The annotated images that are present. `folder` may also be the annotation file.

    `max_faces` keeps those with from one face to that many, ignored ones included. `half` then
    keeps the `even` or `odd` positions. Without `need_images`, a set that has no images at all is
    loaded whole.
    """
    source = Path(folder)
    files = _annotation_files(source)
    entries = [entry for file in files for entry in _entries(file)]
    if not entries:
        raise ConfigError(f"{files[0]} lists no images")
    if len({name for name, _ in entries}) < len(entries):
        raise ConfigError(f"{files[0]} lists an image more than once")
    elliptic = files[0].name.lower().endswith("ellipselist.txt")
    suffix = ".jpg" if elliptic else ""
    top = source if source.is_dir() else source.parent
    root = _image_root(top, [name + suffix for name, _ in entries])
    make = _from_ellipses if elliptic else _from_boxes
    samples = [make(name, (root or top) / (name + suffix), rows) for name, rows in entries]
    if root is None and need_images:
        raise ConfigError(
            f"none of the images in {files[0].name} is there; expected files such as "
            f"{top / 'images' / (entries[0][0] + suffix)}"
        )
    if root is not None:
        samples = [sample for sample in samples if os.path.isfile(sample.path)]
    if len(samples) < len(entries):
        log.warning("%d of the %d annotated images are present", len(samples), len(entries))
    if max_faces is not None:
        samples = [sample for sample in samples if 1 <= len(sample.boxes) <= max_faces]
        if not samples:
            raise ConfigError(f"no image in {source} has from 1 to {max_faces} faces")
    if half and len(samples) < 2:
        raise ConfigError(f"{source} has one image, and so no halves")
    return samples[half == "odd" :: 2] if half else samples


def has_annotations(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _BOX_LISTS + _ELLIPSE_LISTS)


def _annotation_files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise ConfigError(f"there is no data set at {source}")
    if ellipses := [file for pattern in _ELLIPSE_LISTS for file in sorted(source.glob(pattern))]:
        return ellipses
    files = [file for pattern in _BOX_LISTS for file in sorted(source.glob(pattern))]
    if not files:
        raise ConfigError(
            f"{source} holds no *bbx_gt*.txt (WIDER, UFDD) or *ellipseList.txt (FDDB)"
        )
    chosen = [file for file in files if "_val" in file.name] or files
    if len(chosen) > 1:
        raise ConfigError(f"{source} holds several annotation files; name one, as {chosen[0]}")
    return chosen


def _image_root(top: Path, names: list[str]) -> Path | None:
    """The folder that holds most of the images: beside the annotations, or one level up."""
    folders = {PurePosixPath(name).parent for name in names}
    for base in (top, top.absolute().parent):
        roots = [r for p in _IMAGE_FOLDERS for r in (sorted(base.glob(p)) if p != "." else [base])]
        counts = {
            root: sum(os.path.isfile(root / name) for name in names)
            for root in roots
            if any(os.path.isdir(root / folder) for folder in folders)
        }
        if any(counts.values()):
            return max(counts, key=counts.__getitem__)
    return None


def _entries(file: Path) -> Iterator[tuple[str, list[list[float]]]]:
    """Both formats are a name, a count, and that many rows of numbers."""
    numbered = enumerate(read_text(file).split("\n"), 1)
    lines = [(number, line.strip()) for number, line in numbered if line.strip()]
    least = 5 if file.name.lower().endswith("ellipselist.txt") else 4
    at = 0
    while at < len(lines):
        number, name = lines[at]
        count = lines[at + 1][1] if at + 1 < len(lines) else ""
        if not (count.isdecimal() and len(count) < 10):
            raise ConfigError(f"{file}, line {number}: expected an image's name, then its count")
        rows = [_numbers(line) for _, line in lines[at + 2 : at + 2 + int(count)]]
        if len(rows) < int(count) or any(len(row) < least for row in rows):
            raise ConfigError(
                f"{file}, line {number}: {name!r} needs {count} rows of at least {least} numbers"
            )
        yield name.replace("\\", "/"), rows
        at += 2 + len(rows)
        if not rows and at < len(lines) and len(_numbers(lines[at][1])) >= least:
            at += 1  # WIDER gives an image with no faces one row of zeros


def _numbers(line: str) -> list[float]:
    try:
        values = [float(word) for word in line.split()]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def _from_boxes(name: str, path: Path, rows: list[list[float]]) -> Sample:
    boxes = np.array([row[:4] for row in rows], np.float32).reshape(-1, 4)
    invalid = np.array([len(row) > _INVALID and row[_INVALID] == 1 for row in rows], bool)
    ignored = invalid | (boxes[:, 2:] <= 0).any(1)
    boxes[:, 2:] += boxes[:, :2]
    return Sample(name, path, boxes, ignored)


def _from_ellipses(name: str, path: Path, rows: list[list[float]]) -> Sample:
    ellipses = np.array([row[:5] for row in rows]).reshape(-1, 5)
    major, minor, angle, x, y = ellipses.T
    half_width = np.hypot(major * np.cos(angle), minor * np.sin(angle))
    half_height = np.hypot(major * np.sin(angle), minor * np.cos(angle))
    boxes = np.stack([x - half_width, y - half_height, x + half_width, y + half_height], 1)
    return Sample(name, path, boxes.astype(np.float32), np.zeros(len(rows), bool), ellipses)
