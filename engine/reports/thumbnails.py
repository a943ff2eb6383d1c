"""Thumbnails, made in a process of their own: a decoder that crashes costs one picture."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import Popen
from typing import Self

import msgspec

from facesieve.engine.worker import messages
from facesieve.engine.coordinator import local_link as process
from facesieve.engine.record import Record

LEAST_WAIT_S = 120.0
_BYTES_A_SECOND = 2e6  # a video is hashed, then decoded up to its best face


class Request(msgspec.Struct):
    record: Record
    fps: float
    spill_folder: bytes


class Thumbnail(msgspec.Struct):
    jpeg: bytes = b""
    error: str | None = None


class Thumbnailer:
    def __init__(self, fps: float, spill_folder: bytes) -> None:
        self._fps, self._spill_folder = fps, spill_folder
        self._process: Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def make(self, record: Record) -> Thumbnail:
        """The frame with the file's best face, with its boxes drawn."""
        is_new = self._process is None
        child = self._process = self._process or process.start(f"{__package__}.thumbnail_worker")
        assert child.stdin
        assert child.stdout
        request = Request(record, self._fps, self._spill_folder)
        wait_s = LEAST_WAIT_S + (record.size or 0) / _BYTES_A_SECOND
        with _killed_after(child, wait_s), suppress(OSError):
            if not is_new or any(line.endswith(messages.GREETING) for line in child.stdout):
                messages.send(child.stdin, request)
                if reply := messages.receive(child.stdout):
                    return msgspec.msgpack.decode(reply, type=Thumbnail)
        self._stop()
        return Thumbnail(error="the decoder crashed or hung")

    def _stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process as child:
                child.kill()
        self._process = None


@contextmanager
def _killed_after(child: "Popen[bytes]", seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, child.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
