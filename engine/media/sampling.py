"""Which frames of a video or an animation are scanned."""

import math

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
