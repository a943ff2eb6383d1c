"""A HEIC file's photo, decoded by FFmpeg a tile at a time and shrunk as it goes.

That is several times faster than libheif, which builds and turns the whole picture first.
"""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.ffmpeg_colours import converted
from facesieve.engine.media.ffmpeg_damage import erase, has_gap, own_packet
from facesieve.engine.media.heic_items import Item, orientation_of_item
from facesieve.engine.media.limits import MAX_VIDEO_PIXELS, check_size
from facesieve.engine.media.pixels import reduction, upright_frame

_MOST_REDUCTION = 8
_PADDING = bytes(64)  # how far FFmpeg may read past the end

Window = tuple[int, int, int, int]  # left, top, width and height


class Unusual(Exception):
    """The photo is not one HEVC picture or a plain grid of them, as its headers describe."""


class Tiles:
    """Decodes HEVC items with one set-up. Damage is stepped over, and noted in `is_damaged`."""

    def __init__(self, first: Item, deblock: bool = True) -> None:
        self._setup = dict(first.properties).get(b"hvcC", b"") + _PADDING
        self._options = {
            "skip_loop_filter": "default" if deblock else "all",
            "max_pixels": str(MAX_VIDEO_PIXELS),
        }
        self._strict = self._decoder(err_detect="explode")
        self.is_damaged = False

    def pictures(self, tiles: list[Item]) -> Iterator[tuple[int, av.VideoFrame]]:
        """Each tile that gives pixels, with its place. It is erased when the next is taken."""
        for number, tile in enumerate(tiles):
            picture = self._decode(self._strict, tile)
            if picture is None or picture.is_corrupt or has_gap(picture):
                self.is_damaged, self._strict = True, self._decoder(err_detect="explode")
                picture = picture or self._decode(self._decoder(), tile)
            if picture is not None:
                yield number, picture
                if number + 1 < len(tiles):
                    erase(picture)

    def _decoder(self, **options: str) -> av.VideoCodecContext:
        decoder = av.CodecContext.create("hevc", "r")
        decoder.extradata, decoder.thread_count = self._setup, 1
        decoder.options = {**self._options, **options}
        return decoder

    @staticmethod
    def _decode(decoder: av.VideoCodecContext, tile: Item) -> av.VideoFrame | None:
        if not tile.content:
            return None
        packet = own_packet(bytes(tile.content))
        try:
            pictures = decoder.decode(packet) + decoder.decode(None)
        except MemoryError:
            raise
        except av.FFmpegError:
            return None
        decoder.flush_buffers()
        return pictures[0] if pictures else None


def decode(photo: Item, items: dict[int, Item], scale_needed: ScaleNeeded) -> tuple[Frame, bool]:
    """The photo, and whether it is damaged. Raises Unusual."""
    try:
        tiles, columns = _grid(photo, items)
        left, top, width, height = _window(photo)
        tile_width, tile_height = _size(tiles[0])
        orientation, colours = orientation_of_item(photo), _colours(photo, tiles[0])
    except (LookupError, ZeroDivisionError, struct.error):
        raise Unusual from None
    check_size(*_size(photo))
    factor = min(reduction(scale_needed, width, height, orientation), _MOST_REDUCTION)
    factor = math.gcd(factor, left, top, *((tile_width, tile_height) if len(tiles) > 1 else ()))
    across, down = -(-tile_width // factor), -(-tile_height // factor)
    canvas = None

    # Shrinking smooths the block edges anyway, and no later picture depends on them.
    decoder, reformatter = Tiles(tiles[0], deblock=factor < 4), VideoReformatter()
    for number, picture in decoder.pictures(tiles):
        if (picture.width, picture.height) != (tile_width, tile_height):
            raise Unusual
        if canvas is None:
            canvas = np.zeros((len(tiles) // columns * down, columns * across, 3), np.uint8)
        if colours:
            picture.colorspace, picture.color_range = colours
        try:
            rgb = reformatter.reformat(
                picture, across, down, "rgb24", interpolation="AREA", threads=1
            )
        except av.FFmpegError as error:  # a colour matrix that it lacks
            raise Unusual from error
        y, x = number // columns * down, number % columns * across
        canvas[y : y + down, x : x + across] = rgb.to_ndarray()
    if canvas is None:
        raise Unusual
    pixels = canvas[top // factor :, left // factor :]
    pixels = pixels[: -(-height // factor), : -(-width // factor)]
    return upright_frame(pixels, width, height, orientation), decoder.is_damaged


def is_whole(item: Item) -> bool:
    """Whether an HEVC item decodes with no damage, to the size that its header gives."""
    decoder = Tiles(item, deblock=False)
    sizes = [struct.pack(">II", p.width, p.height) for _, p in decoder.pictures([item])]
    return sizes == [dict(item.properties).get(b"ispe", b"")[4:]] and not decoder.is_damaged


def as_coded(item: Item, scale_needed: ScaleNeeded) -> Iterator[Frame]:
    """An HEVC item alone, whatever the headers say of its size and place."""
    for _, picture in Tiles(item).pictures([item]):
        width, height = picture.width, picture.height
        factor = reduction(scale_needed, width, height)
        size = -(-width // factor), -(-height // factor)
        with suppress(av.FFmpegError):
            yield upright_frame(converted(VideoReformatter(), picture, *size), width, height)


def _grid(photo: Item, items: dict[int, Item]) -> tuple[list[Item], int]:
    """The tiles, and how many make a row."""
    tiles, columns = [photo], 1
    if photo.kind == b"grid":
        tiles = [items[number] for number in photo.references[b"dimg"]]
        columns = photo.content[3] + 1
        if b"clap" in dict(tiles[0].properties):
            raise Unusual
    (width, height), (tile_width, tile_height) = _size(photo), _size(tiles[0])
    if (
        any(tile.kind != b"hvc1" or tile.properties != tiles[0].properties for tile in tiles)
        or len(tiles) % columns
        or not 0 <= columns * tile_width - width < tile_width
        or not 0 <= len(tiles) // columns * tile_height - height < tile_height
    ):
        raise Unusual
    return tiles, columns


def _size(item: Item) -> tuple[int, int]:
    return struct.unpack_from(">II", item.get(b"ispe"), 4)


def _window(photo: Item) -> Window:
    """The part that is shown. A crop gives its size and its centre's offset, as fractions."""
    width, height = _size(photo)
    steps = [kind for kind, _ in photo.properties if kind in (b"clap", b"irot", b"imir")]
    if b"clap" in steps[1:]:
        raise Unusual
    if b"clap" not in steps:
        return 0, 0, width, height
    parts = struct.unpack_from(">4IiIiI", photo.get(b"clap"))
    wide, high, dx, dy = (parts[at] / parts[at + 1] for at in range(0, 8, 2))
    left, top = math.floor(dx + (width - wide) / 2), math.floor(dy + (height - high) / 2)
    if not (0 <= left <= width - round(wide) < width and 0 <= top <= height - round(high) < height):
        raise Unusual
    return left, top, round(wide), round(high)


def _colours(photo: Item, tile: Item) -> tuple[int, int] | None:
    """The matrix and range, if the container overrides what the stream says."""
    for kind, body in photo.properties + tile.properties:
        if kind == b"colr" and body.startswith(b"nclx"):
            matrix, full_range = struct.unpack_from(">HB", body, 8)
            return matrix, 2 if full_range >> 7 else 1
    return None
