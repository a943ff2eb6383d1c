"""The table of contents of a HEIC file: its items, their properties and their bytes."""

from collections import defaultdict
from dataclasses import dataclass, field

from facesieve.engine.errors import EvidenceError
from facesieve.engine.media.boxes import boxes
from facesieve.engine.media.pixels import orientation_of

_MOST_ITEMS = 65_535
_NOT_PICTURES = (b"Exif", b"mime", b"uri ", b"tmap", b"rgan", b"mski", b"")


@dataclass(slots=True)
class Item:
    kind: bytes = b""
    properties: list[tuple[bytes, bytes]] = field(default_factory=list)  # in the order they apply
    references: dict[bytes, list[int]] = field(default_factory=dict)
    content: bytes | memoryview = b""  # as much of it as the file holds
    is_hidden: bool = False

    def get(self, kind: bytes) -> bytes:
        return dict(self.properties)[kind]


class _Fields:
    """Reads big-endian numbers from a box that opens with a version and flags."""

    def __init__(self, body: bytes) -> None:
        self._body, self.at = body, 0
        self.version, self.flags = self.take(1), self.take(3)

    def take(self, size: int) -> int:
        self.at += size
        if self.at > len(self._body):
            raise ValueError("a box is cut short")
        return int.from_bytes(self._body[self.at - size : self.at])

    def count(self, size: int) -> range:
        count = self.take(size)
        if count > _MOST_ITEMS:
            raise ValueError("too many items")
        return range(count)


def read_items(data: bytes) -> tuple[int, dict[int, Item]]:
    """The primary item's number, and every item."""
    try:
        return _read_items(data)
    except (ValueError, LookupError):
        raise EvidenceError("damaged HEIC: its list of pictures cannot be read") from None


def photos_of(primary: int, items: dict[int, Item]) -> list[Item]:
    """The primary photo, then the others in libheif's order. Its own tiles are not others."""
    parts = {number for item in items.values() for number in item.references.get(b"dimg", ())}
    others = [
        number
        for number, item in sorted(items.items())
        if number != primary
        and item.kind not in _NOT_PICTURES
        and not item.references.keys() & {b"thmb", b"auxl"}
        and not (item.is_hidden and number in parts)
    ]
    if parts.issuperset(others):
        others = []
    others.sort(key=lambda number: items[number].is_hidden)
    return [items.get(primary, Item()), *(items[number] for number in others)]


def orientation_of_item(item: Item) -> int:
    turns, mirrored = 0, False
    for kind, body in item.properties:
        if kind == b"irot":
            turns += -(body[0] & 3) if mirrored else body[0] & 3
        elif kind == b"imir":  # 0 swaps top and bottom, which is a half turn and a mirror
            turns, mirrored = turns + (0 if body[0] & 1 else 2), not mirrored
    return orientation_of(turns, mirrored)


def _read_items(data: bytes) -> tuple[int, dict[int, Item]]:
    start, end = {kind: (start, end) for kind, start, end in boxes(data)}[b"meta"]
    meta = dict(_children(data[start:end], 4))
    items: dict[int, Item] = defaultdict(Item)
    for _, body in _children(meta[b"iinf"], 8 if meta[b"iinf"][0] else 6):
        fields = _Fields(body)
        number = fields.take(4 if fields.version > 2 else 2)
        items[number].kind = body[fields.at + 2 : fields.at + 6]
        items[number].is_hidden = bool(fields.flags & 1)
    _read_references(meta.get(b"iref", bytes(4)), items)
    parts = _children(meta[b"iprp"])
    properties = _children(dict(parts)[b"ipco"])
    for links in (body for kind, body in parts if kind == b"ipma"):
        _read_properties(links, properties, items)
    _read_locations(meta[b"iloc"], (memoryview(data), memoryview(meta.get(b"idat", b""))), items)
    return int.from_bytes(meta[b"pitm"][4:]), dict(items)


def _children(body: bytes, at: int = 0) -> list[tuple[bytes, bytes]]:
    return [(kind, body[start:end]) for kind, start, end in boxes(body, at)]


def _read_references(box: bytes, items: dict[int, Item]) -> None:
    size = 4 if box[0] else 2
    for kind, body in _children(box, 4):
        fields = _Fields(bytes(4) + body)
        item = items[fields.take(size)]
        item.references[kind] = [fields.take(size) for _ in fields.count(2)]


def _read_properties(
    box: bytes, properties: list[tuple[bytes, bytes]], items: dict[int, Item]
) -> None:
    fields = _Fields(box)
    size, mask = (2, 0x7FFF) if fields.flags & 1 else (1, 0x7F)
    for _ in fields.count(4):
        item = items[fields.take(4 if fields.version else 2)]
        numbers = [fields.take(size) & mask for _ in fields.count(1)]
        item.properties = [properties[number - 1] for number in numbers if number]


def _read_locations(box: bytes, stores: tuple[memoryview, ...], items: dict[int, Item]) -> None:
    fields = _Fields(box)
    offset_size, length_size = divmod(fields.take(1), 16)
    base_size, index_size = divmod(fields.take(1), 16)
    number_size, room = 4 if fields.version > 1 else 2, len(stores[0])
    for _ in fields.count(number_size):
        item = items[fields.take(number_size)]
        store = stores[fields.take(2) & 15 if fields.version else 0]
        is_in_another_file, base, pieces = fields.take(2), fields.take(base_size), []
        for _ in fields.count(2):
            fields.take(index_size if fields.version else 0)
            start, length = base + fields.take(offset_size), fields.take(length_size)
            pieces.append(store[start : start + length if length else None])
        if len(pieces) > 1 and (room := room - sum(map(len, pieces))) < 0:
            raise ValueError("the items' pieces are larger than the file")
        if not is_in_another_file:
            item.content = pieces[0] if len(pieces) == 1 else b"".join(pieces)
