"""TNEF, the winmail.dat in which Outlook wraps a message's attachments ([MS-OXTNEF])."""

from collections.abc import Iterator

from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.mail import mapi
from facesieve.engine.errors import EvidenceError

_FIRST, _HEADER, _CHECKSUM = 6, 9, 2
_NEW_ATTACHMENT, _PROPERTY_LISTS = 0x9002, (0x9003, 0x9005)
_DAMAGED = -1
_AS_TAGS = {
    0x800C: mapi.TEXT << 16 | mapi.ANSI,
    0x800F: mapi.ATTACHED << 16 | mapi.BINARY,
    0x8010: mapi.FILE_NAME << 16 | mapi.ANSI,
    0x8011: mapi.RENDERING << 16 | mapi.BINARY,
}
_FIXED_SIZES = {1: 4, 2: 4, 3: 4, 4: 4, 5: 8, 6: 8, 7: 8, 10: 4, 11: 4, 20: 8, 0x40: 8, 0x48: 16}
_MANY, _NAMED, _GUID = 0x1000, 0x8000, 16


class Tnef(parts.Grouped):
    """A group is the message or one attachment, as `START.END`."""

    def groups(self) -> Iterator[str]:
        start, is_damaged = _FIRST, False
        for attribute, at, size in self._attributes(start, self.size):
            is_damaged = attribute == _DAMAGED or at + size > self.size
            if attribute == _NEW_ATTACHMENT:
                self.share = at / self.size
                yield f"{start}.{at - _HEADER}"
                start = at - _HEADER
        self.share = 1.0
        yield f"{start}.{self.size}"
        if is_damaged:
            raise EvidenceError("the TNEF is damaged or cut short")

    def contents(self, group: str) -> Iterator[parts.Part]:
        properties: dict[int, parts.Part] = {}
        others = []  # further values of a tag, and what is not understood
        for attribute, at, size in self._attributes(*map(int, group.split("."))):
            values = [(_AS_TAGS.get(attribute, 0), at, size)]
            if attribute in _PROPERTY_LISTS and at + size <= self.size:
                values = list(self._values(at, at + size))
            for tag, start, length in values:
                value = parts.span(f"attribute-{start}", self.stream, start, length)
                if tag and tag not in properties:
                    properties[tag] = value
                else:
                    others.append(value)
        yield from mapi.contents("", properties)
        yield from others

    def _attributes(self, at: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each one's number, offset and size. What follows damage is given as one more."""
        while at + _HEADER <= end:
            level, attribute, size = parts.fields("<BH2xI", self.stream, at)
            if level not in (1, 2):
                yield _DAMAGED, at, end - at
                return
            yield attribute, at + _HEADER, size
            at += _HEADER + size + _CHECKSUM

    def _values(self, at: int, end: int) -> Iterator[tuple[int, int, int]]:
        """The tag, offset and size of each value of variable size, and of any damaged rest."""
        at = last = at + 4

        def number() -> int:
            nonlocal at
            at += 4
            return int.from_bytes(parts.read_at(self.stream, at - 4, 4), "little")

        while at < end:
            last, tag = at, number()
            kind = tag & 0xFFFF & ~_MANY
            if tag >> 16 >= _NAMED:
                at += _GUID
                is_text, size = number(), number()
                at += _padded(size) if is_text else 0
            if kind in _FIXED_SIZES:
                count = number() if tag & _MANY else 1
                at += count * _FIXED_SIZES[kind]
            elif kind in (mapi.OBJECT, mapi.ANSI, mapi.UNICODE, mapi.BINARY):
                for _ in range(number()):
                    size, skip = number(), _GUID if kind == mapi.OBJECT else 0
                    if at + size > end:
                        at = end + 4
                        break
                    yield tag, at + skip, max(0, size - skip)
                    at += _padded(size)
            else:
                at = end + 4
        if at > end + 3:
            yield 0, last, max(0, end - last)


def _padded(size: int) -> int:
    return size + -size % 4
