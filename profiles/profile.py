"""A stored profile: what one machine measured, with no file's name, hash or exact size."""

import logging
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from facesieve.engine.settings import Settings
from facesieve.export.errors import ConfigError
from facesieve.export.folders import data_folder, write_atomically
from facesieve.export.text import read_text
from facesieve.profiles.machine import Machine
from facesieve.profiles.target import Target

log = logging.getLogger("facesieve")

FORMAT = 1
STAGES = ("read", "decode", "resize", "infer", "boxes")
MAX_BYTES = 256 << 20

Seconds = Annotated[float, msgspec.Meta(ge=0, lt=1e9)]
Count = Annotated[int, msgspec.Meta(ge=1)]


class Picture(msgspec.Struct, frozen=True):
    """What a file's size and headers tell."""

    format: str
    size: int
    width: Count
    height: Count
    progressive: bool = False
    frames: int = 1
    duration_s: float | None = None
    samples: float = 1.5


class Row(msgspec.Struct):
    """One image's seconds in each stage: the medians of its repeats."""

    image: int  # its place in `Profile.images`
    scale: float  # the share of its resolution that was asked of the decoder
    canvases: list[int]  # the network inputs, in pixels, that its size calls for
    read: Seconds  # with the three hashes
    decode: Seconds
    resize: Seconds = 0.0  # up to the first run of a network
    infer: Seconds = 0.0
    boxes: Seconds = 0.0  # decoding and suppression, and preparing any further pass
    same_input: bool = False  # as the image before, so the engine had no shape to change

    @property
    def find(self) -> float:
        return self.resize + self.infer + self.boxes

    @property
    def total(self) -> float:
        return self.read + self.decode + self.find


class Scores(msgspec.Struct):
    """Accuracy on every labelled image, whether or not it was timed."""

    map_percent: float  # eleven-point, as in the paper
    f1: float
    image_f1: list[float]  # in the order of `Profile.images`


class Run(msgspec.Struct, kw_only=True):
    """One detector at one size."""

    settings: Settings
    model_sha256: str
    rows: Annotated[list[Row], msgspec.Meta(min_length=1)]
    p50: Seconds
    p95: Seconds
    p99: Seconds
    engine_load_s: Seconds = 0.0  # for each input shape, in each worker
    images_per_s: float | None = None  # of the whole pipeline, with every worker
    scores: Scores | None = None

    @property
    def size_label(self) -> str:
        settings = self.settings
        return f"{settings.resize:g}%" if settings.resize else f"{settings.max_side} px"

    @property
    def mean_s(self) -> float:
        return sum(row.total for row in self.rows) / len(self.rows)


class Overheads(msgspec.Struct):
    """What a real scan costs beyond its files' stages."""

    workers: Count
    startup_s: Seconds
    per_file_s: Seconds  # of wall time, for a file that takes no work
    slowdown: Seconds  # a busy worker's time over that of one thread on an idle machine


class Profile(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    created: Annotated[datetime, msgspec.Meta(tz=True)] = msgspec.field(
        default_factory=lambda: datetime.now(UTC)
    )
    machine: Machine  # the one that really ran it
    versions: dict[str, str]
    data: Literal["calibration", "generated", "files"]
    images: list[Picture]
    runs: list[Run]
    decoding: list[Row] = []  # more formats and sizes, read and decoded only
    overheads: Overheads | None = None

    def __post_init__(self) -> None:
        rows = [*self.decoding, *(row for run in self.runs for row in run.rows)]
        if not all(0 <= row.image < len(self.images) for row in rows):
            raise ValueError("a row names an image that is not listed")
        if any(r.scores and len(r.scores.image_f1) > len(self.images) for r in self.runs):
            raise ValueError("there are more scores than images")

    def is_of(self, target: Target) -> bool:
        """Whether it was measured on the target's hardware."""
        on_gpu = self.machine.gpu is not None
        return on_gpu == (target.kind == "gpu") and target.is_device(self.machine.device)


class _Stamp(msgspec.Struct):
    format: int


def profile_folder() -> Path:
    return data_folder() / "profiles"


def save_profile(profile: Profile) -> Path:
    """File it under its machine's fingerprint, with a name of its own."""
    name = f"{profile.created:%Y%m%dT%H%M%S}-{profile.data}-{secrets.token_hex(4)}.json"
    path = profile_folder() / profile.machine.fingerprint / name
    write_atomically(path, msgspec.json.encode(profile))
    return path


def read_profile(path: str | Path) -> Profile:
    if Path(path).is_file() and Path(path).stat().st_size > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a profile")
    text = read_text(path)
    try:
        if (format := msgspec.json.decode(text, type=_Stamp).format) > FORMAT:
            raise ConfigError(f"{path} has format {format}, which needs a later facesieve")
        return msgspec.json.decode(text, type=Profile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ConfigError(f"{path} is not a profile: {error}") from error


def stored_profiles() -> list[Profile]:
    """Oldest first. A file is known by its content, so a copy may go anywhere in the folder."""
    return sorted(_readable(), key=lambda profile: profile.created)


def _readable() -> Iterator[Profile]:
    for path in profile_folder().rglob("*.json"):
        try:
            yield read_profile(path)
        except ConfigError as error:
            log.warning("%s; it is left as it is", error)
