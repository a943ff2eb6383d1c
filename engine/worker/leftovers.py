"""What decoding a picture or a video did not account for, and is to be carved."""

import io
import struct
from contextlib import suppress
from typing import BinaryIO

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Frame
from facesieve.engine.media import jpeg_markers
from facesieve.engine.task import Extent, Finding

_PLAIN_HEADER = 1024  # tables alone take less, and leave no room for a thumbnail
_LONGEST_HEADER = 16 << 20


def jpeg_header(content: bytes | BinaryIO) -> bytes:
    """Up to the first scan. Empty if there is none."""
    if isinstance(content, io.BytesIO):
        content = content.getvalue()
    elif not isinstance(content, bytes):
        content.seek(0)
        content = content.read(_LONGEST_HEADER)
    with suppress(EvidenceError, struct.error):
        return content[: jpeg_markers.read_layout(content).first_scan]
    return b""


def thumbnails(header: bytes, frame: Frame) -> list[Extent]:
    if len(header) < _PLAIN_HEADER:
        return []
    from facesieve.engine.containers.carving.thumbnails import differing

    return differing(header, frame.pixels)


def note_undecoded(finding: Finding, format: str | None, header: int) -> None:
    """A video that decodes in part is left alone: its frames may be JPEGs, and were scanned."""
    if finding.status == "ok" or (finding.retry and finding.status != "refused"):
        return
    if not (finding.frames and format in medium.VIDEO_FORMATS):
        finding.undecoded_from = max(1, header)
    if header and not finding.frames:
        finding.thumbnails = [(2, header)]
