"""Which frames of a video or an animation are scanned."""

import math
from typing import Literal

# Who numbered a video's frames: this release, or 0.2.1, which may have found damage.
Origin = Literal["current", "old", "old and damaged"]

CUT_FORMATS = ("matroska", "mov", "mp4", "mpegts")  # a track in any other is one part
_LEAST_SAMPLES = 24
_MOST_PARTS = 256  # each opens the file again, and reads its index
FEW_FRAMES = 16  # a clip of no more frames than this has them all scanned
_ROUNDING_S = 0.001  # containers round their times


def sampling_rate(fps: float, frames: int, duration_s: float | None, least: int) -> float:
    """Raise the rate for a short clip, so that it gives at least `least` samples."""
    if 0 < frames <= FEW_FRAMES:
        return math.inf
    return max(fps, least / duration_s) if duration_s else fps


def is_sampled(start_s: float, end_s: float, rate: float) -> bool:
    """Whether a frame is on screen when a clock that ticks `rate` times a second ticks.

    So whatever stays in view for one period is scanned, however uneven the frames are.
    """
    if rate == math.inf or end_s == math.inf:
        return True
    return math.ceil((start_s - _ROUNDING_S) * rate) != math.ceil((end_s - _ROUNDING_S) * rate)


def count_parts(samples: float) -> int:
    """Of a track that has key frames enough."""
    return max(1, min(int(samples // _LEAST_SAMPLES), _MOST_PARTS))
