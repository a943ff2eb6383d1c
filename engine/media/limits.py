"""How large a picture may be. Checked from headers, before memory is taken."""

import io
from typing import BinaryIO

from facesieve.engine.errors import EvidenceError, Refused

MAX_PIXELS = 500_000_000
MAX_SIDE = 1_000_000  # as in libpng: decoders take memory for each row, however short
MAX_VIDEO_PIXELS = 140_000_000  # 16K
MAX_STILL_BYTES = 1 << 30  # for decoders that need the whole file in memory


def check_size(width: int, height: int, limit: int = MAX_PIXELS) -> None:
    if width < 1 or height < 1:
        raise EvidenceError(f"damaged header: a picture of {width} x {height} pixels")
    if width * height > limit:
        raise Refused(f"{width} x {height} pixels is past the limit of {limit // 10**6} megapixels")
    if max(width, height) > MAX_SIDE:
        raise Refused(f"{width} x {height} pixels is past the limit of {MAX_SIDE:,} on a side")


def read_whole(stream: BinaryIO) -> bytes:
    size = stream.seek(0, io.SEEK_END)
    if size > MAX_STILL_BYTES:
        raise Refused(f"a picture of {size:,} bytes is past the limit of {MAX_STILL_BYTES:,}")
    stream.seek(0)
    return stream.read()
