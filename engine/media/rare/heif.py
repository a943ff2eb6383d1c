"""A HEIF or AVIF file, item by item: for other codecs, or a table that other readers reject."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media.heic_items import Item, orientation_of_item, photos_of, read_items
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.pixels import reduction, shrink, to_rgb, upright_frame
from facesieve.engine.media.rare import ffmpeg

# FFmpeg's decoder for each kind of item, and the property that sets it up.
_CODECS = {
    b"av01": ("libdav1d", b""),
    b"avc1": ("h264", b"avcC"),
    b"j2k1": ("jpeg2000", b""),
    b"jpeg": ("mjpeg", b""),
    b"vvc1": ("vvc", b"vvcC"),
}


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    primary, items = read_items(read_whole(stream))
    photos, index, is_damaged = photos_of(primary, items), 0, False
    if any(photo.kind not in (b"grid", *_CODECS) for photo in photos):  # derived some other way
        photos = [item for item in items.values() if item.kind in _CODECS]
    for photo in photos:
        try:
            pixels, has_damage = _grid(photo, items) if photo.kind == b"grid" else _coded(photo)
        except Refused:
            raise
        except (EvidenceError, LookupError):
            is_damaged = True
            continue
        (height, width), turn = pixels.shape[:2], orientation_of_item(photo)
        reduced = shrink(pixels, reduction(scale_needed, width, height, turn))
        yield upright_frame(reduced, width, height, turn, index)
        index, is_damaged = index + 1, is_damaged or has_damage
    if is_damaged:
        raise EvidenceError(f"part of the {format} file cannot be decoded")


def _coded(item: Item) -> tuple[Pixels, bool]:
    codec, setup = _CODECS[item.kind]
    properties = dict(item.properties)
    content = properties.get(b"jpgC", b"") + item.content
    pixels, is_damaged = ffmpeg.decode(codec, content, properties.get(setup, b""))
    return to_rgb(pixels), is_damaged


def _grid(photo: Item, items: dict[int, Item]) -> tuple[Pixels, bool]:
    columns = photo.content[3] + 1
    width, height = struct.unpack_from(">II" if photo.content[1] & 1 else ">HH", photo.content, 4)
    check_size(width, height)
    canvas, is_damaged = np.zeros((height, width, 3), np.uint8), False
    for number, tile in enumerate(photo.references[b"dimg"]):
        pixels, has_damage = _coded(items[tile])
        high, wide = pixels.shape[:2]
        place = canvas[number // columns * high :, number % columns * wide :][:high, :wide]
        place[:] = pixels[: place.shape[0], : place.shape[1]]
        is_damaged = is_damaged or has_damage
    return canvas, is_damaged
