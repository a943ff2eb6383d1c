"""ZIP archives, and so also UFDR reports, office documents and app packages."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import takewhile
from stat import S_ISLNK
from typing import TYPE_CHECKING, BinaryIO

from facesieve.engine.container import LINK, SMALL_BYTES, Container, Member
from facesieve.engine.containers import split
from facesieve.engine.containers.archives import spanned
from facesieve.engine.errors import EvidenceError, MissingPart, Refused
from facesieve.engine.files.beside import Beside
from facesieve.engine.files.streams import (
    forward_only,
    from_pieces,
    random_access,
    read_some,
    window,
)
from facesieve.engine.record import name_from_bytes
from facesieve.engine.task import Area, Extent

if TYPE_CHECKING:
    from zipfile import ZipInfo

_LOCAL = struct.Struct("<4s2xHHHHIIIHH")
_LOCAL_MAGIC, _END_MAGIC = b"PK\x03\x04", b"PK\x05\x06"
_SPANNED = b"PK\x07\x08"  # before the first member of a split archive
_ENCRYPTED, _SIZES_FOLLOW, _UTF8 = 0x1, 0x8, 0x800
_STORED, _DEFLATE, _DEFLATE64, _BZIP2, _LZMA, _ZSTD, _XZ = 0, 8, 9, 12, 14, 93, 95
_METHODS = (_STORED, _DEFLATE, _DEFLATE64, _BZIP2, _LZMA, _ZSTD, _XZ)
_LEAST_GAP = 200  # less is a header's optional fields, or too little for a face
_PIECE = 256 * 1024
_WRONG_CHECKSUM = "the ZIP checksum does not match"


def sniff(head: bytes, tail: bytes) -> str | None:
    if head.startswith((_LOCAL_MAGIC, _END_MAGIC, _SPANNED + _LOCAL_MAGIC)):
        return "zip"
    end = tail.rfind(_END_MAGIC)  # after other bytes, as in a self-extracting program
    if end >= 0 and end + 22 + int.from_bytes(tail[end + 20 : end + 22], "little") == len(tail):
        return "zip"
    return None


def open_among(format: str, stream: BinaryIO, beside: Beside) -> Container:
    if parts := spanned.open_parts(stream, beside):
        return _Spanned(parts)
    stream.seek(0)
    if stream.read(8) == _SPANNED + _LOCAL_MAGIC and not spanned.has_end(stream):
        return split.Unfinished(Zip(stream), always=True)
    return Zip(stream)


takes = spanned.takes


class Zip(Container):
    """`zipfile` reads the index. Members are read here, so that a damaged one is still scanned."""

    def __init__(self, stream: BinaryIO) -> None:
        import zipfile

        self._stream = stream
        self._damage: str | None = None
        try:
            self._entries = zipfile.ZipFile(stream).infolist()
        except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError, OSError) as error:
            self._damage = f"the ZIP index is missing or damaged ({error})"
            self._entries = list(_without_index(stream))
        else:
            self._settle_index()
        self.count = len(self._entries)

    def _settle_index(self) -> None:
        """The index found in a cut archive may be that of a ZIP stored inside it."""
        first = min((entry.header_offset for entry in self._entries), default=0)
        found = _without_index(self._stream)
        if first > 0 and (earlier := list(takewhile(lambda e: e.header_offset < first, found))):
            self._damage = "the ZIP index leaves out some members"
            self._entries = earlier + self._entries

    def members(self) -> Iterator[Member]:
        for index, entry in enumerate(self._entries):
            if entry.filename.endswith("/") and not entry.file_size:
                continue
            member = Member(str(index), _name(entry), entry.file_size)
            with suppress(ValueError):
                member.modified = datetime(*entry.date_time)
            if entry.flag_bits & _ENCRYPTED:
                member.problem = Refused("encrypted")
            elif entry.compress_type not in _METHODS:
                member.problem = Refused(f"unsupported ZIP compression ({entry.compress_type})")
            elif S_ISLNK(entry.external_attr >> 16) and entry.file_size <= 4096:
                member.skipped = LINK
            yield member
        if self._damage:
            raise EvidenceError(self._damage)

    def open(self, key: str) -> BinaryIO:
        entry = self._entries[int(key)]
        start = self._data_start(entry)
        if entry.compress_type == _STORED:
            if entry.file_size > SMALL_BYTES:
                return _checked_in_place(window(self._stream, start, entry.file_size), entry)
            with suppress(EvidenceError):  # the common case, with no copies
                self._stream.seek(start)
                if zlib.crc32(content := self._stream.read(entry.file_size)) == entry.CRC:
                    return io.BytesIO(content)
        packed = window(self._stream, start, entry.compress_size)
        return _checked(_unpacker(entry.compress_type, packed), entry)

    def unread(self) -> Area:
        """What lies before, between and after the members, as a program or a removed one does."""
        gaps: list[Extent] = []
        at, last = 0, None
        entries = sorted(self._covered(), key=lambda entry: entry.header_offset)
        for entry in (*entries, None):
            start = entry.header_offset if entry else self._stream.seek(0, io.SEEK_END)
            if last and start - at > _LEAST_GAP:
                with suppress(EvidenceError, struct.error):
                    at = max(at, self._data_start(last) + last.compress_size)
            if start - at > _LEAST_GAP:
                gaps.append((at, start))
            if last := entry:  # at least, as its own header is yet to be read
                at = max(at, start + _LOCAL.size + len(entry.filename) + entry.compress_size)
        return Area.of(gaps)

    def _covered(self) -> list[ZipInfo]:
        return self._entries

    def _data_start(self, entry: ZipInfo) -> int:
        self._stream.seek(entry.header_offset)
        magic, *_, name_size, extra_size = _LOCAL.unpack(self._stream.read(_LOCAL.size))
        if magic != _LOCAL_MAGIC:
            raise EvidenceError("the member's ZIP header is damaged")
        return int(entry.header_offset + _LOCAL.size + name_size + extra_size)


class _Spanned(Zip):
    """An archive in parts. Its index gives each member's place within the part where it starts."""

    def __init__(self, parts: spanned.Parts) -> None:
        self._parts, self.other_bytes = parts, parts.other_bytes
        self._lost: dict[str, MissingPart] = {}
        super().__init__(parts.stream)

    def members(self) -> Iterator[Member]:
        missing = self._parts.missing
        with split.blaming(missing):
            for member in super().members():
                member.problem = member.problem or self._lost.get(member.key)
                yield member
        if missing:
            raise missing

    def unread(self) -> Area:
        return Area([])  # its places are not those of any one file

    def _settle_index(self) -> None:
        for index, entry in enumerate(self._entries):
            try:
                entry.header_offset = self._parts.place(entry)
            except MissingPart as error:
                self._lost[str(index)] = error


def _name(entry: ZipInfo) -> str:
    """Many tools write UTF-8 without saying so. The format's own default is code page 437."""
    if not entry.flag_bits & _UTF8:
        raw = entry.orig_filename.encode("cp437")
        if entry.create_system == 3:  # Unix: a name is whatever bytes it was
            return name_from_bytes(raw)
        with suppress(UnicodeDecodeError):
            return raw.decode()
    return entry.orig_filename


def _unpacker(method: int, packed: BinaryIO) -> Callable[[int], bytes]:
    from facesieve.engine.containers.archives.compressed import decompressed

    if method == _STORED:
        return partial(read_some, packed)
    if method in (_BZIP2, _ZSTD, _XZ):
        return decompressed({_BZIP2: "bzip2", _ZSTD: "zstd", _XZ: "xz"}[method], packed).read1
    if method == _LZMA:  # as an .lzma file, but for four bytes in front and no length
        properties = packed.read(9)[4:] + b"\xff" * 8
        pieces = iter([properties])
        alone = forward_only(lambda count: next(pieces, b"") or packed.read(count))
        return decompressed("xz", alone).read1
    if method == _DEFLATE64:  # Windows Explorer uses it for large files
        import inflate64

        inflater = inflate64.Inflater()
        return from_pieces(map(inflater.inflate, iter(lambda: packed.read(4096), b"")))
    return from_pieces(inflate(packed))


def inflate(packed: BinaryIO, window_bits: int = -zlib.MAX_WBITS) -> Iterator[bytes]:
    inflater = zlib.decompressobj(window_bits)
    while not inflater.eof:
        data = inflater.unconsumed_tail or read_some(packed, _PIECE)
        piece = inflater.decompress(data, 4 * _PIECE)
        if not data and not piece:
            return
        yield piece


def _checked(unpack: Callable[[int], bytes], entry: ZipInfo) -> BinaryIO:
    """Stops at the declared size, and reports damage only after giving all that there is."""
    left, checksum = entry.file_size, 0

    def read(count: int) -> bytes:
        nonlocal left, checksum
        piece = unpack(min(count, left)) if left else b""
        left, checksum = left - len(piece), zlib.crc32(piece, checksum)
        if not piece and (left or entry.CRC not in (checksum, -1)):
            raise EvidenceError("cut short" if left else _WRONG_CHECKSUM)
        return piece

    return forward_only(read)


def _checked_in_place(stored: BinaryIO, entry: ZipInfo) -> BinaryIO:
    """Seekable. The first reader to pass over all of it, as hashing does, hears of damage."""
    from imagecodecs import deflate_crc32  # several times as fast as zlib's

    summed, checksum, is_told = 0, 0, False

    def read_at(offset: int, count: int) -> bytes:
        nonlocal summed, checksum
        stored.seek(offset)
        piece = read_some(stored, count)
        if offset <= summed < offset + len(piece):
            checksum = deflate_crc32(piece[summed - offset :], checksum)
            summed = offset + len(piece)
        return piece

    def at_end() -> None:
        nonlocal is_told
        if summed == entry.file_size and checksum != entry.CRC and not is_told:
            is_told = True
            raise EvidenceError(_WRONG_CHECKSUM)

    return random_access(read_at, entry.file_size, at_end)


def _without_index(stream: BinaryIO) -> Iterator[ZipInfo]:
    """The members of a cut or carved archive, from the header in front of each."""
    from zipfile import ZipInfo

    stream.seek(0)
    offset = len(_SPANNED) if stream.read(len(_SPANNED)) == _SPANNED else 0
    while stream.seek(offset) >= 0 and len(header := stream.read(_LOCAL.size)) == _LOCAL.size:
        magic, flags, method, _, _, crc, packed, size, name, extra = _LOCAL.unpack(header)
        if magic != _LOCAL_MAGIC or (flags & _SIZES_FOLLOW and method != _DEFLATE):
            return
        entry = ZipInfo(stream.read(name).decode("cp437"))
        entry.date_time = (0, 0, 0, 0, 0, 0)  # unknown
        start = offset + _LOCAL.size + name + extra
        entry.header_offset, offset = offset, start + packed
        if flags & _SIZES_FOLLOW:
            packed, size = _measure_deflate(stream, start)
            stream.seek(start + packed)
            crc, offset = -1, start + packed + max(0, stream.read(28).find(_LOCAL_MAGIC))
        entry.flag_bits, entry.compress_type, entry.create_system = flags & ~_UTF8, method, 0
        entry.CRC, entry.compress_size, entry.file_size = crc, packed, size
        yield entry


def _measure_deflate(stream: BinaryIO, start: int) -> tuple[int, int]:
    """The packed and unpacked sizes of the deflate data at `start`, as far as it is sound."""
    inflater, packed, size = zlib.decompressobj(-zlib.MAX_WBITS), 0, 0
    stream.seek(start)
    with suppress(zlib.error):
        while not inflater.eof and (data := stream.read(16 * 1024)):
            size += len(inflater.decompress(data))
            packed += len(data) - len(inflater.unused_data)
    return packed, size + (not inflater.eof)  # a byte too many marks it as cut short
