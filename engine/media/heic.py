"""HEIC. Ordinary phone photos take the fast route of `heic_tiles`; libheif decodes the rest."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import heic_tiles
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.overrides import overridden
from facesieve.engine.media.pixels import reduced_frame


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data = read_whole(stream)
    if frame := heic_tiles.decode(data, scale_needed):
        yield frame
        return
    pictures = _open(data)
    for index in range(len(pictures)):
        picture = pictures.pop(0)  # so that only one is held decoded
        check_size(*picture.size)
        # libheif applies the file's own rotation. Its EXIF tag only repeats that.
        # The array must be a copy: a view does not keep the decoded picture alive.
        yield reduced_frame(np.array(picture), scale_needed, index)


def probe(format: str, stream: BinaryIO) -> Header:
    pictures = _open(read_whole(stream))
    width, height = pictures[0].size
    return Header(width, height, frames=len(pictures))


def _open(data: bytes) -> list[Any]:
    """The file's pictures, the primary one first."""
    import pi_heif

    with overridden(pi_heif.options, DECODE_THREADS=1):
        pictures = list(pi_heif.open_heif(data))
    return sorted(pictures, key=lambda picture: not picture.info["primary"])
