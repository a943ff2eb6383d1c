"""What a sample of the evidence showed."""

from dataclasses import dataclass, field

import numpy as np

from facesieve.engine.settings import Settings
from facesieve.profiles.profile import Picture
from facesieve.profiles.time_model import frames_scanned


@dataclass
class Sampled:
    """One file. Times are this machine's, and None where that stage was not tried."""

    size: int
    read_s: float
    picture: Picture | None = None
    decode_s: float | None = None
    find_s: float | None = None  # for each frame
    frames: float | None = None  # that a scan will search, where decoding showed it
    listing_s: float = 0.0  # of a container: one worker's, with any unpacking
    importing_s: float = 0.0  # for each worker that meets its kind, if it was the first of that
    guessed_bytes: float = 0.0  # of media or members that could not be looked at in time
    copies: float = 1.0  # how many files have this content, which is searched only once
    weight: float = 1.0  # how many files it stands for
    listed_share: float = 1.0  # of the containers around it
    stratum: object = None
    embed_s: float = 0.0  # for each frame, where `find_s` is known and the scan would embed
    parts: int = 1  # of a video, which workers decode side by side
    outline_s: float = 0.0  # the share of `decode_s` that comes before any of them


@dataclass
class Evidence:
    sample: list[Sampled]
    settings: Settings | None  # that the times were taken with
    fps: float
    first_use_s: list[float] = field(default_factory=list)  # to build or load each engine
    built: set[tuple[int, int]] = field(default_factory=set)  # the pictures' sizes that were run
    embedding_startup_s: float = 0.0  # loading an embedder, and embedding any references

    @property
    def files(self) -> int:
        """With the members of containers."""
        return round(sum(file.weight for file in self.sample))

    @property
    def size(self) -> int:
        return round(sum(file.weight * file.size for file in self.sample))

    @property
    def media_files(self) -> int:
        return round(sum(file.weight for file in self.sample if file.picture))

    def frames_of(self, file: Sampled) -> float:
        if file.picture is None:
            return 0.0
        return frames_scanned(file.picture, self.fps) if file.frames is None else file.frames

    def usual_long_side(self) -> float | None:
        """The median over pictures and videos."""
        pictures = [(f.picture, f.weight) for f in self.sample if f.picture]
        if not pictures:
            return None
        sides = [max(picture.width, picture.height) for picture, _ in pictures]
        weights = [weight for _, weight in pictures]
        return float(np.quantile(sides, 0.5, weights=weights, method="inverted_cdf"))
