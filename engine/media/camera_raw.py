"""Camera RAW, through LibRaw (the `raw` extra)."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

from facesieve.engine.errors import EvidenceError, MissingExtra
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import jpeg, jpeg_markers
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import reduction, shown_size, shrink, upright_frame

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # by LibRaw's `flip`
_SAME_SHAPE = 0.02
_UNREADABLE = "the RAW file is damaged, or LibRaw does not know its camera"


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    with open_raw(stream) as raw:
        import rawpy

        width, height, orientation = geometry(raw)
        check_size(width, height)
        frame = _preview(raw, scale_needed)
        if frame is None:
            factor = reduction(scale_needed, width, height, orientation)
            try:
                pixels = raw.postprocess(half_size=factor > 1, use_camera_wb=True, user_flip=0)
            except rawpy.LibRawError as error:
                raise EvidenceError(_UNREADABLE) from error
            pixels = shrink(pixels, factor // 2)
            frame = upright_frame(pixels, width, height, orientation)
    yield frame


def probe(format: str, stream: BinaryIO) -> Header:
    with open_raw(stream) as raw:
        return Header(*shown_size(*geometry(raw)))


def open_raw(stream: BinaryIO) -> Any:
    try:
        import rawpy
    except ModuleNotFoundError as error:
        if error.name != "rawpy":
            raise
        raise MissingExtra('camera RAW needs an extra: pip install "facesieve[raw]"') from error
    try:
        return rawpy.imread(io.BytesIO(read_whole(stream)))
    except rawpy.LibRawError as error:
        raise EvidenceError(_UNREADABLE) from error


def geometry(raw: Any) -> tuple[int, int, int]:
    return raw.sizes.width, raw.sizes.height, _ORIENTATIONS[raw.sizes.flip & 7]


def _preview(raw: Any, scale_needed: ScaleNeeded) -> Frame | None:
    """The camera's own JPEG, if it shows the whole picture at the size needed."""
    import rawpy

    width, height, orientation = geometry(raw)
    shown = shown_size(width, height, orientation)
    try:
        preview = raw.extract_thumb()
        if not isinstance(preview.data, bytes):
            return None
        layout = jpeg_markers.read_layout(preview.data)
        scale = scale_needed(*shown) * width / layout.width
        if scale > 1 or abs(layout.height * width / (layout.width * height) - 1) > _SAME_SHAPE:
            return None
        layout.orientation = orientation
        frame, damage = jpeg.decode(preview.data, layout, lambda *_: scale)
    except (rawpy.LibRawError, EvidenceError):
        return None
    return None if damage else Frame(frame.pixels, *shown)
