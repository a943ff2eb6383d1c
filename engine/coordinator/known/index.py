"""An index of one list: a file of sorted digests, of which a look-up reads a few kilobytes.

It holds a section for each size of digest, then the `Contents`, then their length.
"""

import io
from array import array
from bisect import bisect_left, bisect_right
from typing import BinaryIO

import msgspec

BLOCK = 128  # digests
MIX = 0x9E3779B97F4A7C15  # spreads even made-up hashes evenly


class Section(msgspec.Struct):
    start: int
    count: int
    first_keys: bytes  # of each block, as 64-bit words


class Contents(msgspec.Struct):
    source: str  # identifies the list, and this format
    total: str  # the sum of the digests as numbers, in decimal
    sections: dict[int, Section]  # by the bytes in a digest


def key_of(digest: bytes) -> int:
    """What digests are sorted by."""
    ends = int.from_bytes(digest[:8], "little") ^ int.from_bytes(digest[-8:], "little")
    return ends * MIX % 2**64


def write_contents(file: BinaryIO, contents: Contents) -> None:
    packed = msgspec.msgpack.encode(contents)
    file.write(packed + len(packed).to_bytes(8))


class Index:
    """Takes over the file. Raises OSError, ValueError or msgspec's error if it is not whole."""

    def __init__(self, file: BinaryIO) -> None:
        end = file.seek(-8, io.SEEK_END)
        size = int.from_bytes(file.read(8))
        if size > end:
            raise ValueError("cut short")
        file.seek(end - size)
        contents = msgspec.msgpack.decode(file.read(size), type=Contents)
        self._file, self._sections = file, contents.sections
        self._keys = {size: array("Q", each.first_keys) for size, each in self._sections.items()}
        self.source, self.total = contents.source, int(contents.total)
        self.count = sum(section.count for section in self._sections.values())

    def __contains__(self, digest: bytes) -> bool:
        if (section := self._sections.get(size := len(digest))) is None:
            return False
        keys, key = self._keys[size], key_of(digest)
        first = max(bisect_left(keys, key) - 1, 0) * BLOCK
        end = min(bisect_right(keys, key) * BLOCK, section.count)
        self._file.seek(section.start + first * size)
        digests = self._file.read((end - first) * size)
        at = digests.find(digest)
        while at > 0 and at % size:  # it lies across two
            at = digests.find(digest, at + 1)
        return at >= 0

    def close(self) -> None:
        self._file.close()
