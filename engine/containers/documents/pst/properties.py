"""The properties of a folder, a message or an attachment: a B-tree on a heap in its node's data."""

import struct
from collections.abc import Iterator

from facesieve.engine.containers.documents.pst.store import Node, Store
from facesieve.engine.errors import EvidenceError

_SIGNATURE = b"\xec\xbc"
_IN_PLACE = (1, 2, 3, 4, 10, 11)  # the types whose values take four bytes or fewer


def has_properties(store: Store, node: Node) -> bool:
    first = next(store.leaves(node.data, store.block), 0)
    return bool(first) and store.read(store.block(first))[2:4] == _SIGNATURE


def properties(store: Store, node: Node) -> dict[int, bytes | int]:
    """By tag, each value of variable size, or the number of the subnode that holds it."""
    heap = _Heap(store, node)
    try:
        return {
            number << 16 | kind: value if value & 0x1F else heap.item(value)
            for number, kind, value in heap.records()
            if kind not in _IN_PLACE and value
        }
    except (struct.error, IndexError) as error:
        raise EvidenceError(f"the properties of item {node.number} are damaged") from error


class _Heap:
    def __init__(self, store: Store, node: Node) -> None:
        self._blocks = [store.read(store.block(at)) for at in store.leaves(node.data, store.block)]
        self._bits = store.layout.heap_bits
        self._left = 2 * sum(map(len, self._blocks))  # items that overlap would multiply

    def records(self) -> Iterator[tuple[int, ...]]:
        signature, header = struct.unpack_from("<2x2sI", self._blocks[0])
        levels, root = struct.unpack_from("<3xBI", self.item(header))
        if signature != _SIGNATURE:
            raise IndexError
        items = [root] if root else []
        for _ in range(levels):
            items = [one for at in items for (one,) in struct.iter_unpack("<2xI", self.item(at))]
        for item in items:
            yield from struct.iter_unpack("<HHI", self.item(item))

    def item(self, identifier: int) -> bytes:
        block, number = divmod(identifier >> 5, 1 << self._bits)
        data = self._blocks[block]
        (table,) = struct.unpack_from("<H", data)
        start, end = struct.unpack_from("<HH", data, table + 2 + 2 * number)
        self._left -= max(1, end - start)
        if self._left < 0:
            raise IndexError
        return data[start:end]
