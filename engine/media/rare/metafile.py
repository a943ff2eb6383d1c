"""The bitmaps in a Windows metafile. The drawing itself is not rendered."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame, ScaleNeeded
from facesieve.engine.media import bitmap
from facesieve.engine.media.limits import read_whole

# By the type of a record that draws a bitmap: where it says that the bitmap lies, in an EMF.
_EMF_RECORDS = {76: 84, 77: 84, 78: 84, 79: 96, 80: 48, 81: 48, 114: 84, 116: 84}
# Where the bitmap itself lies, in a WMF.
_WMF_RECORDS = {0x0940: 22, 0x0B41: 26, 0x0D33: 24, 0x0F43: 28}
_EMF_PLUS_ONLY = b"EMF+\x01\x40\0\0"


def frames(format: str, stream: BinaryIO, scale_needed: ScaleNeeded, fps: float) -> Iterator[Frame]:
    data, index = read_whole(stream), 0
    for content in _in_emf(data) if format == "emf" else _in_wmf(data):
        with suppress(*bitmap.DAMAGE):
            for frame in bitmap.frames("dib", io.BytesIO(content), scale_needed, fps):
                frame.index, index = index, index + 1
                yield frame
    scanned = "only its bitmaps were scanned" if index else "no bitmap was found in it"
    raise EvidenceError(f"the {format} drawing is not rendered, and {scanned}")


def _in_emf(data: bytes) -> Iterator[bytes]:
    at = 0
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<II", data, at)
        record, at = data[at : at + size], at + size
        if size < 8 or record.startswith(_EMF_PLUS_ONLY, 12):
            return
        if (field := _EMF_RECORDS.get(kind)) and len(record) >= field + 16:
            header, header_size, rows, rows_size = struct.unpack_from("<4I", record, field)
            yield record[header : header + header_size] + record[rows : rows + rows_size]


def _in_wmf(data: bytes) -> Iterator[bytes]:
    at = 40 if data.startswith(b"\xd7\xcd") else 18
    while at + 6 <= len(data):
        words, kind = struct.unpack_from("<IH", data, at)
        if words < 3:
            return
        if kind in _WMF_RECORDS:
            yield data[at + _WMF_RECORDS[kind] : at + 2 * words]
        at += 2 * words
