"""What decoders hand to detectors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Size = tuple[int, int]  # width and height

# Given a picture's full width and height, the share of that resolution (0 to 1) that is needed.
ScaleNeeded = Callable[[int, int], float]


@dataclass(slots=True)
class Frame:
    """One picture, page or video frame, with its orientation applied."""

    pixels: Pixels  # RGB, height x width x 3; may be smaller than the full size
    width: int  # the full size
    height: int
    index: int = 0
    time_s: float | None = None
    track: int = 0
    again: Callable[[ScaleNeeded], "Frame"] | None = None  # decodes it at another scale
