"""Thumbnails, made in a process of their own: a decoder that crashes costs one picture."""

from typing import Self

import msgspec

from facesieve.engine.record import Record
from facesieve.export.child import Child

LEAST_WAIT_S = 120.0
_BYTES_A_SECOND = 2e6  # a video is hashed, then decoded up to its best face


class ThumbnailRequest(msgspec.Struct):
    record: Record
    fps: float
    spill_folder: bytes


class Thumbnail(msgspec.Struct):
    jpeg: bytes = b""
    error: str | None = None


class Thumbnailer:
    def __init__(self, fps: float, spill_folder: bytes) -> None:
        self._fps, self._spill_folder = fps, spill_folder
        self._child: Child | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def make(self, record: Record) -> Thumbnail:
        """The frame with the file's best face, with its boxes drawn."""
        self._child = self._child or Child(f"{__package__}.thumbnail_worker")
        self._child.send(ThumbnailRequest(record, self._fps, self._spill_folder))
        if reply := self._child.receive(LEAST_WAIT_S + (record.size or 0) / _BYTES_A_SECOND):
            return msgspec.msgpack.decode(reply, type=Thumbnail)
        self._stop()
        return Thumbnail(error="the decoder crashed or hung")

    def _stop(self) -> None:
        if self._child:
            self._child.close(grace_s=0)
        self._child = None
