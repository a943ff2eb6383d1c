"""The camera's own JPEG, however small, from a RAW file that LibRaw opens and cannot develop."""

from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import jpeg, jpeg_markers
from facesieve.engine.media.camera_raw import geometry, open_raw


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    with open_raw(stream) as raw:
        data, (_, _, orientation) = raw.extract_thumb().data, geometry(raw)
    if isinstance(data, bytes):
        layout = jpeg_markers.read_layout(data)
        layout.orientation = orientation
        yield jpeg.decode(data, layout, scale_needed)[0]
