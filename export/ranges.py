"""Measured activation ranges: all that a lab needs to build the same INT8 graph as any other."""

from pathlib import Path
from typing import Literal

import msgspec

from facesieve.export.card import Card, model_folders
from facesieve.export.errors import ConfigError
from facesieve.export.folders import write_atomically

SHIPPED = Path(__file__).parent / "calibrated"


class Range(msgspec.Struct, array_like=True):
    """One value a channel."""

    low: list[float]
    high: list[float]
    mean: list[float]


class Ranges(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    weights_sha256: str
    images: int
    networks: dict[str, dict[str, Range]]  # a network that is left out stays in floating point


def file_name(card: Card, weights_sha256: str) -> str:
    return f"{card.name}-{weights_sha256[:8]}.json"


def find_ranges(card: Card, weights_sha256: str) -> Path | None:
    paths = (folder / file_name(card, weights_sha256) for folder in (*model_folders(), SHIPPED))
    return next((path for path in paths if path.exists()), None)


def read_ranges(path: Path) -> Ranges:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Ranges)
    except msgspec.DecodeError as error:
        raise ConfigError(f"{path} does not hold INT8 ranges: {error}") from error


def write_ranges(card: Card, ranges: Ranges, folder: Path) -> Path:
    path = folder / file_name(card, ranges.weights_sha256)
    write_atomically(path, msgspec.json.encode(ranges) + b"\n")
    return path
