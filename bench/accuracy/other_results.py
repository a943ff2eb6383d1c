"""Detections that any tool wrote as JSON Lines, paired with a data set's images."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np

from facesieve.bench.accuracy.datasets import Boxes, Sample
from facesieve.export.errors import ConfigError
from facesieve.export.text import read_text

log = logging.getLogger("facesieve")


class _Face(msgspec.Struct, gc=False):
    box: tuple[float, float, float, float]
    score: float = 1.0


class _Line(msgspec.Struct):
    path: str
    faces: list[_Face]


def read_results(path: Path, samples: Sequence[Sample]) -> list[Boxes]:
    """Each sample's detections. An image with no line counts as one in which nothing was found."""
    index = _Index(samples)
    found: dict[int, Boxes] = {}
    decoder = msgspec.json.Decoder(_Line, strict=False)
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if not text.strip():
            continue
        where = f"{path}, line {number}"
        try:
            line = decoder.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ConfigError(f"{where}: {error}") from error
        positions = index.find(line.path)
        if len(positions) > 1:
            raise ConfigError(f"{where}: {line.path!r} could be any of {len(positions)} images")
        if positions and positions[0] in found:
            raise ConfigError(f"{where}: a second line for {samples[positions[0]].name}")
        rows = np.array([(*face.box, face.score) for face in line.faces], np.float32).reshape(-1, 5)
        if not np.isfinite(rows).all() or (rows[:, 2:4] < rows[:, :2]).any():
            raise ConfigError(f"{where}: a box must be x1, y1, x2, y2, not a width and a height")
        if positions:
            found[positions[0]] = rows
    if not found:
        raise ConfigError(f"no path in {path} ends in an image's name, such as {samples[0].name}")
    if missing := len(samples) - len(found):
        log.warning(
            "%d of %d images have no line in %s: their faces count as missed",
            missing,
            len(samples),
            path,
        )
    return [found.get(position, np.empty((0, 5), np.float32)) for position in range(len(samples))]


class _Index:
    """Finds the samples whose name ends a path, or is ended by it."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._by_stem: dict[str, list[tuple[int, tuple[str, ...]]]] = defaultdict(list)
        for position, sample in enumerate(samples):
            parts = _parts(sample.name)
            self._by_stem[parts[-1]].append((position, parts))

    def find(self, path: str) -> list[int]:
        parts = _parts(path)
        return [
            position
            for position, name in self._by_stem.get(parts[-1], [])
            if name[-len(parts) :] == parts[-len(name) :]
        ]


def _parts(path: str) -> tuple[str, ...]:
    """FDDB names its images without their extension."""
    return PurePosixPath(path.replace("\\", "/").casefold().removesuffix(".jpg")).parts or ("",)
