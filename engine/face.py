"""A face that was found."""

import msgspec


class Face(msgspec.Struct, gc=False):
    """Positions are in pixels of the full-size picture, as a viewer shows it."""

    box: tuple[float, float, float, float]  # x1, y1, x2, y2, clipped to the picture
    score: float
    landmarks: list[tuple[float, float]]  # eyes, nose, mouth corners; empty for some detectors
    frame: int = 0  # the frame or page, from 0
    time_s: float | None = None
    rotation: int = 0  # turning the picture this many degrees anticlockwise sets the face upright
    match: float | None = None  # the best cosine with a reference photo, when there are any
    track: int = 0  # the video track, from 0
    embedding: list[float] | msgspec.UnsetType = msgspec.UNSET  # stored only on request
