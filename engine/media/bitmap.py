"""What Pillow decodes: GIF, WebP, BMP, TIFF, AVIF, the rarer kinds of PNG, and older formats."""

import itertools
import math
import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from facesieve.engine.errors import EvidenceError, Unsupported
from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media import exif
from facesieve.engine.media.header import Header
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.overrides import overridden
from facesieve.engine.media.pixels import reduction, shown_size, shrink, to_8_bits, upright_frame
from facesieve.engine.media.sampling import FEW_FRAMES, is_sampled, sampling_rate

# Pillow's name for each format. Others: the name, capitalised.
_NAMES = {"jpeg2000": "Jpeg2K", "mcidas": "McIdas", "pnm": "Ppm", "webp": "WebP", "xv": "XVThumb"}
_PAGED = ("dcx", "tiff")
_ANIMATED = ("avif", "gif", "png", "webp")
_BY_ROWS = ("BMP", "DIB", "GIF", "PCX", "PNG", "PPM", "SUN", "TGA", "TIFF")  # as Pillow names them
_DEFAULT_DELAY_S = 0.1  # what browsers give a frame that asks for 10 ms or less
_ORIENTATION_TAG = 274
_BAND_PIXELS = 1 << 24
# What Pillow raises for a damaged file.
DAMAGE = (OSError, SyntaxError, ValueError, EOFError, LookupError, struct.error)
# How it says that it lacks a feature.
_LACKS = re.compile("unknown (pixel|PCX) mode|unable to determine|Un(supported|implemented)")
# Big-endian BigTIFF, Photoshop's large format, and its deep samples.
_BEYOND_PILLOW = re.compile(rb"MM\0\+|8BPS\0(?:\x02|\x01.{17}[\x10\x20])", re.DOTALL)
# It has no codec for the other compressions of TIFF, or one that reads only some files.
_TIFF_CODECS = re.compile("raw|packbits|jpeg|group[34]|lzma|zstd|tiff_(lzw|ccitt|(adobe_)?deflate)")
# Adobe's JPEG 2000 has one more part in each tile than it states.
_EXTRA_TILE_PART = re.compile(rb"\xff\x90\0\x0a.{6}([^\0])\1", re.DOTALL)


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    image = _open(format, stream)
    if format in _PAGED:
        yield from _pages(image, scale_needed)
    elif format == "jpeg2000":
        try:
            yield from _still(image, scale_needed)
        except OSError as error:
            if _EXTRA_TILE_PART.search(read_whole(stream)):
                raise Unsupported(f"cannot decode {format}: {error}") from error
            raise
    elif format in _ANIMATED and (count := _frame_count(image)) != 1:
        yield from _animation(image, count, scale_needed, fps)
    else:
        yield from _still(image, scale_needed)


def probe(format: str, stream: BinaryIO) -> Header:
    image = _open(format, stream)
    size = shown_size(*image.size, _orientation(image))
    count = max(_frame_count(image), 1) if format in (*_ANIMATED, *_PAGED) else 1
    is_timed = count > 1 and format not in _PAGED
    return Header(*size, frames=count, duration_s=count * _delay_s(image) if is_timed else None)


@contextmanager
def _our_settings() -> Iterator[None]:
    """Our limits in place of Pillow's, which also reach the pictures inside an icon. No noise."""
    with overridden(Image, _decompression_bomb_check=_check_limits), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _check_limits(size: tuple[int, int], **options: object) -> None:
    check_size(*(max(side, 1) for side in size))


def _open(format: str, stream: BinaryIO) -> ImageFile:
    """Only the sniffed format's plugin sees the bytes, and its own complaint is kept."""
    name = _NAMES.get(format, format.capitalize())
    plugin = import_module(f"PIL.{'Bmp' if format == 'dib' else name}ImagePlugin")
    threads = {"DEFAULT_MAX_THREADS": 1} if format == "avif" else {}
    stream.seek(0)
    if _BEYOND_PILLOW.match(stream.read(24)):
        raise Unsupported(f"cannot decode {format}: it is of a rare kind")
    stream.seek(0)
    with _our_settings(), overridden(plugin, **threads), _noting_what_it_lacks(format):
        image: ImageFile = getattr(plugin, f"{name}ImageFile")(stream)
    return image


@contextmanager
def _noting_what_it_lacks(format: str) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, NotImplementedError) as error:
        is_unlisted = isinstance(error, KeyError) or isinstance(error.__cause__, KeyError)
        lacks = _LACKS.search(str(error)) or (is_unlisted and format == "tiff")
        if lacks and format not in _ANIMATED:  # other decoders give only the first frame
            raise Unsupported(f"cannot decode {format}: {error}") from error
        raise


def _frame_count(image: ImageFile) -> int:
    """0 if damage hides the count."""
    with _our_settings():
        try:
            return getattr(image, "n_frames", 1)
        except DAMAGE:
            image.seek(0)
            return 0


def _seek(image: ImageFile, index: int) -> bool:
    with _our_settings():
        try:
            image.seek(index)
        except EOFError:
            return False
    return True


def _load(image: ImageFile, keep_rows: bool = False) -> None:
    check_size(*image.size)
    with _our_settings():
        if keep_rows:  # on a truncated file, Pillow drops any memory that `load` itself made
            image.im = Image.new(image.mode, image.size).im
        image.load()


def _still(image: ImageFile, scale_needed: ScaleNeeded, index: int = 0) -> Iterator[Frame]:
    is_by_rows = image.format in _BY_ROWS
    try:
        _load(image, is_by_rows and not _is_transposed_tiff(image))
    except (OSError, SyntaxError, ValueError):
        image.tile = []  # nothing more to read: the rows that were decoded stay
        if is_by_rows and _has_rows(image):
            yield _frame(image, scale_needed, index)
        raise
    yield _frame(image, scale_needed, index)


def _is_transposed_tiff(image: ImageFile) -> bool:
    """Pillow gets one wrong if its memory was made before `load`."""
    return getattr(image, "tag_v2", {}).get(_ORIENTATION_TAG) in (5, 6, 7, 8)


def _has_rows(image: ImageFile) -> bool:
    return image._im is not None and image.im.getbbox(False) is not None


def _pages(image: ImageFile, scale_needed: ScaleNeeded) -> Iterator[Frame]:
    """A page that cannot be decoded does not hide those after it."""
    damage = None
    lacking: Unsupported | None = None
    try:
        for index in itertools.count():
            with _noting_what_it_lacks("tiff"):
                if not _seek(image, index):
                    break
            try:
                yield from _still(image, scale_needed, index)
            except (OSError, SyntaxError, ValueError) as error:
                if _TIFF_CODECS.fullmatch(image.info.get("compression", "raw")):
                    damage = damage or (index, error)
                else:
                    lacking = Unsupported(f"cannot decode page {index} of the TIFF file: {error}")
    except Unsupported as error:
        lacking = error
    if damage:
        page, cause = damage
        raise EvidenceError(
            f"cannot decode page {page} of the {image.format} file: {cause}"
        ) from cause
    if lacking:
        raise lacking


def _animation(
    image: ImageFile, count: int, scale_needed: ScaleNeeded, fps: float
) -> Iterator[Frame]:
    start_s, rate = 0.0, fps
    for index in itertools.count():
        if not _seek(image, index):
            if index < count:
                raise EvidenceError(f"the animation ends after {index} of its {count} frames")
            return
        _load(image)  # each frame is drawn over the last
        delay_s = _delay_s(image)
        if index == 0:
            rate = sampling_rate(fps, count, count * delay_s, FEW_FRAMES) if count else math.inf
        if index == count - 1 or is_sampled(start_s, start_s + delay_s, rate):
            yield _frame(image, scale_needed, index, round(start_s, 3))
        start_s += delay_s


def _delay_s(image: ImageFile) -> float:
    delay_ms = image.info.get("duration") or 0
    return delay_ms / 1000 if delay_ms > 10 else _DEFAULT_DELAY_S


def _orientation(image: ImageFile) -> int:
    """Pillow turns a TIFF itself, and restates an AVIF's own rotation as EXIF."""
    if image.format == "TIFF":
        return 1
    if profile := image.info.get("Raw profile type exif"):  # ImageMagick's way, in a PNG
        return exif.orientation(bytes.fromhex("".join(profile.split("\n")[3:])))
    stored = image.info.get("exif")
    return exif.orientation(stored) if isinstance(stored, bytes) else 1


def _frame(
    image: ImageFile, scale_needed: ScaleNeeded, index: int, time_s: float | None = None
) -> Frame:
    width, height = image.size
    orientation = _orientation(image)
    factor = reduction(scale_needed, width, height, orientation)
    with _our_settings():
        if image.mode.startswith(("I", "F")):  # one scale for the whole picture
            samples = shrink(to_8_bits(np.asarray(image)), factor)
        elif width * height <= _BAND_PIXELS:
            samples = shrink(_samples(image), factor)
        else:  # in bands, so that a huge picture is held only once
            rows = max(_BAND_PIXELS // width // factor, 1) * factor
            boxes = ((0, top, width, min(top + rows, height)) for top in range(0, height, rows))
            samples = np.concatenate([shrink(_samples(image.crop(box)), factor) for box in boxes])
    return upright_frame(samples, width, height, orientation, index, time_s)


def _samples(image: Image.Image) -> Pixels:
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    return np.asarray(image)
