"""From a picture that FFmpeg decoded to RGB."""

from typing import cast

import av
from av.video.reformatter import VideoReformatter

from facesieve.engine.frame import Pixels

# FFmpeg converts only these colour matrices: RGB, BT.709, unstated, FCC, BT.601 twice, 240M, 2020.
_CONVERTED = (0, 1, 2, 4, 5, 6, 7, 9)
_UNSTATED = 2


def converted(
    reformatter: VideoReformatter,
    picture: av.VideoFrame,
    width: int,
    height: int,
    format: str = "rgb24",
    interpolation: str | None = None,
) -> Pixels:
    """Any other matrix is taken for the usual one, which keeps the brightness and shifts hues."""
    if picture.colorspace not in _CONVERTED:
        picture.colorspace = _UNSTATED
    rgb = reformatter.reformat(
        picture, width, height, format, interpolation=interpolation, threads=1
    )
    return cast(Pixels, rgb.to_ndarray())
