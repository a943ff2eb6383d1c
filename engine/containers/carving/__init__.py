"""Carving: finding pictures and video in bytes that have no index.

A carved member's key says where its bytes lie, so `open_carved` needs no search:
`carved:START-END,START-END`, and for text then `:ENCODING:SIZE`.
"""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.carving import packed, structure, text
from facesieve.engine.containers.carving.ranges import in_ranges
from facesieve.engine.containers.carving.search import MARGIN, Search, Start, starts_in
from facesieve.engine.containers.carving.structure import Read, Shape
from facesieve.engine.containers.carving.text import Encoding
from facesieve.engine.containers.carving.view import View
from facesieve.engine.errors import Refused
from facesieve.engine.files.streams import forward_only, from_pieces, random_access, window
from facesieve.engine.task import Area, Extent, Stretch

KEY = "carved:"
CUT_ABOVE = 2 << 30  # a larger file is carved in ranges, while another worker hashes it
_RANGE = f"{KEY}range-"
_PIECE = 1 << 20
_MOST_FRAGMENTS = 32  # of one picture, since its key lists them
_OVERLAP = 8 << 20  # a recording goes this far into the next range, to reach a key frame
_MOST_RULED_OUT, _STEPS_TO_RULE_OUT = 1000, 32  # a lookout's limits, for a piece and for a start
_NEVER_FIRST = (*packed.KINDS, "matroska")
_SUFFIXES = {"jpeg": "jpg", "mpeg": "mpg", "dhav": "dav", "matroska": "mkv", "gzip": "gz"}
# Effort is counted in reads of a header. Real files take far fewer.
_EFFORT_GRACE, _BYTES_A_STEP, _STEPS_A_START = 1 << 20, 8, 8
_PLAIN_A_STEP, _TEXT_A_STEP = 8192, 128  # bytes that cost as much as such a read
# Files may overlap, so their sizes are limited too. A long video counts as no more than this.
_MOST_OVERLAP, _LONG_VIDEO = 16, 1 << 30


class Find(NamedTuple):
    format: str
    extents: list[Extent]
    size: int
    encoding: Encoding | None = None

    @property
    def start(self) -> int:
        return self.extents[0][0]

    @property
    def key(self) -> str:
        extents = ",".join(f"{start}-{end}" for start, end in self.extents)
        return KEY + extents + (f":{self.encoding}:{self.size}" if self.encoding else "")

    @property
    def suffix(self) -> str:
        return _SUFFIXES.get(self.format, self.format)

    def member(self) -> Member:
        name = f"carved-at-{self.start}.{self.suffix}"
        return Member(self.key, name, self.size, carved=True)


class Carver(Container):
    """The files in an area of a stream, or in all of it. Any format can fall back on this."""

    def __init__(
        self,
        stream: BinaryIO,
        area: Area | None = None,
        progress: Callable[[], None] = lambda: None,
        shared: bool = False,
        first: int = 0,
    ) -> None:
        """With `shared` the members of a large area are its ranges, for others to carve.

        `first` is what a `Lookout` found.
        """
        self._stream, self._progress, self._first = stream, progress, first
        self.is_known: Callable[[Find], bool] = lambda find: False  # it has a record already
        self._area = area or Area.of([(0, stream.seek(0, io.SEEK_END))])
        self._shared = shared
        self._effort = _EFFORT_GRACE + self._area.size // _BYTES_A_STEP
        self._room = _MOST_OVERLAP * (_LONG_VIDEO + self._area.size)

    def members(self) -> Iterator[Member]:
        if self._shared and len(ranges := list(in_ranges(self._area.stretches))) > 1:
            self.count = len(ranges)
            for start, area in ranges:
                yield Member(f"{_RANGE}{start}", f"[from byte {start}]", area.size, area=area)
        else:
            yield from (find.member() for find in self.finds() if not self.is_known(find))

    def open(self, key: str) -> BinaryIO:
        return open_carved(self._stream, key)

    def finds(self) -> Iterator[Find]:
        """In order. Damaged parts of the stream are stepped over, and then raised."""
        damage = None
        for stretch in self._area.stretches:
            view = View(self._stream, stretch.extents)
            yield from self._finds_in(stretch, view)
            damage = damage or view.damage
        if damage:
            raise damage

    def _finds_in(self, stretch: Stretch, view: View) -> Iterator[Find]:
        """Nothing is stepped over but a file's own parts: another may have overwritten it."""
        owned: dict[tuple[str, bool], int] = {}  # up to where each kind is a part of another file
        for at, kind, encoding in self._starts(stretch, view):
            if at < owned.get((kind, not encoding), 0):
                continue
            limit = view.size
            if kind in structure.RECORDINGS:
                if at < stretch.begin:
                    continue
                limit = stretch.end + _OVERLAP
            if kind in _NEVER_FIRST and not encoding and view.place(at) == 0:
                continue  # the file that is being carved
            self._spend(_STEPS_A_START)
            read = partial(_read_within, view, at, limit)
            if not (measured := _measure(kind, encoding, read, self._spend)):
                continue
            shape, stored = measured
            own = encoding.least_text(shape.own) if encoding else shape.own
            is_given = at >= stretch.begin and bool(shape.format)
            extents = view.extents(at, stored, _MOST_FRAGMENTS)
            size = shape.size if encoding else sum(end - start for start, end in extents)
            find = Find(shape.format, extents, size, encoding)
            # It stands for the pictures in it only if it is given whole.
            is_packed = is_given and kind in packed.KINDS
            if is_packed and (len(extents) == _MOST_FRAGMENTS or self.is_known(find)):
                continue
            for part in shape.parts:
                # A video that is not given here, as one that failed is not, leaves its frames.
                if is_given or part != "jpeg" or shape.format == "jpeg":
                    owned[part, not encoding] = max(owned.get((part, not encoding), 0), at + own)
            if shape.format == "jpeg" and not encoding:  # its XML may hold a thumbnail as text
                owned["jpeg", False] = at + own
            if is_given:
                self._room -= min(size, _LONG_VIDEO)
                self._spend(0)
                yield find

    def _starts(self, stretch: Stretch, view: View) -> Iterator[Start]:
        search = Search(self._first)
        last = min(stretch.end + MARGIN, view.size)
        for at, piece in view.pieces(self._first, last, _PIECE):
            self._progress()
            starts = []
            if at != search.end:  # after damage
                starts, search = search.feed(b"", is_last=True), Search(at)
            starts += search.feed(piece, is_last=at + len(piece) == last)
            yield from (start for start in starts if start.at < stretch.end)
        if search.end != last:
            yield from (start for start in search.feed(b"", True) if start.at < stretch.end)

    def _spend(self, steps: int) -> None:
        self._progress()
        self._effort -= steps
        if min(self._effort, self._room) < 0:
            raise Refused("past the limit on carving: it is full of false or overlapping headers")


def _read_within(view: View, start: int, limit: int, at: int, count: int) -> bytes:
    return view.read(start + at, max(0, min(count, limit - start - at)))


def _measure(
    kind: str, encoding: Encoding | None, read: Read, spend: Callable[[int], None]
) -> tuple[Shape, int] | None:
    """A file, and how many bytes hold it."""

    def charged(read: Read, bytes_a_step: int, at: int, count: int) -> bytes:
        spend(1 + len(found := read(at, count)) // bytes_a_step)
        return found

    def measure(read: Read) -> Shape | None:
        read = partial(charged, read, _PLAIN_A_STEP)
        if kind in packed.KINDS:
            return packed.measure(kind, read, partial(_holds_a_picture, spend))
        return structure.measure(kind, read)

    if encoding is None:
        shape = measure(read)
        return shape and (shape, shape.size)
    decoding = text.Decoding(partial(charged, read, _TEXT_A_STEP), encoding)
    shape = measure(decoding.read)
    return shape and (shape._replace(size=decoding.reach(shape.size)), decoding.text_read)


def _holds_a_picture(spend: Callable[[int], None], data: bytes) -> bool:
    def read(start: int, at: int, count: int) -> bytes:
        return data[start + at : start + at + count]

    spend(len(data) // _PLAIN_A_STEP)
    return any(
        (found := _measure(kind, encoding, partial(read, at), spend)) and found[0].format
        for at, kind, encoding in starts_in(data)
        if kind != "gzip"
    )


def open_carved(stream: BinaryIO, key: str) -> BinaryIO:
    if key.startswith(_RANGE):  # its task says which part
        return window(stream, 0, stream.seek(0, io.SEEK_END))
    places, *as_text = key.removeprefix(KEY).split(":")
    pairs = (place.split("-") for place in places.split(","))
    view = View(stream, [(int(start), int(end)) for start, end in pairs])
    if not as_text:
        return random_access(view.read_at, view.size)
    encoding, size = Encoding.parse(as_text[0]), int(as_text[1])
    return forward_only(from_pieces(text.first_bytes(view.read, encoding, size)))


class Lookout:
    """Watches bytes go by, as they are hashed, for the first place worth carving."""

    def __init__(self) -> None:
        self.first: int | None = None
        self._search = Search()

    def see(self, piece: bytes, is_last: bool = False) -> None:
        for at in range(0, len(piece) or 1, _PIECE):
            if self.first is not None:
                return
            is_end = is_last and at + _PIECE >= len(piece)
            for number, start in enumerate(self._search.feed(piece[at : at + _PIECE], is_end)):
                if number >= _MOST_RULED_OUT or self._may_be(start):
                    self.first = start.at
                    break

    def _may_be(self, start: Start) -> bool:
        """False only if the bytes in hand rule it out."""
        data, first, left = self._search.data, start.at - self._search.at, _STEPS_TO_RULE_OUT

        def spend(steps: int) -> None:
            nonlocal left
            if (left := left - steps) < 0:
                raise EOFError

        def read(at: int, count: int) -> bytes:
            if first + at + count > len(data):
                raise EOFError
            return data[first + at : first + at + count]

        try:
            return bool(_measure(start.kind, start.encoding, read, spend))
        except EOFError:
            return True
