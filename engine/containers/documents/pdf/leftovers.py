"""Which of the pictures that carving finds in a PDF are on no page, as after an edit."""

import io
import re
import struct
import zlib
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO

from facesieve.engine.errors import EvidenceError
from facesieve.engine.media import jpeg_markers
from facesieve.engine.media.limits import MAX_STILL_BYTES

_JPEG_OBJECT = re.compile(rb"/DCT(?:(?!stream).)*stream\s{1,2}\Z", re.DOTALL)
_DICTIONARY_BYTES, _PIECE, _END = 2048, 1 << 16, b"%%EOF"


class Leftovers:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._given: set[int] = set()

    def note(self, jpeg: bytes) -> None:
        """One that has a record."""
        self._given.add(_fingerprint(jpeg))

    def holds(self, start: int, content: BinaryIO) -> bool:
        """Anything else before the PDF's end is a part of a stream, such as an attachment."""
        if start >= self._end:
            return True
        self._stream.seek(first := max(0, start - _DICTIONARY_BYTES))
        is_object = _JPEG_OBJECT.search(self._stream.read(start - first))
        return bool(is_object) and _fingerprint(content.read(MAX_STILL_BYTES)) not in self._given

    @cached_property
    def _end(self) -> int:
        size = self._stream.seek(0, io.SEEK_END)
        for end in range(size, 0, -_PIECE):
            self._stream.seek(first := max(0, end - _PIECE))
            if (at := self._stream.read(end - first + len(_END)).rfind(_END)) >= 0:
                return first + at
        return size


def _fingerprint(jpeg: bytes) -> int:
    """Without what follows its end, which the carver leaves."""
    with suppress(EvidenceError, struct.error):
        layout = jpeg_markers.read_layout(jpeg)
        jpeg = jpeg[: jpeg_markers.end_of_picture(jpeg, layout)]
    return zlib.crc32(jpeg)
