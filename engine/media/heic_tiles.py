"""A HEIC file's one photo, decoded by FFmpeg a tile at a time and shrunk as it goes.

That is several times faster than libheif, which builds and turns the whole picture first.
"""

import struct

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.heic_items import Item, read_items
from facesieve.engine.media.limits import MAX_VIDEO_PIXELS, check_size
from facesieve.engine.media.pixels import orientation_of, reduction, upright_frame

_NOT_PICTURES = (b"Exif", b"mime", b"uri ", b"tmap")
_MOST_REDUCTION = 8


def decode(data: bytes, scale_needed: ScaleNeeded) -> Frame | None:
    """None if the file is damaged, cropped, holds several photos or is otherwise unusual."""
    try:
        primary, items = read_items(data)
        if _has_other_photos(primary, items):
            return None
        return _decode(items[primary], items, scale_needed)
    except (ValueError, LookupError, struct.error, av.FFmpegError):
        return None


def _has_other_photos(primary: int, items: dict[int, Item]) -> bool:
    parts = {number for item in items.values() for number in item.references.get(b"dimg", ())}
    return any(
        number != primary
        and number not in parts
        and item.kind not in _NOT_PICTURES
        and not item.references.keys() & {b"thmb", b"auxl"}
        for number, item in items.items()
    )


def _decode(photo: Item, items: dict[int, Item], scale_needed: ScaleNeeded) -> Frame:
    width, height = _size(photo)
    check_size(width, height)
    tiles, columns = [photo], 1
    if photo.kind == b"grid":
        tiles = [items[number] for number in photo.references[b"dimg"]]
        columns = photo.content[3] + 1
    tile_width, tile_height = _size(tiles[0])
    if (
        any(tile.kind != b"hvc1" or tile.properties != tiles[0].properties for tile in tiles)
        or b"clap" in dict(photo.properties + tiles[0].properties)
        or not 0 <= columns * tile_width - width < tile_width
        or not 0 <= len(tiles) // columns * tile_height - height < tile_height
    ):
        raise ValueError("not a plain grid")

    orientation = _orientation(photo)
    factor = min(reduction(scale_needed, width, height, orientation), _MOST_REDUCTION)
    while len(tiles) > 1 and (tile_width % factor or tile_height % factor):
        factor //= 2
    across, down = -(-tile_width // factor), -(-tile_height // factor)
    canvas = np.empty((len(tiles) // columns * down, columns * across, 3), np.uint8)

    decoder = av.CodecContext.create("hevc", "r")
    decoder.extradata, decoder.thread_count = tiles[0].get(b"hvcC"), 1
    # Shrinking smooths the block edges anyway, and no later picture depends on them.
    deblocking = "all" if factor >= 4 else "default"
    decoder.options = {
        "skip_loop_filter": deblocking,
        "err_detect": "explode",
        "max_pixels": str(MAX_VIDEO_PIXELS),
    }
    reformatter, colours = VideoReformatter(), _colours(photo, tiles[0])
    for number, tile in enumerate(tiles):
        (picture,) = decoder.decode(av.Packet(bytes(tile.content))) + decoder.decode(None)
        decoder.flush_buffers()
        if (picture.width, picture.height) != (tile_width, tile_height) or picture.is_corrupt:
            raise ValueError("a tile is not as declared")
        if colours:
            picture.colorspace, picture.color_range = colours
        rgb = reformatter.reformat(picture, across, down, "rgb24", interpolation="AREA", threads=1)
        top, left = number // columns * down, number % columns * across
        canvas[top : top + down, left : left + across] = rgb.to_ndarray()
    pixels = canvas[: -(-height // factor), : -(-width // factor)]
    return upright_frame(pixels, width, height, orientation)


def _size(item: Item) -> tuple[int, int]:
    return struct.unpack_from(">II", item.get(b"ispe"), 4)


def _orientation(item: Item) -> int:
    turns, mirrored = 0, False
    for kind, body in item.properties:
        if kind == b"irot":
            turns += -(body[0] & 3) if mirrored else body[0] & 3
        elif kind == b"imir":  # 0 swaps top and bottom, which is a half turn and a mirror
            turns, mirrored = turns + (0 if body[0] & 1 else 2), not mirrored
    return orientation_of(turns, mirrored)


def _colours(photo: Item, tile: Item) -> tuple[int, int] | None:
    """The matrix and range, if the container overrides what the stream says."""
    for kind, body in photo.properties + tile.properties:
        if kind == b"colr" and body.startswith(b"nclx"):
            matrix, full_range = struct.unpack_from(">HB", body, 8)
            return matrix, 2 if full_range >> 7 else 1
    return None
