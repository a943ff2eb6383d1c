"""Still pictures that FFmpeg decodes."""

import re
from collections.abc import Iterator
from typing import BinaryIO, cast

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame, Pixels, ScaleNeeded
from facesieve.engine.media.ffmpeg_colours import converted
from facesieve.engine.media.ffmpeg_damage import logged_damage, own_packet
from facesieve.engine.media.jpeg_markers import END
from facesieve.engine.media.limits import MAX_PIXELS, check_size, read_whole
from facesieve.engine.media.pixels import from_linear, reduced_frame

# Others: the format's name.
_CODECS = {"jpeg": "mjpeg", "pict": "qdraw", "pnm": "ppm", "sun": "sunrast", "tga": "targa"}
_TOO_LARGE = re.compile(r"Picture size (\d+)x(\d+) ")
_QUICKTIME_PICTURE = re.compile(rb"\x82\0.{4}\0\0\0\x01\0\0", re.DOTALL)


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data = read_whole(stream)
    if format == "pict" and _QUICKTIME_PICTURE.search(data):  # FFmpeg would give its placeholder
        raise EvidenceError("there is no decoder for a PICT file that QuickTime compressed")
    pixels, is_damaged = decode(_CODECS.get(format, format), data)
    yield reduced_frame(pixels, scale_needed)
    if is_damaged or (format == "jpeg" and END not in data):
        raise EvidenceError(f"the {format} picture is damaged")
    if format in ("pict", "tiff"):
        raise EvidenceError(f"only the first picture of the {format} file is decoded")


def decode(codec: str, data: bytes, setup: bytes = b"") -> tuple[Pixels, bool]:
    """The picture, and whether it is damaged."""
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.thread_count, decoder.options = 1, {"max_pixels": str(MAX_PIXELS)}
    decoder.extradata = setup + bytes(64) if setup else None
    pictures, cause = [], "it holds no picture"
    with logged_damage() as damage:
        try:
            pictures = decoder.decode(own_packet(data)) or decoder.decode(None)
        except MemoryError:
            raise
        except av.FFmpegError as error:
            cause = str(error.strerror)
    if not pictures:
        for size in _TOO_LARGE.findall(" ".join(damage)):
            check_size(*map(int, size))
        raise EvidenceError(f"cannot decode {codec}: {cause}")
    picture = pictures[0]
    size, layout = (picture.width, picture.height), picture.format
    check_size(*size)
    if re.search("f(16|32)", layout.name):
        deep = converted(VideoReformatter(), picture, *size, "rgb48le")
        pixels = from_linear(deep, np.iinfo(np.uint16).max)
    else:
        has_alpha = any(component.is_alpha for component in layout.components)
        pixels = converted(VideoReformatter(), picture, *size, "rgba" if has_alpha else "rgb24")
    return pixels, bool(damage) or picture.is_corrupt
