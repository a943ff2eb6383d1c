"""The boxes that HEIC and JPEG XL files are made of."""

import struct
from collections.abc import Iterator


def boxes(data: bytes, at: int = 0, end: int | None = None) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type, and where its content starts and ends."""
    end = len(data) if end is None else min(end, len(data))
    while at + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, at)
        start = at + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        at = at + size if size else end
        if at < start:
            return
        yield kind, start, min(at, end)
