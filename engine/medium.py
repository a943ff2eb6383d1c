"""Pictures and video: recognised by content, and decoded near the size that is needed.

This module is light. Each family's decoder lives in `media/`, and is imported on first use.
"""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast

from facesieve.engine.errors import EvidenceError, NotMedia, Refused, Transient, Unsupported
from facesieve.engine.media.fragments import sniff as sniff_fragment
from facesieve.engine.media.header import Header
from facesieve.engine.media.libraries import blamed_if_broken
from facesieve.engine.media.sampling import Origin
from facesieve.engine.media.signatures import HEAD_BYTES, sniff
from facesieve.engine.task import Part
from facesieve.export.errors import FacesieveError

if TYPE_CHECKING:
    from facesieve.engine.frame import Frame, ScaleNeeded

__all__ = [
    "DEFAULT_FPS",
    "HEAD_BYTES",
    "Header",
    "frames",
    "probe",
    "read_picture",
    "sniff",
    "sniff_fragment",
]

DEFAULT_FPS = 1.0
_FINAL = (Refused, NotMedia, Transient)  # which no other decoder would change

# The formats that each module of `media/` decodes.
_FORMATS = {
    "jpeg": "jpeg",
    "png": "png",
    "heic": "heic",
    "jxl": "jxl",
    "camera_raw": "raw",
    "bitmap": "avif blp bmp cur dcx dds dib fits ftex gbr gif icns ico im jpeg2000 mcidas msp pcd "
    "pcx pixar pnm psd qoi sun tga tiff webp xpm xv",
    "video": "asf av1 avi bink dhav dirac dnxhd dv flic flv gxf h263 h264 hevc hxvs iff ifv ivf "
    "m4v matroska mov mp4 mpeg mpegts mpegvideo mpjpeg mxf nsv nut nuv ogg realmedia roq smjpeg "
    "smk vc1 vvc wtv y4m",
    "rare.ffmpeg": "dpx exr hdr pam pfm pict sgi xbm xwd",
    "rare.ktx": "ktx",
    "rare.metafile": "emf wmf",
    "rare.codecs": "jxr",
}
_FAMILIES = {name: family for family, names in _FORMATS.items() for name in names.split()}
VIDEO_FORMATS = frozenset(_FORMATS["video"].split())
# The modules that are tried, in this order, where that one fails.
_SECOND_CHOICES = {
    "rare.psd": "psd",
    "rare.tiff": "raw tiff",
    "rare.raw_preview": "raw",
    "rare.heif": "avif heic",
    "rare.codecs": "bmp jpeg2000 png",
    "rare.ffmpeg": "bmp dds fits gif jpeg jpeg2000 pcx png pnm psd qoi sun tga tiff webp xpm",
    "bitmap": "sgi xbm",
}
# The sample that tries each module's library, if not the format's own.
_SAMPLES = {
    "bitmap": "gif",
    "video": "mp4",
    "rare.ffmpeg": "exr",
    "rare.heif": "exr",
    "rare.metafile": "gif",
    "rare.raw_preview": "raw",
    "rare.tiff": "bigtiff",
    "rare.codecs": "jxr",
}
_OWN_LIBRARY = ("avif", "jpeg2000", "tiff", "webp")  # Pillow has further libraries for these
_SAMPLE_READERS = _FAMILIES | {"bigtiff": "rare.tiff", "psd": "rare.psd"}


class _Decoder(Protocol):
    def frames(
        self,
        format: str,
        stream: BinaryIO,
        scale_needed: ScaleNeeded,
        fps: float,
    ) -> Iterator[Frame]: ...

    def probe(self, format: str, stream: BinaryIO) -> Header:
        """The rarer decoders have none."""


def frames(
    format: str,
    content: bytes | BinaryIO,
    scale_needed: ScaleNeeded,
    fps: float = DEFAULT_FPS,
) -> Iterator[Frame]:
    """Yield every page, or `fps` frames a second, upright and at or above the needed scale.

    Yields at least one frame or raises EvidenceError. An error after a frame means that the file
    is damaged, and that what survives was yielded. The pixels may be read-only. A broken library
    raises RunError.
    """
    done: set[int] = set()
    try:
        for frame in _frames(_family(format), format, content, scale_needed, fps):
            done.add(frame.index)
            yield frame
    except EvidenceError as error:
        if isinstance(error, _FINAL) or (done and format != "tiff"):
            raise
        yield from _second_choices(format, content, scale_needed, done, error)


def parts(
    format: str, content: bytes | BinaryIO, fps: float, most_frames: int | None = None
) -> list[Part]:
    """A video's parts, which together give what `frames` does. This reads it, but decodes none."""
    with _as_evidence_errors("video", format):
        from facesieve.engine.media import video

        return video.parts(format, _rewound(content), fps, most_frames)


def frames_of(
    some: Sequence[Part], content: bytes | BinaryIO, scale_needed: ScaleNeeded
) -> Iterator[Frame]:
    """As `frames`, for some parts of one video."""
    format = some[0].format
    with _as_evidence_errors("video", format):
        from facesieve.engine.media import video

        yield from _at_least_one(video.frames_of(some, _rewound(content), scale_needed), format)


def frames_again(
    format: str,
    content: bytes | BinaryIO,
    scale_needed: ScaleNeeded,
    fps: float,
    wanted: Collection[tuple[int, int]],
    origin: Origin = "current",
) -> Iterator[Frame]:
    """Each wanted (track, frame) in the file's order. EvidenceError follows if any is missing."""
    left = set(wanted)
    if format in VIDEO_FORMATS:
        found = _video_again(format, _rewound(content), scale_needed, wanted, origin)
    else:
        found = frames(format, content, scale_needed, fps)
    while left and (frame := next(found, None)):
        if (frame.track, frame.index) in left:
            left.remove((frame.track, frame.index))
            yield frame
    if left:
        raise EvidenceError(f"frame {min(left)[1]} cannot be decoded again")


def probe(format: str, content: bytes | BinaryIO) -> Header:
    """Describe a file from its headers. Only one that needs a rarer decoder is decoded."""
    family = _family(format)
    try:
        with _as_evidence_errors(family, format):
            if hasattr(decoder := _decoder(family), "probe"):
                return decoder.probe(format, _rewound(content))
    except EvidenceError as error:
        if isinstance(error, _FINAL) or not _others(format):
            raise
    first = next(frames(format, content, full_size))
    return Header(first.width, first.height)


def read_picture(path: str | os.PathLike[str]) -> Frame:
    """A file's first frame, at full size."""
    with open(path, "rb") as file:
        format = sniff(file.read(HEAD_BYTES))
        if format is None:
            raise EvidenceError(f"{os.fspath(path)!r} is not a picture or a video")
        return next(frames(format, file, full_size))


def is_media(format: str | None) -> bool:
    """Whether a record's format is a picture's or a video's."""
    return format in _FAMILIES


def full_size(width: int, height: int) -> float:
    """The `ScaleNeeded` that asks for every pixel."""
    return 1.0


def _family(format: str) -> str:
    if format not in _FAMILIES:
        raise EvidenceError(f"there is no decoder for {format} pictures")
    return _FAMILIES[format]


def _others(format: str) -> list[str]:
    return [family for family, names in _SECOND_CHOICES.items() if format in names.split()]


def _second_choices(
    format: str,
    content: bytes | BinaryIO,
    scale_needed: ScaleNeeded,
    done: set[int],
    complaint: EvidenceError,
) -> Iterator[Frame]:
    """The frames that are not `done`. The first complaint of damage stands, whatever follows."""
    for family in _others(format):
        found, is_damaged = False, not isinstance(complaint, Unsupported)
        try:
            for frame in _frames(family, format, content, scale_needed, DEFAULT_FPS):
                # One flat colour is how a decoder fills a picture of which nothing survives.
                if frame.index not in done and not (is_damaged and _is_flat(frame)):
                    found = True
                    yield frame
        except EvidenceError as error:
            if isinstance(error, _FINAL):
                raise
            complaint = complaint if is_damaged else error
        else:
            if found and not is_damaged:
                return
        if found:
            break
    raise complaint


def _is_flat(frame: Frame) -> bool:
    return bool((frame.pixels == frame.pixels[0, 0]).all())


def _frames(
    family: str, format: str, content: bytes | BinaryIO, scale_needed: ScaleNeeded, fps: float
) -> Iterator[Frame]:
    with _as_evidence_errors(family, format):
        yield from _decoded(family, format, content, scale_needed, fps)


def _decoded(
    family: str, format: str, content: bytes | BinaryIO, scale_needed: ScaleNeeded, fps: float
) -> Iterator[Frame]:
    decoder = _decoder(family)
    return _at_least_one(decoder.frames(format, _rewound(content), scale_needed, fps), format)


def _video_again(
    format: str,
    stream: BinaryIO,
    scale_needed: ScaleNeeded,
    wanted: Collection[tuple[int, int]],
    origin: Origin,
) -> Iterator[Frame]:
    with _as_evidence_errors("video", format):
        from facesieve.engine.media import video

        for track in sorted({track for track, _ in wanted}):
            numbers = {number for each, number in wanted if each == track}
            again = video.frames_again(format, stream, scale_needed, track, numbers, origin)
            yield from islice(again, len(numbers))  # damage that follows them is no matter


def _at_least_one(decoded: Iterator[Frame], format: str) -> Iterator[Frame]:
    found = False
    for frame in decoded:
        found = True
        yield frame
    if not found:
        raise EvidenceError(f"the {format} file holds no picture that can be decoded")


def _decode_sample(kind: str, content: bytes) -> None:
    list(_decoded(_SAMPLE_READERS[kind], kind, content, lambda width, height: 0.5, DEFAULT_FPS))


@cache
def _decoder(family: str) -> _Decoder:
    return cast(_Decoder, import_module(f"facesieve.engine.media.{family}"))


def _rewound(content: bytes | BinaryIO) -> BinaryIO:
    if isinstance(content, bytes | bytearray | memoryview):
        return io.BytesIO(content)  # shares the bytes, as does reading them all back
    content.seek(0)
    return content


@contextmanager
def _as_evidence_errors(family: str, format: str) -> Iterator[None]:
    """Decoders answer damaged input with every kind of exception."""
    has_own = family == "bitmap" and format in _OWN_LIBRARY
    kind = format if has_own else _SAMPLES.get(family, format)
    try:
        with blamed_if_broken(kind, _decode_sample):
            yield
    except (FacesieveError, MemoryError):
        raise
    except Exception as error:
        # PyAV's full text quotes FFmpeg's last logged error, which may be another file's.
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise EvidenceError(f"cannot decode {format}: {cause}") from error
