"""Pairs of photos, labelled same or different: LFW, CPLFW, CFP, and plain lists."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facesieve.export.errors import ConfigError
from facesieve.export.text import read_rows

FOLDS = 10

_LISTS = ("pairs.txt", "pairs_CPLFW.txt", "pairs.csv")
_IMAGE_FOLDERS = (".", "images", "lfw", "lfw_funneled", "lfw-deepfunneled", "aligned images")
_LABELS = dict.fromkeys(("1", "1.0", "same", "true", "yes"), True)
_LABELS |= dict.fromkeys(("0", "0.0", "-1", "different", "false", "no"), False)

_Entry = tuple[str, str, bool]


@dataclass(frozen=True, slots=True)
class Pairs:
    name: str
    photos: list[Path]
    people: list[str] | None  # who is in each photo, where the format says
    indexes: NDArray[np.int64]  # two photos a pair
    same: NDArray[np.bool_]
    folds: NDArray[np.int64]


def load_pairs(source: str | Path) -> Pairs:
    """From a data set's folder, or from the list itself."""
    path = Path(source)
    for split in (path / "Protocol" / "Split" / "FP", path):
        if (split / "01" / "same.txt").is_file():
            return _cfp(split)
    file = next((f for f in (path, *(path / name for name in _LISTS)) if f.is_file()), None)
    if file is None:
        raise ConfigError(f"{path} is not a list of pairs, CFP, or a folder with a pairs.txt")
    rows = _rows(file)
    parse = max((_plain, _lfw, _cplfw), key=lambda parse: sum(map(bool, map(parse, rows))))
    parsed = [parse(row) for row in rows]
    first = next((at for at, entry in enumerate(parsed) if entry), None)
    if first is None:
        raise ConfigError(f"{file} has no row of two photos and a label, such as `a.jpg,b.jpg,1`")
    # Above the first pair there may be a title and a header, which name no photo.
    unread = [
        row
        for at, row in enumerate(rows)
        if not parsed[at] and (row not in rows[:first] if at > first else _names_photos(row))
    ]
    if unread:
        raise ConfigError(f"{file}: cannot read {' '.join(unread[0])!r} as a labelled pair")
    entries = [entry for entry in parsed if entry]
    if parse is _cplfw:  # a pair is two lines
        halves = list(zip(entries[::2], entries[1::2], strict=False))
        if len(entries) % 2 or any(a[2] != b[2] for a, b in halves):
            raise ConfigError(f"{file}: the two lines of each pair need the same label")
        entries = [(a[0], b[0], a[2]) for a, b in halves]
    roots = (file.parent / name for name in _IMAGE_FOLDERS)
    root = next((root for root in roots if os.path.isfile(root / entries[0][0])), file.parent)
    names = _names(entries)
    people = None if parse is _plain else [Path(name).stem.rpartition("_")[0] for name in names]
    return _pairs(path.resolve().name, root, entries, people, None)


def _rows(file: Path) -> list[list[str]]:
    """Cells that are not empty. A row that no separator splits is split at spaces."""
    rows = ([cell for cell in row if cell] for row in read_rows(file))
    return [row[0].split() if len(row) == 1 else row for row in rows]


def _names_photos(row: list[str]) -> bool:
    return len(row) > 1 and all(re.search(r"\.[a-zA-Z]\w*$", cell) for cell in row[:2])


def _lfw(row: list[str]) -> _Entry | None:
    """`name 1 2` is one person; `name 1 other 2` is two."""
    cells = [*row[:2], row[0], row[2]] if len(row) == 3 else row
    if len(cells) != 4 or not all(n.isdecimal() and len(n) < 9 for n in cells[1::2]):
        return None
    a, b = (f"{name}/{name}_{int(n):04}.jpg" for name, n in (cells[:2], cells[2:]))
    return a, b, len(row) == 3


def _cplfw(row: list[str]) -> _Entry | None:
    if len(row) == 2 and row[1].isdecimal() and Path(row[0]).suffix:
        return row[0], "", row[1] != "0"
    return None


def _plain(row: list[str]) -> _Entry | None:
    """Two photos and the label, with any notes after it; or the label, then the photos."""
    if len(row) == 3 and row[0].casefold() in _LABELS:
        row = [*row[1:], row[0]]
    if len(row) >= 3 and _names_photos(row) and row[2].casefold() in _LABELS:
        return row[0].replace("\\", "/"), row[1].replace("\\", "/"), _LABELS[row[2].casefold()]
    return None


def _cfp(split: Path) -> Pairs:
    """`Split/FP` pairs frontal with profile photos, and `Split/FF` frontal with frontal."""
    split = split.resolve()
    protocol = split.parent.parent
    entries, folds = [], []
    try:
        lists = [dict(_rows(protocol / f"Pair_list_{kind}.txt")) for kind in split.name]
        for fold, folder in enumerate(sorted(split.glob("[0-9]*"))):
            for kind in ("same", "diff"):
                for a, b in _rows(folder / f"{kind}.txt"):
                    entries.append((lists[0][a], lists[1][b], kind == "same"))
                    folds.append(fold)
    except (KeyError, ValueError) as error:
        raise ConfigError(f"{split} does not fit CFP's lists of photos: {error}") from error
    people = [Path(name).parent.parent.name for name in _names(entries)]
    return _pairs(f"{protocol.parent.name}/{split.name}", protocol, entries, people, folds)


def _names(entries: list[_Entry]) -> list[str]:
    return list(dict.fromkeys(name for entry in entries for name in entry[:2]))


def _pairs(
    name: str, root: Path, entries: list[_Entry], people: list[str] | None, folds: list[int] | None
) -> Pairs:
    numbers = {photo: number for number, photo in enumerate(_names(entries))}
    photos = [root / photo for photo in numbers]
    if missing := [photo for photo in photos if not os.path.isfile(photo)]:
        raise ConfigError(f"{len(missing)} photos are missing, such as {str(missing[0])!r}")
    same = np.array([entry[2] for entry in entries], bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise ConfigError(
            f"{name} needs at least two pairs of one person and two of different ones"
        )
    # Each kind of pair is cut into equal runs, which for LFW gives its own folds.
    runs = np.zeros(len(same), np.int64)
    for kind in (same, ~same):
        runs[kind] = np.arange(kind.sum()) * FOLDS // kind.sum()
    indexes = np.array([(numbers[a], numbers[b]) for a, b, _ in entries])
    return Pairs(name, photos, people, indexes, same, runs if folds is None else np.array(folds))
