"""Pictures and video: recognised by content, and decoded near the size that is needed.

This module is light. Each family's decoder lives in `media/`, and is imported on first use.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO, Protocol, cast

from facesieve.engine.errors import EvidenceError
from facesieve.engine.media.fragments import sniff as sniff_fragment
from facesieve.engine.media.header import Header
from facesieve.engine.media.libraries import blamed_if_broken
from facesieve.engine.media.signatures import HEAD_BYTES, sniff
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

# The formats that each module of `media/` decodes.
_FORMATS = {
    "jpeg": "jpeg",
    "png": "png",
    "heic": "heic",
    "jxl": "jxl",
    "camera_raw": "raw",
    "bitmap": "avif bmp dds gif icns ico jpeg2000 pcx pnm psd qoi tiff webp",
    "video": "asf av1 avi bink dhav dirac dnxhd dv flic flv gxf h263 h264 hevc hxvs ifv ivf m4v "
    "matroska mov mp4 mpeg mpegts mpegvideo mpjpeg mxf nsv nut nuv ogg realmedia roq smjpeg smk "
    "vc1 vvc wtv y4m",
}
_FAMILIES = {name: family for family, names in _FORMATS.items() for name in names.split()}
VIDEO_FORMATS = frozenset(_FORMATS["video"].split())
# The sample that tries each format's library. Pillow has further libraries for these four.
_OWN_LIBRARY = ("avif", "jpeg2000", "tiff", "webp")
_SHARED_SAMPLES = {"bitmap": "gif", "video": "mp4"}


class _Decoder(Protocol):
    def frames(
        self,
        format: str,
        stream: BinaryIO,
        scale_needed: ScaleNeeded,
        fps: float,
    ) -> Iterator[Frame]: ...

    def probe(self, format: str, stream: BinaryIO) -> Header: ...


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
    with _as_evidence_errors(format):
        yield from _frames(format, content, scale_needed, fps)


def probe(format: str, content: bytes | BinaryIO) -> Header:
    """Describe a file from its headers, without decoding it."""
    with _as_evidence_errors(format):
        return _decoder(format).probe(format, _rewound(content))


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


def _frames(
    format: str,
    content: bytes | BinaryIO,
    scale_needed: ScaleNeeded,
    fps: float = DEFAULT_FPS,
) -> Iterator[Frame]:
    found = False
    for frame in _decoder(format).frames(format, _rewound(content), scale_needed, fps):
        found = True
        yield frame
    if not found:
        raise EvidenceError(f"the {format} file holds no picture that can be decoded")


def _decode_sample(format: str, content: bytes) -> None:
    list(_frames(format, content, lambda width, height: 0.5))


@cache
def _decoder(format: str) -> _Decoder:
    return cast(_Decoder, import_module(f"facesieve.engine.media.{_FAMILIES[format]}"))


def _rewound(content: bytes | BinaryIO) -> BinaryIO:
    if isinstance(content, bytes | bytearray | memoryview):
        return io.BytesIO(content)  # shares the bytes, as does reading them all back
    content.seek(0)
    return content


@contextmanager
def _as_evidence_errors(format: str) -> Iterator[None]:
    """Decoders answer damaged input with every kind of exception."""
    if format not in _FAMILIES:
        raise EvidenceError(f"there is no decoder for {format} pictures")
    kind = format if format in _OWN_LIBRARY else _SHARED_SAMPLES.get(_FAMILIES[format], format)
    try:
        with blamed_if_broken(kind, _decode_sample):
            yield
    except (FacesieveError, MemoryError):
        raise
    except Exception as error:
        # PyAV's full text quotes FFmpeg's last logged error, which may be another file's.
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise EvidenceError(f"cannot decode {format}: {cause}") from error
