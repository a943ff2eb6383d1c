"""What a media file says about itself."""

from typing import NamedTuple


class Header(NamedTuple):
    width: int  # as a viewer shows it
    height: int
    progressive: bool = False  # a progressive JPEG, which is slower to decode
    frames: int = 1  # pages, or all the frames of a video or animation
    duration_s: float | None = None  # None for stills, and for video that does not state it
    samples: float = 1.5  # that a JPEG codes for each pixel: 1 if grey, 3 with full colour
