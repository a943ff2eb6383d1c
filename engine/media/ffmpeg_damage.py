"""Damage that FFmpeg's decoders step over: they only log it, or leave part of a picture undrawn."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
import av.logging
import numpy as np

# Logged as errors for sound files too: odd metadata, and the references of frames that we skip.
_HARMLESS = re.compile(
    "APP fields|SEI|VUI|overread|ignoring overflow|mmco|POC|[Rr]eference (picture|frames)"
)
_SKIPPED_SLICE = "undecodable NALU"  # HEVC's report, which is only a warning
_BLOCK = 16  # the smallest block that an HEVC slice can end on


class _Log:
    """PyAV's log is one switch for the whole process, so it is on only while someone listens."""

    def __init__(self) -> None:
        self._lock, self._listeners = threading.Lock(), 0
        self._before: tuple[int | None, bool] = None, True

    def __enter__(self) -> None:
        with self._lock:
            if not self._listeners:
                self._before = av.logging.get_level(), av.logging.get_skip_repeated()
                self._set(av.logging.WARNING, False)
            self._listeners += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._listeners -= 1
            if not self._listeners:
                self._set(*self._before)

    @staticmethod
    def _set(level: int | None, skip_repeated: bool) -> None:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip_repeated)


_LOG = _Log()


@contextmanager
def logged_damage() -> Iterator[list[str]]:
    """Gives a list, which afterwards holds the damage that FFmpeg logged in this thread."""
    damage: list[str] = []
    with _LOG, av.logging.Capture() as lines:
        yield damage
    damage += (
        text
        for level, _, text in lines
        if _SKIPPED_SLICE in text or (level <= av.logging.ERROR and not _HARMLESS.search(text))
    )


def own_packet(data: bytes) -> Any:
    """FFmpeg reads on past the end of damaged data.

    A packet that it allocates has zeros there, but one that wraps our bytes has whatever lies next
    to them in memory.
    """
    packet = av.Packet(len(data))
    packet.update(data)
    return packet


def has_gap(picture: av.VideoFrame) -> bool:
    """Whether a block is still all zeros, as FFmpeg allocates it. In YUV that is no colour."""
    if not picture.format.name.startswith("yuv") or picture.colorspace == 0:
        return False
    blocks = -(-picture.height // _BLOCK), -(-picture.width // _BLOCK)
    kind = np.uint8 if picture.format.components[0].bits <= 8 else np.uint16
    drawn = np.zeros(blocks, bool)
    for plane in picture.planes[:3]:
        samples = np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)
        down, across = (
            _BLOCK // (1 if side == whole else 2)
            for side, whole in ((plane.height, picture.height), (plane.width, picture.width))
        )
        drawn |= samples[::down, : plane.width : across] != 0
    return not drawn.all()


def erase(picture: av.VideoFrame) -> None:
    """The decoder will use this memory again, and a gap in that picture must show as one."""
    for plane in picture.planes:
        np.frombuffer(memoryview(plane), np.uint8).fill(0)
