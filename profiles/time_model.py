"""The header model: a file's time as the sum of its stages, each linear in cheap facts.

Coefficients are never negative, so the model stays sane far outside what it was fitted to.
"""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from facesieve.engine.media.pixels import reduction
from facesieve.engine.media.sampling import sampling_rate
from facesieve.engine.medium import DEFAULT_FPS, VIDEO_FORMATS
from facesieve.engine.settings import Settings
from facesieve.profiles.profile import Picture, Row

Observation = tuple[Picture, Row]

_CACHED_MEGAPIXELS = (
    0.15  # a larger input outgrows the processor's caches, so each pixel costs more
)
# Where a family was not measured, the first of these that was stands in for it.
_LIKE = {"heic": "avif", "jxl": "avif", "progressive": "jpeg", "raw": "jpeg", "pnm": "bmp"}
_LAST_RESORTS = ("png", "jpeg")


class TimeModel(msgspec.Struct):
    """Plain data. Each list holds the seconds for one unit of each term below."""

    read: list[float]
    decode: dict[str, list[float]]  # by `family`
    find: dict[str, list[float]]  # by `detector_key`

    def read_s(self, size: int) -> float:
        return _dot(self.read, _read_terms(size))

    def decode_s(self, picture: Picture, scale: float, fps: float = DEFAULT_FPS) -> float:
        own = family(picture)
        choices = (own, _LIKE.get(own), *_LAST_RESORTS, *self.decode)
        coefficients = next(self.decode[name] for name in choices if name in self.decode)
        return _dot(coefficients, _decode_terms(picture, scale, fps))

    def find_s(self, key: str, picture: Picture, scale: float, canvases: Sequence[int]) -> float:
        """For one frame. Unless it is of a video, its shape is taken to be new."""
        return _dot(self.find[key], _find_terms(picture, scale, canvases, picture.frames > 1))

    def row_s(self, key: str, picture: Picture, row: Row) -> float:
        find_s = _dot(self.find[key], _find_terms(picture, row.scale, row.canvases, row.same_input))
        return self.read_s(picture.size) + self.decode_s(picture, row.scale) + find_s


def fit_time_model(
    decoding: Iterable[Observation], finding: dict[str, list[Observation]]
) -> TimeModel:
    families = defaultdict(list)
    for picture, row in decoding:
        families[family(picture)].append((picture, row))
    every = [pair for pairs in families.values() for pair in pairs]
    return TimeModel(
        read=_fit([(_read_terms(p.size), r.read) for p, r in every]),
        decode={
            name: _fit([(_decode_terms(p, r.scale, DEFAULT_FPS), r.decode) for p, r in pairs])
            for name, pairs in families.items()
        },
        find={
            key: _fit(
                [(_find_terms(p, r.scale, r.canvases, r.same_input), r.find) for p, r in pairs]
            )
            for key, pairs in finding.items()
        },
    )


def family(picture: Picture) -> str:
    """Files of one family cost alike to decode."""
    if picture.format in VIDEO_FORMATS:
        return "video"
    return "progressive" if picture.progressive else picture.format


def detector_key(settings: Settings) -> str:
    """Settled settings with one key cost alike. A card's file counts as its name."""
    engines = "any shape" if settings.max_side is None else "fixed shapes"
    options = (f"{name}={value}" for name, value in sorted(settings.options.items()))
    name = re.sub(r"(?i)\.ya?ml$", "", os.path.basename(str(settings.detector))).lower()
    return ", ".join(map(str, (name, settings.backend, settings.precision, engines, *options)))


def frames_scanned(picture: Picture, fps: float = DEFAULT_FPS) -> float:
    if not picture.duration_s:
        return picture.frames
    rate = sampling_rate(fps, picture.frames, picture.duration_s, 4)
    most = picture.frames if picture.frames > 1 else math.inf
    return min(most, rate * picture.duration_s + 1)


def _read_terms(size: int) -> list[float]:
    return [1, size / 1e6]


def _decode_terms(picture: Picture, scale: float, fps: float) -> list[float]:
    """A file, its megabytes, the megapixels stored, and the megapixels handed on.

    A JPEG adds the samples handed on, smooth colour, and the samples of a picture that is halved.
    """
    stored = picture.frames * picture.width * picture.height / 1e6
    handed_on = frames_scanned(picture, fps) * _decoded_megapixels(picture, scale)
    if picture.format != "jpeg":
        return [1, picture.size / 1e6, stored, handed_on, 0, 0, 0]
    coded, halved = stored * picture.samples, math.isclose(4 * handed_on, stored)
    extra = [handed_on * picture.samples, handed_on * (scale == 1), coded * halved]
    return [1, picture.size / 1e6, coded, handed_on, *extra]


def _find_terms(
    picture: Picture, scale: float, canvases: Sequence[int], same_input: bool
) -> list[float]:
    """A picture, the network's megapixels, those past the caches, those to resize, a new shape.

    Then a search and its further megapixels, which stand for the looks that only content earns.
    """
    inputs = [pixels / 1e6 for pixels in canvases]
    uncached = sum(
        size * math.log(size / _CACHED_MEGAPIXELS) for size in inputs if size > _CACHED_MEGAPIXELS
    )
    searched = len(inputs) > 1
    resized = _decoded_megapixels(picture, scale) * (scale < 1)
    return [1, sum(inputs), uncached, resized, not same_input, searched, sum(inputs[1:])]


def _decoded_megapixels(picture: Picture, scale: float) -> float:
    if picture.format not in VIDEO_FORMATS:
        scale = 1 / reduction(lambda width, height: scale, picture.width, picture.height)
    return picture.width * picture.height * scale**2 / 1e6


def _fit(cases: list[tuple[list[float], float]]) -> list[float]:
    """The least absolute relative error, by reweighted non-negative least squares."""
    from scipy.optimize import nnls

    seconds = np.maximum([time for _, time in cases], 1e-6)
    shares = np.array([terms for terms, _ in cases], float) / seconds[:, None]
    # With few cases many fits are exact. This small penalty picks one that uses every term.
    ridge = 0.01 * np.diag(np.sqrt(np.mean(shares**2, axis=0)))
    weights = np.ones(len(cases))
    for _ in range(8):
        coefficients, _ = nnls(
            np.vstack([shares * weights[:, None], ridge]), np.append(weights, np.zeros(len(ridge)))
        )
        weights = np.sqrt(0.02 / np.maximum(np.abs(shares @ coefficients - 1), 0.02))
    return [float(value) for value in coefficients]


def _dot(coefficients: Sequence[float], terms: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(coefficients, terms, strict=True))
