"""JPEG and MPO, decoded at a half, a quarter or an eighth where that is enough."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import simplejpeg

from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media import jpeg_markers as markers
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import (
    from_inks,
    reduction,
    shown_size,
    shrink,
    to_8_bits,
    upright_frame,
)

_MOST_REDUCTION = 8
_LEAST_FOR_KERNELS = 1_500_000  # pixels
_SCAN_HEADER = 16  # bytes, at most
# Complaints about a header that cameras really write, and that cost no pixel.
_HARMLESS = ("Invalid SOS parameters", "unknown JFIF revision", "Unknown Adobe color", "bad ICC")


def frames(
    format: str,
    stream: BinaryIO,
    scale_needed: ScaleNeeded,
    fps: float,
) -> Iterator[Frame]:
    data = read_whole(stream)
    layout = markers.read_layout(data)
    frame, damage = decode(data, layout, scale_needed)
    yield frame
    for index, view in markers.further_pictures(data, layout):
        frame, view_damage = decode(view, markers.read_layout(view), scale_needed)
        frame.index, damage = index, damage or view_damage
        yield frame
    if damage:
        raise EvidenceError(f"damaged JPEG: {damage}")


def probe(format: str, stream: BinaryIO) -> Header:
    try:
        layout = markers.read_layout(stream.read(1 << 17))
    except EvidenceError:  # more metadata than usual
        layout = markers.read_layout(read_whole(stream))
    size = shown_size(layout.width, layout.height, layout.orientation)
    return Header(*size, layout.progressive, samples=layout.samples)


def decode(
    data: bytes, layout: markers.JpegLayout, scale_needed: ScaleNeeded
) -> tuple[Frame, str | None]:
    """One picture, and what is wrong with it if only part survives."""
    width, height = layout.width, layout.height
    check_size(width, height)
    wanted = reduction(scale_needed, width, height, layout.orientation)
    factor, damage = min(wanted, _MOST_REDUCTION), None
    if layout.bits != 8 or layout.lossless:
        pixels, factor = _decode_deep(data), 1
        damage = None if markers.END in data[layout.first_scan :] else "it is truncated"
    elif (reduced := _decode_reduced(data, layout, factor)) is not None:
        pixels = reduced
    else:
        # Smooth colour is lost on a picture that is about to shrink.
        will_shrink = scale_needed(*shown_size(width, height, layout.orientation)) < 1
        try:
            pixels = _decode(data, layout, factor, fastupsample=will_shrink)
        except ValueError as error:
            pixels, damage = _salvage(data, layout, factor, str(error))
    frame = upright_frame(shrink(pixels, wanted // factor), width, height, layout.orientation)
    return frame, damage


def _decode(data: bytes, layout: markers.JpegLayout, factor: int, **options: object) -> Pixels:
    pixels: Pixels = simplejpeg.decode_jpeg(
        data,
        min_width=-(-layout.width // factor),
        min_height=-(-layout.height // factor),
        **options,
    )
    return pixels


def _decode_reduced(data: bytes, layout: markers.JpegLayout, factor: int) -> Pixels | None:
    if factor < 2 or layout.progressive or layout.width * layout.height < _LEAST_FOR_KERNELS:
        return None
    from facesieve.engine.media import jpeg_reduced  # Numba is slow to import

    return jpeg_reduced.decode(data, layout, factor)


def _decode_deep(data: bytes) -> Pixels:
    import imagecodecs

    return to_8_bits(imagecodecs.jpeg8_decode(data))


def _salvage(
    data: bytes, layout: markers.JpegLayout, factor: int, complaint: str
) -> tuple[Pixels, str | None]:
    """Decode past the damage, or else up to it."""
    header = markers.clean_header(data, layout)
    sound_end = markers.sound_length(data, layout)
    is_whole = data.startswith(markers.END, sound_end)
    if "subsampling" in complaint:
        rare = _decode_rare_sampling(header + data[layout.first_scan :] + markers.END, factor)
        return rare, None if is_whole else "it is truncated"
    harmless = is_excused = any(text in complaint for text in _HARMLESS)
    if not is_whole:
        start = header if harmless else data[: layout.first_scan]
        is_whole = harmless = _lacks_only_its_end(start, data, layout, sound_end)
    size = -(-layout.width // factor) * -(-layout.height // factor) * 4
    # To give RGB for four inks, simplejpeg decodes into memory of its own, which is not blank.
    space = "CMYK" if len(layout.sampling) == 4 else "RGB"
    for end in (len(data), sound_end) if len(data) > layout.first_scan + _SCAN_HEADER else ():
        # A fatal error after a warning is not reported, so start from a blank that can be seen.
        blank = np.zeros(size, np.uint8)
        with suppress(ValueError):
            mended = header + data[layout.first_scan : end] + markers.END
            pixels = _decode(mended, layout, factor, strict=False, buffer=blank, colorspace=space)
            if space == "CMYK":
                pixels = from_inks(pixels)
            if is_whole and harmless:
                return pixels, None
            if pixels.min() < pixels.max():
                return pixels, "it is truncated" if is_excused else complaint
    raise EvidenceError(f"damaged JPEG: {complaint}")


def _lacks_only_its_end(header: bytes, data: bytes, layout: markers.JpegLayout, end: int) -> bool:
    """Whether the scans hold every block, and no more. Samsung's own trailer may follow them."""
    scans = markers.mended_scans(data, layout, end)
    if scans is None or layout.arithmetic:  # which decodes without complaint however it is cut
        return False
    try:
        _decode(header + scans + markers.END, layout, _MOST_REDUCTION)
    except ValueError as error:
        return data.endswith(b"SEFT") and "extraneous bytes before marker 0xd9" in str(error)
    return True


def _decode_rare_sampling(data: bytes, factor: int) -> Pixels:
    """Pillow reads the sampling patterns for which TurboJPEG has no name."""
    from PIL.JpegImagePlugin import JpegImageFile

    image = JpegImageFile(io.BytesIO(data))
    image.draft("RGB", (image.width // factor, image.height // factor))
    return np.asarray(image.convert("RGB"))
