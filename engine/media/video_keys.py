"""Which key frames a decoder can really start at."""

import re
from collections.abc import Iterator
from typing import Any

import av

_START = re.compile(b"\0\0\x01")
_LENGTH_FIELD = {"h264": 4, "hevc": 21}  # where an MP4's setup gives the size of a unit's length


class Entries:
    """Asked of each packet that its container calls a key frame, in order.

    Containers also give that name to the start of a gradual refresh, or to every frame. And a key
    frame is of no use alone if it relies on parameters that came with an earlier one.
    """

    def __init__(self, decoder: av.VideoCodecContext) -> None:
        self._codec, self._setup = decoder.codec.canonical_name, decoder.extradata or b""
        field = _LENGTH_FIELD.get(self._codec)
        has_lengths = field and self._setup[:1] == b"\x01" and len(self._setup) > field
        self._length_bytes = (self._setup[field or 0] & 3) + 1 if has_lengths else 0
        self._has_changed = False

    def admits(self, packet: Any) -> bool:
        if self._codec not in _LENGTH_FIELD:
            return True
        is_hevc, brought = self._codec == "hevc", set()
        needed = {33, 34} if is_hevc else {7, 8}
        for unit in self._units(memoryview(packet)):
            kind = unit[0] >> 1 & 63 if is_hevc else unit[0] & 31
            if kind in needed:
                brought.add(kind)
                self._has_changed |= bytes(unit).rstrip(b"\0") not in self._setup
            elif kind < 32 if is_hevc else 1 <= kind <= 5:  # the first slice
                is_whole = 16 <= kind <= 21 if is_hevc else kind == 5 or _is_intra(unit[1])
                return is_whole and (brought == needed or not self._has_changed)
        return False

    def _units(self, data: memoryview) -> Iterator[memoryview]:
        """Those of two bytes or more."""
        at = 0
        while at < len(data):
            if self._length_bytes:
                start = at + self._length_bytes
                at = start + int.from_bytes(data[at:start])
            elif found := _START.search(data, at):
                start = found.end()
                following = _START.search(data, start, start + 4096)  # a slice is not read through
                at = following.start() if following else start + 4096
            else:
                return
            if len(unit := data[start:at]) > 1:
                yield unit


def _is_intra(header: int) -> bool:
    """Whether an H.264 slice opens its picture, and is of type 7 or 2."""
    return header == 0b1_0001000 or header >> 4 == 0b1_011
