"""LVM's logical volumes, found by the text that each physical volume keeps near its start.

libvslvm would read the plain ones, but cannot say where they lie, which carving needs to know.
"""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.disk.image import Image
from facesieve.engine.containers.disk.inner import members_of
from facesieve.engine.containers.disk.mapped import Absent, Listed, Mapped, Run
from facesieve.engine.containers.disk.space import Space
from facesieve.engine.containers.disk.tsk import SECTOR
from facesieve.engine.errors import EvidenceError, Refused

_MOST_TEXT = 16 << 20
_TOKEN = re.compile(r'#.*|("(?:[^"\\]|\\.)*"|[\w.+-]+|[{}\[\]])')
_DAMAGED = "the LVM volume's description is damaged or missing"
_ELSEWHERE = "a part of this LVM volume lies on another disk: activate it read-only, and scan that"
_UNREAD = "a thin, cached, RAID or snapshot volume of LVM: activate it read-only, and scan that"


class _Label(NamedTuple):
    identity: str
    size: int
    text: str


class _Volume(NamedTuple):
    image: Image | None  # None if it is of a kind that we cannot read
    extents: list[tuple[int, int]]  # on the disk


def is_physical(head: bytes) -> bool:
    return head.startswith(b"LABELONE", SECTOR)


class Group:
    """As seen from one physical volume. A key is a volume's name, a slash, and a key in it."""

    def __init__(
        self, image: Image, start: int, others: Iterable[int], disk: Callable[[Image], Container]
    ) -> None:
        """`others` are where the disk's physical volumes start, and `disk` opens a logical one."""
        self._image, self._start, self._disk = image, start, disk
        self._disks: dict[str, Container] = {}
        try:
            own = _label(image, start)
            self.size = own.size
            self._starts = {_label(image, at).identity: at for at in others} | {own.identity: start}
            group = next(value for value in _parse(own.text).values() if isinstance(value, dict))
            self._places = self._physical(group)
            self._volumes = dict(self._logical(group))
        except (LookupError, StopIteration, TypeError, AttributeError, ValueError, struct.error):
            raise EvidenceError(_DAMAGED) from None  # what a text of another shape gives

    def members(self, space: Space) -> Iterator[Member]:
        """The group's first physical volume lists them all."""
        is_first = self._start <= min((start for start, _ in self._places.values()), default=0)
        for name, volume in self._volumes.items():
            for extent in volume.extents:
                space.claim(*extent)
            if is_first and volume.image is None:
                yield Member(name, name, problem=Refused(_UNREAD))
            elif is_first:
                yield from members_of(self._opened(name), name, name, f"{self._start}:")

    def open(self, key: str) -> BinaryIO:
        name, _, inner = key.partition("/")
        return self._opened(name).open(inner)

    def _opened(self, name: str) -> Container:
        if name not in self._disks:
            image = self._volumes[name].image
            assert image is not None
            self._disks[name] = self._disk(image)
        return self._disks[name]

    def _physical(self, group: Any) -> dict[str, tuple[int, int]]:
        """For those on this disk, where each starts and where its extents do."""
        places = {}
        for name, volume in group["physical_volumes"].items():
            if (start := self._starts.get(volume["id"].replace("-", ""))) is not None:
                places[name] = start, start + _count(volume["pe_start"]) * SECTOR
        return places

    def _logical(self, group: Any) -> Iterator[tuple[str, _Volume]]:
        """Hidden ones are parts of others, and are left to the carver."""
        unit = _count(group["extent_size"]) * SECTOR
        for name, volume in group.get("logical_volumes", {}).items():
            segments = [value for value in volume.values() if isinstance(value, dict)]
            kinds = {segment["type"] for segment in segments}
            if "VISIBLE" in volume["status"] and kinds == {"striped"}:
                yield name, self._joined(segments, unit)
            elif "VISIBLE" in volume["status"]:
                yield name, _Volume(None, [])

    def _joined(self, segments: list[Any], unit: int) -> _Volume:
        runs, extents, absent = [], [], Absent(Refused(_ELSEWHERE))
        for segment in segments:
            size, listed = _count(segment["extent_count"]) * unit, segment["stripes"]
            stripes: list[Run] = []
            for name, extent in zip(listed[::2], listed[1::2], strict=True):
                stripe = Run(2 * size // len(listed), absent)
                if name in self._places:
                    stripe = Run(
                        stripe.size, self._image, self._places[name][1] + _count(extent) * unit
                    )
                    extents.append((stripe.offset, stripe.offset + stripe.size))
                stripes.append(stripe)
            run = stripes[0]
            if len(stripes) > 1:
                run = Run(size, _Striped(stripes, max(1, _count(segment["stripe_size"])) * SECTOR))
            runs.append((_count(segment["start_extent"]) * unit, run))
        image = Listed(runs, max(start + run.size for start, run in runs), absent)
        if image.size >> 62:
            raise ValueError("an impossible size")
        if sum(end - start for start, end in extents) < image.size:
            image.damage = absent.damage
        return _Volume(image, extents)


class _Striped(Mapped):
    def __init__(self, stripes: list[Run], width: int) -> None:
        self._stripes, self._width = stripes, width
        self.size = sum(stripe.size for stripe in stripes)

    def locate(self, offset: int) -> Run:
        number, skip = divmod(offset, self._width)
        row, column = divmod(number, len(self._stripes))
        stripe = self._stripes[column]
        return Run(self._width - skip, stripe.source, stripe.offset + row * self._width + skip)

    def stored(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        yield start, end


def _label(image: Image, start: int) -> _Label:
    """After the label come a list of data areas and one of text areas, each ended by zeros."""
    head = image.read_at(start, 4 * SECTOR)
    at = head.index(b"LABELONE")
    at += struct.unpack_from("<I", head, at + 20)[0]
    identity, size = struct.unpack_from("<32sQ", head, at)
    areas = [struct.unpack_from("<QQ", head, at + 40 + 16 * n) for n in range(8)]
    area, room = areas[areas.index((0, 0)) + 1]
    text = b""
    if area:
        offset, length = struct.unpack("<QQ", image.read_at(start + area + 40, 16))
        length = min(length, _MOST_TEXT)
        text = image.read_at(start + area + offset, max(0, min(length, room - offset)))
        text += image.read_at(start + area + SECTOR, length - len(text))  # it is a ring
    return _Label(identity.decode("latin-1"), size, text.decode(errors="replace"))


def _parse(text: str) -> dict[str, Any]:
    """Sections in braces, and settings whose values are numbers, strings or lists of those."""
    sections: list[dict[str, Any]] = [{}]
    tokens = filter(None, _TOKEN.findall(text))
    for name in tokens:
        if name == "}":
            sections.pop()
        elif (token := next(tokens)) == "{":
            sections.append(sections[-1].setdefault(name, {}))
        elif token == "[":
            sections[-1][name] = [_value(item) for item in iter(tokens.__next__, "]")]
        else:
            sections[-1][name] = _value(token)
    return sections[0]


def _value(token: str) -> int | str:
    return int(token) if token.isdecimal() else token.strip('"')


def _count(value: object) -> int:
    if not isinstance(value, int):
        raise ValueError("not a number")
    return value
