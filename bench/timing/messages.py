"""What a timing process is asked, and what it answers.

Two builds speak this in `facesieve regress --against`, so only add fields, with defaults.
"""

from typing import TypeVar

import msgspec

from facesieve.engine.recipe import Model
from facesieve.engine.settings import Settings
from facesieve.engine.task import Page, Task
from facesieve.profiles.profile import Picture


class Use(msgspec.Struct, tag=True):
    """Start afresh with these settings. The answer is `Using`."""

    settings: Settings
    fps: float = 1.0
    embedder: Model | None = None  # which is then timed on the faces that are found
    carve: bool = True


class Look(msgspec.Struct, tag=True):
    """Time one file's stages, or list more of a container. The answer is `Seen`."""

    file: Task | str
    decode: bool = True
    find: bool = True
    resized: Settings | None = None  # settled, and to go on with; only size and passes may change


class Scan(msgspec.Struct, tag=True):
    """Time the whole pipeline on `count` distinct copies of these files. The answer is `Timed`."""

    paths: list[str]
    count: int
    workers: int


class Yardstick(msgspec.Struct, tag=True):
    """Time fixed work that is none of ours. The answer is `Timed`."""


class Using(msgspec.Struct, tag=True):
    settings: Settings
    model_sha256: str
    device: str
    versions: dict[str, str]


class Seen(msgspec.Struct, tag=True):
    size: int = 0
    digest: str | None = None  # equal for files of equal size and content
    picture: Picture | None = None
    page: Page | None = None  # of a container
    listed_share: float = 1.0  # of the container, up to the end of that page
    unseen: bool = False  # too large to reach quickly
    read: float = 0.0
    decode: float | None = None  # of the whole file
    frames: float | None = None
    resize: float = 0.0  # these three are for each frame
    infer: float = 0.0
    boxes: float = 0.0
    faces: list[tuple[float, float, float, float, float]] | None = None  # in the first frame
    importing: float = 0.0  # what the first file of its kind cost beyond the stages
    new_shapes: int = 0
    warming: float = 0.0  # what their first use cost, which is in no stage
    embed: float = 0.0  # for each frame, with any finer decoding
    loading_embedder: float = 0.0
    parts: int = 1  # of a video, which workers decode side by side
    outline: float = 0.0  # the share of `decode` that comes before any of them

    @property
    def find(self) -> float:
        return self.resize + self.infer + self.boxes


class Timed(msgspec.Struct, tag=True):
    seconds: float
    cpu_s: float = 0.0


class Failed(msgspec.Struct, tag=True):
    reason: str
    is_wrong_use: bool = False


Request = Use | Look | Scan | Yardstick
Answer = Using | Seen | Timed | Failed
A = TypeVar("A", Using, Seen, Timed)
