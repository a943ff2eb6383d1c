"""The TIFF pages that Pillow cannot decode, and the pictures in a RAW file that LibRaw cannot."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media import jpeg, jpeg_markers
from facesieve.engine.media.limits import MAX_PIXELS, check_size, read_whole
from facesieve.engine.media.pixels import (
    from_inks,
    from_linear,
    reduction,
    shrink,
    to_8_bits,
    upright_frame,
)

_ORIENTATION, _WHOLE_JPEG = 274, 513
_MOST_RAW_PAGES = 32
_MOST_SAMPLES = 4 * MAX_PIXELS
# What tifffile and its codecs raise for a damaged page, or one that they do not know.
_DAMAGE = (EvidenceError, ValueError, RuntimeError, LookupError, ArithmeticError)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # or it writes to stderr


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data, damage = read_whole(stream), None
    with tifffile.TiffFile(io.BytesIO(data), is_ome=False, is_lsm=False, is_ndpi=False) as file:
        for index, page in enumerate(_largest_first(file, data) if format == "raw" else file.pages):
            try:
                owner = file.pages.first if format == "raw" else page
                frame, fault = _decode(page, data, _orientation(owner), scale_needed)
            except Refused:
                raise
            except _DAMAGE as error:
                damage = damage or f"page {index}: {error}"
                continue
            if format == "raw":
                yield frame
                return
            frame.index, damage = index, damage or (fault and f"page {index}: {fault}")
            yield frame
        if not damage and _has_lost_pages(file, data):
            damage = "its list of pages is broken"
    if damage:
        raise EvidenceError(f"cannot decode all of the TIFF file: {damage}")


def _has_lost_pages(file: Any, data: bytes) -> bool:
    at = file.pages.next_page_offset
    return at is None or data[at : at + file.tiff.offsetsize] != bytes(file.tiff.offsetsize)


def _largest_first(file: Any, data: bytes) -> list[Any]:
    def pixels(page: Any) -> int:
        whole = _whole_jpeg(page, data)
        return whole[1].width * whole[1].height if whole else page.imagewidth * page.imagelength

    pages = [*islice(file.pages, _MOST_RAW_PAGES)]
    pages += islice(file.pages.first.pages or (), _MOST_RAW_PAGES)
    shown = (page for page in pages if page.photometric not in (PHOTOMETRIC.CFA, PHOTOMETRIC.MASK))
    return sorted(shown, key=pixels, reverse=True)


def _orientation(page: Any) -> int:
    value = page.tags.valueof(_ORIENTATION, 1)
    return int(value) if value in range(1, 9) else 1


def _whole_jpeg(page: Any, data: bytes) -> tuple[bytes, jpeg_markers.JpegLayout] | None:
    """Old scanners, and cameras for their previews, point to a whole JPEG file."""
    if isinstance(start := page.tags.valueof(_WHOLE_JPEG), tuple):
        start = start[0]
    if isinstance(start, int) and data.startswith(b"\xff\xd8", start):
        with suppress(EvidenceError):
            return data[start:], jpeg_markers.read_layout(data[start:])
    return None


def _decode(
    page: Any, data: bytes, orientation: int, scale_needed: ScaleNeeded
) -> tuple[Frame, str | None]:
    if whole := _whole_jpeg(page, data):
        whole[1].orientation = orientation
        return jpeg.decode(*whole, scale_needed)
    width, height = page.imagewidth, page.imagelength
    check_size(width, height)
    if max(math.prod(page.shaped), math.prod(page.chunks)) > _MOST_SAMPLES:
        raise Refused(f"a TIFF page is past the limit of {_MOST_SAMPLES:,} samples")
    samples = page.asarray(squeeze=False, maxworkers=1, out=np.zeros(page.shaped, page.dtype))
    # Its axes are separate samples, depth, height, width, and samples that lie together.
    samples = np.moveaxis(samples[:, 0], 0, -1).reshape(height, width, -1)
    factor = reduction(scale_needed, width, height, orientation)
    pixels = shrink(np.ascontiguousarray(_colours(page, samples)), factor)
    fault = "only its first layer is decoded" if page.imagedepth > 1 else None
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if max(ends, default=0) > len(data):
        fault = "it is truncated"
    return upright_frame(pixels, width, height, orientation), fault


def _colours(page: Any, samples: Any) -> Pixels:
    kind, channels = page.photometric, samples.shape[2]
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray(to_8_bits(page.colormap.T).take(samples[..., 0], axis=0, mode="clip"))
    if kind == PHOTOMETRIC.LINEAR_RAW:
        return from_linear(samples[..., : 3 if channels > 2 else 1], max(samples.max(), 1))
    if page.bitspersample < 8:
        samples = samples.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if kind == PHOTOMETRIC.SEPARATED and channels > 3:
        return from_inks(~to_8_bits(samples[..., :4]))
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    is_rgb = channels > 2 and (kind == PHOTOMETRIC.RGB or is_jpeg)
    # In Lab and YCbCr the first sample is the brightness.
    pixels = to_8_bits(samples[..., : 3 if is_rgb else 1])
    return ~pixels if kind == PHOTOMETRIC.MINISWHITE else pixels
