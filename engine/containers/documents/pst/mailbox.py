"""The bodies and attachments in a mailbox, and the data that deleted items left in it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import BinaryIO

from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.mail import mapi
from facesieve.engine.containers.documents.pst.properties import has_properties, properties
from facesieve.engine.containers.documents.pst.store import Block, Node, Store, is_internal
from facesieve.engine.errors import EvidenceError, Refused

# The low five bits of a node's number.
_MESSAGES, _ATTACHMENT, _VALUE = (4, 8), 5, 0x1F
_ROOT_FOLDER = 0x122
_MOST_DEPTH = 64
_ATTACHED_OBJECT = mapi.ATTACHED << 16 | mapi.OBJECT


class Mailbox(parts.Grouped):
    """A group is a message's node, or `BLOCK.START.END`: lost data, and where its blocks lie."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self._store = Store(stream)
        self._folder = lru_cache(256)(self._folder_path)

    def groups(self) -> Iterator[str]:
        messages = [node.number for node in self._store.nodes() if node.number & 31 in _MESSAGES]
        for done, number in enumerate(messages := list(dict.fromkeys(messages)), 1):
            self.share = done / len(messages)
            yield str(number)
        yield from self._lost()
        if self._store.stated_size > self.size:
            raise parts.cut_short(self._store.stated_size)
        if self._store.damage:
            raise self._store.damage

    def contents(self, group: str) -> Iterator[parts.Part]:
        number, *place = map(int, group.split("."))
        if place:
            lost = _Lost((block.number, block) for block in self._store.unindexed(*place))
            part = self._data(f"unused/data-{lost[number].offset}", number, lost.__getitem__)
            yield replace(part, is_file=True, deleted=not self._store.damage)
        else:
            node = self._store.node(number)
            yield from self._item(node, f"{self._folder(node.parent)}message-{number}/", set(), 0)

    def _item(self, node: Node, folder: str, seen: set[Node], depth: int) -> Iterator[parts.Part]:
        """A message or an attachment, with all that is attached to it."""
        if depth > _MOST_DEPTH:
            raise Refused(f"past the limit of {_MOST_DEPTH // 2} messages, one inside another")
        if node in seen:
            return
        seen.add(node)
        subnodes, values = {}, {}
        try:
            subnodes = self._store.subnodes(node)
            values = self._values(node, subnodes)
        except EvidenceError as error:
            yield parts.unreadable(f"{folder}item-{node.number}", error)
        yield from mapi.contents(folder, values)
        for number, subnode in subnodes.items():
            if number & 31 == _ATTACHMENT:
                yield from self._item(subnode, folder, seen, depth + 1)
            elif number & 31 in _MESSAGES or (number & 31 == _VALUE and self._is_item(subnode)):
                yield from self._item(subnode, f"{folder}message-{number}/", seen, depth + 1)
            elif number & 31 == _VALUE:
                yield self._data(f"{folder}data-{number}", subnode.data, self._store.block)

    def _values(self, node: Node, subnodes: dict[int, Node]) -> dict[int, parts.Part]:
        """Takes the subnodes that hold them out of `subnodes`. An attached message stays there."""
        values = {}
        for tag, value in properties(self._store, node).items():
            if tag == _ATTACHED_OBJECT and isinstance(value, bytes):
                value = int.from_bytes(value[:4], "little")
                if value in subnodes and (
                    value & 31 in _MESSAGES or self._is_item(subnodes[value])
                ):
                    continue
            if isinstance(value, bytes):
                values[tag] = parts.held("", value)
            elif subnode := subnodes.pop(value, None):
                values[tag] = self._data("", subnode.data, self._store.block)
            else:
                values[tag] = parts.unreadable("", EvidenceError("the mailbox lacks this data"))
        return values

    def _is_item(self, node: Node) -> bool:
        try:
            return has_properties(self._store, node)
        except EvidenceError:
            return False

    def _data(self, name: str, number: int, find: Callable[[int], Block]) -> parts.Part:
        store = self._store

        def open() -> BinaryIO:
            return parts.streamed(store.read(find(leaf)) for leaf in store.leaves(number, find))

        try:
            return parts.Part(name, open, store.data_size(find(number)) if number else 0)
        except EvidenceError as error:
            return parts.unreadable(name, error)

    def _folder_path(self, number: int) -> str:
        path = ""
        with suppress(EvidenceError):
            for _ in range(_MOST_DEPTH):
                if number == _ROOT_FOLDER:
                    return path
                node = self._store.node(number)
                name = mapi.text(self._values(node, {}), mapi.DISPLAY_NAME)
                path, number = f"{name or number}/{path}", node.parent
        return f"lost/{path}"

    def _lost(self) -> Iterator[str]:
        """The data that no index reaches, if it holds something. The longest trees come first."""
        store = self._store
        lost = _Lost((block.number, block) for block in store.unindexed(0, self.size))
        sizes = {number: store.data_size(lost[number]) for number in filter(is_internal, lost)}
        taken: set[int] = set()
        for number in sorted(lost, key=lambda number: -sizes.get(number, 0)):
            blocks = self._take(number, lost, taken)
            leaves = [block for block in blocks if not is_internal(block.number)]
            if leaves and parts.holds_something(partial(parts.streamed, map(store.read, leaves))):
                end = max(block.offset + block.size for block in blocks) + 2 * store.layout.unit
                yield f"{number}.{min(block.offset for block in blocks)}.{end}"

    def _take(self, number: int, lost: "_Lost", taken: set[int]) -> list[Block]:
        """The blocks of a tree, as far as they survive and belong to no other."""
        blocks = []

        def find(number: int) -> Block:
            if number in taken:
                raise EvidenceError
            taken.add(number)
            blocks.append(lost[number])
            return blocks[-1]

        with suppress(EvidenceError):
            for leaf in self._store.leaves(number, find):
                find(leaf)
        return blocks


class _Lost(dict[int, Block]):
    def __missing__(self, number: int) -> Block:
        raise EvidenceError("the rest of this deleted data was overwritten")
