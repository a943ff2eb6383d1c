"""A mailbox's lowest layer: two B-trees, which index its nodes and the blocks of their data."""

import io
import struct
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import BinaryIO, NamedTuple

import numpy as np

from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.pst.scrambling import METHODS, unscrambled
from facesieve.engine.errors import EvidenceError, Refused

_DATA_TREE, _SUBNODES = 1, 2
_Rows = list[tuple[int, ...]]


class Layout(NamedTuple):
    word: str  # the struct code of an identifier or an offset
    header: str  # the file's size, the offsets of the two trees, and the cipher
    page: int
    page_trailer: str  # the count and size of entries, the level, and the kind twice
    unit: int  # blocks are padded to this
    block_trailer: tuple[int, int, int]  # its size, and where it has the identifier and the CRC
    heap_bits: int  # of an item's number within a block


_ANSI = Layout("I", "<168xI16xI4xI261xB", 512, "<496xBxBBBB", 64, (12, 4, 8), 11)
_UNICODE = Layout("Q", "<184xQ32xQ8xQ265xB", 512, "<488xBxBB4xBB", 64, (16, 8, 4), 11)
_LARGE = Layout("Q", _UNICODE.header, 4096, "<4056xH2xBB10xBB", 512, (24, 8, 4), 14)
_LAYOUTS = {14: _ANSI, 15: _ANSI, 21: _UNICODE, 23: _UNICODE, 36: _LARGE, 37: _UNICODE}


class Node(NamedTuple):
    number: int
    data: int
    subnodes: int
    parent: int = 0


class Block(NamedTuple):
    number: int
    offset: int
    size: int
    inflated: int


class Store:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.size = stream, stream.seek(0, io.SEEK_END)
        (version,) = parts.fields("<H", stream, 10)
        if version not in _LAYOUTS:
            raise Refused(f"an Outlook mailbox of version {version}, which facesieve cannot open")
        self.layout = _LAYOUTS[version]
        self.stated_size, self._nodes, self._blocks, self._cipher = parts.fields(
            self.layout.header, stream, 0
        )
        if self._cipher not in METHODS:
            raise parts.encrypted("mailbox")
        self._page = lru_cache(1024)(self._read_page)
        self.damage: EvidenceError | None = None

    def nodes(self) -> Iterator[Node]:
        """Those below a damaged page are left out, which sets `damage`."""
        waiting, seen = [self._nodes], set()
        while waiting:
            try:
                if (offset := waiting.pop()) in seen:
                    raise EvidenceError("the mailbox's index has a loop")
                seen.add(offset)
                level, _, rows = self._page(offset, True)
            except EvidenceError as error:
                self.damage = self.damage or error
                continue
            if level:
                waiting += [row[2] for row in reversed(rows)]
            else:
                yield from (Node(row[0] & 0xFFFFFFFF, *row[1:]) for row in rows)

    def node(self, number: int) -> Node:
        return Node(*self._find(number, True))

    def block(self, number: int) -> Block:
        return Block(*self._find(number & ~1, False))

    def read(self, block: Block) -> bytes:
        data = parts.read_at(self._stream, block.offset, block.size)
        if len(data) < block.size:
            raise parts.cut_short(block.offset + block.size)
        if self.layout is _LARGE and block.inflated > block.size:
            try:
                data = zlib.decompressobj().decompress(data, block.inflated)
            except zlib.error as error:
                raise _damaged(block.number) from error
        return data if is_internal(block.number) else unscrambled(data, self._cipher, block.number)

    def leaves(self, number: int, find: Callable[[int], Block]) -> Iterator[int]:
        """The blocks that hold a node's data. `find` gives the block of a number."""
        waiting, seen = [number], set()
        while waiting:
            if (number := waiting.pop()) in seen:
                raise _damaged(number)
            seen.add(number)
            if is_internal(number):
                waiting += reversed(self.children(find(number)))
            elif number:
                yield number

    def children(self, block: Block) -> list[int]:
        return [number & ~1 for (number,) in self._rows(block, _DATA_TREE, 8, 1)]

    def data_size(self, block: Block) -> int:
        if is_internal(block.number):
            return int.from_bytes(self.read(block)[4:8], "little")
        return max(block.size, block.inflated) if self.layout is _LARGE else block.size

    def subnodes(self, node: Node) -> dict[int, Node]:
        found: dict[int, Node] = {}
        if node.subnodes:
            start, blocks = struct.calcsize(self.layout.word), [self.block(node.subnodes)]
            if self.read(blocks[0])[1:2] != b"\0":
                blocks = [self.block(row[1]) for row in self._rows(blocks[0], _SUBNODES, start, 2)]
            for block in blocks:
                for number, data, subnodes in self._rows(block, _SUBNODES, start, 3):
                    found[number & 0xFFFFFFFF] = Node(number & 0xFFFFFFFF, data, subnodes)
        return found

    def unindexed(self, start: int, end: int) -> Iterator[Block]:
        """Whole blocks that the index does not have, found by their trailers."""
        unit, (trailer, number_at, crc_at) = self.layout.unit, self.layout.block_trailer
        for first in range(start, end, parts.PIECE):
            data = parts.read_at(self._stream, first, min(parts.PIECE, end - first))
            units = np.frombuffer(data, "<u2", len(data) // unit * unit // 2).reshape(-1, unit // 2)
            words = units[:, -trailer // 2 :].astype(np.int64)
            ends = first + unit * np.arange(1, len(units) + 1)
            offsets = ends - (words[:, 0] + trailer + unit - 1) // unit * unit
            signature = offsets ^ offsets >> 16 ^ words[:, number_at // 2]
            signature ^= words[:, number_at // 2 + 1]
            fits = (signature & 0xFFFF == words[:, 1]) & (words[:, 0] > 0) & (offsets >= start)
            for at in np.flatnonzero(fits):
                tail = units[at].tobytes()[-trailer:]
                (number,) = struct.unpack_from(f"<{self.layout.word}", tail, number_at)
                inflated = int.from_bytes(tail[18:20], "little")
                block = Block(number & ~1, int(offsets[at]), int(words[at, 0]), inflated)
                if not self.is_indexed(number):
                    stored = parts.read_at(self._stream, block.offset, block.size)
                    crc = zlib.crc32(stored, 0xFFFFFFFF) ^ 0xFFFFFFFF
                    if (crc,) == struct.unpack_from("<I", tail, crc_at):
                        yield block

    def is_indexed(self, number: int) -> bool:
        try:
            return bool(self.block(number))
        except EvidenceError:
            return False

    def _rows(self, block: Block, kind: int, start: int, words: int) -> _Rows:
        data, row = self.read(block), struct.Struct(f"<{words}{self.layout.word}")
        end = start + int.from_bytes(data[2:4], "little") * row.size
        if end > len(data) or data[0] != kind:
            raise _damaged(block.number)
        return list(row.iter_unpack(data[start:end]))

    def _find(self, key: int, is_node: bool) -> tuple[int, ...]:
        offset = self._nodes if is_node else self._blocks
        for _ in range(16):
            level, keys, rows = self._page(offset, is_node)
            at = bisect_right(keys, key) - 1
            if at < 0 or (not level and keys[at] != key):
                break
            if not level:
                return key, *rows[at][1:]
            offset = rows[at][2]
        raise EvidenceError(f"the mailbox's index lacks {'node' if is_node else 'block'} {key}")

    def _read_page(self, offset: int, is_node: bool) -> tuple[int, list[int], _Rows]:
        count, size, level, *kinds = parts.fields(self.layout.page_trailer, self._stream, offset)
        word = self.layout.word
        row = struct.Struct(f"<3{word}" if level else f"<3{word}I" if is_node else f"<2{word}2H")
        if kinds != [0x80 + is_node] * 2 or size < row.size or count * size > self.layout.page:
            raise EvidenceError(f"the mailbox's index is damaged at byte {offset:,}")
        data = parts.read_at(self._stream, offset, count * size)
        if len(data) < count * size:
            raise parts.cut_short(offset + count * size)
        rows = [row.unpack_from(data, at * size) for at in range(count)]
        mask = 0xFFFFFFFF if is_node else ~1
        return level, [one[0] & mask for one in rows], rows


def is_internal(number: int) -> bool:
    """Whether a block lists other blocks."""
    return bool(number & 2)


def _damaged(number: int) -> EvidenceError:
    return EvidenceError(f"block {number} of the mailbox is damaged")
