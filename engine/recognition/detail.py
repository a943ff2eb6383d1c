"""Decoding a picture again for the embedder, which needs more of a small face than a search does.

Faces are still looked for in the frame that a plain scan decodes, so both find the same.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media.limits import read_whole
from facesieve.engine.recognition.quality import face_size
from facesieve.engine.record import Face


def scale_for(faces: Iterable[Face], crop: tuple[int, int]) -> float:
    """The share of a picture's resolution at which its smallest face fills a crop."""
    return min(1.0, max(crop) / max(1, min(map(face_size, faces))))


def finer(frame: Frame, scale: float) -> Frame:
    """The frame at this scale or more, if it can be had."""
    if frame.again and frame.pixels.shape[1] < scale * frame.width:
        with suppress(EvidenceError, MemoryError):  # its faces must not be lost for that
            return frame.again(lambda width, height: scale)
    return frame


def repeatable_frames(
    format: str, content: bytes | BinaryIO, scale_needed: ScaleNeeded, fps: float
) -> Iterator[Frame]:
    """`medium.frames`, with `again` set. A video's decoder sets its own."""
    second = None
    if format not in medium.VIDEO_FORMATS:
        with suppress(Refused):
            content = content if isinstance(content, bytes) else read_whole(content)
            second = _SecondReader(format, content, fps)
    for place, frame in enumerate(medium.frames(format, content, scale_needed, fps)):
        if second:
            frame.again = partial(second.frame, place)
        yield frame


class _SecondReader:
    """Follows the first through a file's pages, so that none is decoded more than twice."""

    def __init__(self, format: str, content: bytes, fps: float) -> None:
        self._source, self._fps = (format, content), fps
        self._frames: Iterator[Frame] = iter(())
        self._next_place: int | None = None
        self._needed: list[ScaleNeeded] = [medium.full_size]  # read as each frame is decoded
        self._lock = threading.Lock()

    def frame(self, place: int, scale_needed: ScaleNeeded) -> Frame:
        with self._lock:
            needed = self._needed
            needed[0] = scale_needed
            if self._next_place is None or place < self._next_place:
                self._frames = medium.frames(
                    *self._source, lambda *size: needed[0](*size), self._fps
                )
                self._next_place = 0
            for frame in self._frames:
                self._next_place += 1
                if self._next_place > place:
                    return frame
        raise EvidenceError("the picture cannot be decoded again")
