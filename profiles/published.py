"""The paper's figures, which describe its authors' software and never ours."""

from pathlib import Path

import msgspec

from facesieve.export.text import read_yaml
from facesieve.profiles.target import Figures

IMAGE_WIDTH = 1024  # of every picture that the paper timed


class PublishedAccuracy(msgspec.Struct, frozen=True):
    credit: str
    map_percent: Figures
    f1: Figures


def published_accuracy() -> PublishedAccuracy:
    return read_yaml(Path(__file__).with_name("published.yaml"), PublishedAccuracy)


def impv(baseline: float, other: float, higher_is_better: bool = False) -> float:
    """The paper's Impv: by how many percent `other` is better than `baseline`."""
    change = 100 * (baseline - other) / baseline
    return -change if higher_is_better else change
