"""Outlook Express stores. A message is a chain of blocks, each of which states its own offset.

The blocks are searched for, so that messages which the index has lost are found too.
"""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.documents import parts

_BLOCK = re.compile(rb"\0\x02\0\0(?=.[\0-\x02]\0\0(....))", re.DOTALL)  # after the offset
_HEADER, _CAPACITY = 16, 512


class Store(Container):
    """A key is `OFFSET.BLOCKS`."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._size = stream.seek(0, io.SEEK_END)

    def members(self) -> Iterator[Member]:
        links = {
            at - 4: int.from_bytes(match[1], "little")
            for at, match in parts.search(self._stream, _BLOCK, 4, self._size)
            if parts.fields("<I", self._stream, at - 4) == (at - 4,)
        }
        linked = set(links.values())
        firsts = [block for block in links if block not in linked]
        self.count, number = len(firsts), 0
        for first in (*firsts, *links):  # the second round takes chains that form a loop
            block, blocks = first, 0
            while block in links:
                block, blocks = links.pop(block), blocks + 1
            if blocks:
                number += 1
                size = sum(self._runs(first, blocks)[1])
                yield Member(f"{first}.{blocks}", f"message-{number}.eml", size)
        if (stated := parts.fields("<I", self._stream, 0x7C)[0]) > self._size:
            raise parts.cut_short(stated)

    def open(self, key: str) -> BinaryIO:
        return parts.joined(self._stream, *self._runs(*map(int, key.split("."))))

    def _runs(self, block: int, blocks: int) -> tuple[list[int], list[int]]:
        starts, sizes = [], []
        for _ in range(blocks):
            starts.append(block + _HEADER)
            size, block = parts.fields("<II", self._stream, block + 8)
            sizes.append(min(size, _CAPACITY))
        return starts, sizes
