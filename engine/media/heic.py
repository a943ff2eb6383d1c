"""HEIC. Plain photos and grids take the fast route of `heic_tiles`; libheif composes the rest.

libheif reports no damage in a picture, and fills the gaps with whatever its memory held before.
So it sees only files whose coded pictures FFmpeg has found whole.
"""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from facesieve.engine.errors import EvidenceError, Unsupported
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import heic_tiles
from facesieve.engine.media.boxes import boxes
from facesieve.engine.media.header import Header
from facesieve.engine.media.heic_items import Item, photos_of, read_items
from facesieve.engine.media.limits import check_size, read_whole
from facesieve.engine.media.overrides import overridden
from facesieve.engine.media.pixels import reduced_frame

_LIBHEIF_ERRORS = (ValueError, RuntimeError, SyntaxError, EOFError, OSError)
_DAMAGED = "damaged HEIC: part of a picture cannot be decoded"


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    """The photos, then any sequence that the file holds, as further tracks."""
    data = read_whole(stream)
    parts = {kind for kind, _, _ in boxes(data)}
    if b"moov" not in parts:
        yield from _photos(data, scale_needed)
        return
    from facesieve.engine.media import video

    damage = None
    try:
        yield from _photos(data, scale_needed) if b"meta" in parts else ()
    except EvidenceError as error:
        damage = error
    for frame in video.frames(format, stream, scale_needed, fps):
        frame.track += b"meta" in parts
        yield frame
    if damage:
        raise damage


def _photos(data: bytes, scale_needed: ScaleNeeded) -> Iterator[Frame]:
    primary, items = read_items(data)
    done, is_damaged = 0, False
    try:
        for photo in photos_of(primary, items):
            frame, has_damage = heic_tiles.decode(photo, items, scale_needed)
            frame.index, done, is_damaged = done, done + 1, is_damaged or has_damage
            yield frame
    except heic_tiles.Unusual:
        yield from _unusual(data, items, scale_needed, done)
    if is_damaged:
        raise EvidenceError(_DAMAGED)


def probe(format: str, stream: BinaryIO) -> Header:
    pictures = _open(read_whole(stream))
    width, height = pictures[0].size
    return Header(width, height, frames=len(pictures))


def _unusual(
    data: bytes, items: dict[int, Item], scale_needed: ScaleNeeded, done: int
) -> Iterator[Frame]:
    """The photos after the first `done`. If they cannot be composed, each coded picture alone."""
    coded = [item for item in items.values() if item.kind == b"hvc1"]
    cause = None
    if all(map(heic_tiles.is_whole, coded)):
        try:
            pictures = _open(data)[done:]
            while pictures:
                picture = pictures.pop(0)  # so that only one is held decoded
                check_size(*picture.size)
                # libheif applies the file's own rotation. Its EXIF tag only repeats that.
                # The array must be a copy: a view does not keep the decoded picture alive.
                yield reduced_frame(np.array(picture), scale_needed, done)
                done += 1
            return
        except _LIBHEIF_ERRORS as error:
            cause = error
    for item in coded:
        for frame in heic_tiles.as_coded(item, scale_needed):
            frame.index, done = done, done + 1
            yield frame
    if not coded:
        raise Unsupported(f"cannot decode heic: {cause}") from cause
    raise cause or EvidenceError(_DAMAGED)


def _open(data: bytes) -> list[Any]:
    """The file's pictures, the primary one first."""
    import pi_heif

    with overridden(pi_heif.options, DECODE_THREADS=1):
        pictures = list(pi_heif.open_heif(data))
    return sorted(pictures, key=lambda picture: not picture.info["primary"])
