"""7z archives. Members share compressed blocks, so they are read in order."""

import io
import struct
import zlib
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, BinaryIO

from facesieve.engine.container import LINK, Container, Member, utc_time
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import forward_only, from_pieces, read_some, rewindable, window
from facesieve.engine.task import Area

_PIECE = 1 << 20
_BCJ2, _AES = b"\x03\x03\x01\x1b", b"\x06\xf1\x07\x01"


def sniff(head: bytes, tail: bytes) -> str | None:
    return "7z" if head.startswith(b"7z\xbc\xaf\x27\x1c") else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return SevenZip(stream)


class SevenZip(Container):
    """py7zr's own extraction pushes members to paths, so we pull from its decompressors."""

    sequential = True

    def __init__(self, stream: BinaryIO) -> None:
        import py7zr

        try:
            self._archive: Any = py7zr.SevenZipFile(stream)
        except py7zr.PasswordRequired:
            raise Refused("encrypted") from None
        self._stream = stream
        self.count = len(self._archive.files)
        self._current: tuple[BinaryIO, int, Any] | None = None  # a block, an offset, an entry

    def members(self) -> Iterator[Member]:
        extents = self._extents()
        folder, offset = None, 0
        block: BinaryIO | Refused = self._stream
        for index, entry in enumerate(self._archive.files):
            if entry.is_directory and entry.emptystream:
                continue
            if entry.folder is not None and entry.folder is not folder:
                folder, offset = entry.folder, 0
                block = self._block(folder, extents[id(folder)])
            written = entry.lastwritetime and entry.lastwritetime.totimestamp()
            member = Member(str(index), entry.filename, entry.uncompressed, utc_time(written))
            if entry.is_symlink and entry.uncompressed <= 4096:
                member.skipped = LINK
            elif not isinstance(block, Refused):
                self._current = block, offset, entry
            elif entry.uncompressed:
                member.problem = block
            else:
                self._current = self._stream, 0, entry
            yield member
            offset += entry.uncompressed

    def open(self, key: str) -> BinaryIO:
        assert self._current is not None
        block, offset, entry = self._current
        content, checksum = window(block, offset, entry.uncompressed), 0

        def read(count: int) -> bytes:
            nonlocal checksum
            piece = read_some(content, count)
            checksum = zlib.crc32(piece, checksum)
            if not piece and entry.crc32 not in (None, checksum):
                raise EvidenceError("the 7z checksum does not match")
            return piece

        return forward_only(read)

    def unread(self) -> Area:
        """What follows its index."""
        self._stream.seek(12)
        end = 32 + sum(struct.unpack("<QQ", self._stream.read(16)))
        return Area.of([(end, self._stream.seek(0, io.SEEK_END))])

    def _extents(self) -> dict[int, list[int]]:
        """Where each of a block's compressed streams starts, and where the last ends."""
        streams = getattr(self._archive.header, "main_streams", None)
        if streams is None:
            return {}
        first = self._archive.afterheader + streams.packinfo.packpos
        starts = list(accumulate(streams.packinfo.packsizes, initial=first))
        extents, index = {}, 0
        for folder in streams.unpackinfo.folders:
            count = sum(coder["numinstreams"] for coder in folder.coders) - len(folder.bindpairs)
            extents[id(folder)] = starts[index : index + count + 1]
            index += count
        return extents

    def _block(self, folder: Any, starts: list[int]) -> BinaryIO | Refused:
        import py7zr

        try:
            if any(coder["method"] == _BCJ2 for coder in folder.coders):
                return self._filtered(folder, starts)
            decompressor = folder.get_decompressor(starts[-1] - starts[0], reset=True)
        except py7zr.PasswordRequired:
            return Refused("encrypted")
        except py7zr.UnsupportedCompressionMethodError as error:
            return Refused(f"unsupported 7z compression ({error.message})")
        folder.decompressor = None  # or every block's dictionary would stay in memory
        packed = window(self._stream, starts[0], starts[-1] - starts[0])
        return self._unpacked(decompressor, packed, folder.get_unpack_size())

    def _filtered(self, folder: Any, starts: list[int]) -> BinaryIO | Refused:
        """Each of BCJ2's four inputs is a stream of the archive, or one coder's output."""
        from py7zr.compressor import SevenZipDecompressor

        from facesieve.engine.containers.archives import bcj2

        coders = folder.coders
        firsts = list(accumulate((coder["numinstreams"] for coder in coders), initial=0))
        bound = {pair.incoder: pair.outcoder for pair in folder.bindpairs}
        places = dict(zip(folder.packed_indices, pairwise(starts), strict=True))
        first = firsts[[coder["method"] for coder in coders].index(_BCJ2)]
        inputs = []
        for number in range(first, first + 4):
            coder = bound.get(number)
            if (place := places.get(number if coder is None else firsts[coder])) is None:
                is_encrypted = any(coder["method"] == _AES for coder in coders)
                return Refused("encrypted" if is_encrypted else "unsupported 7z compression (BCJ2)")
            packed = window(self._stream, place[0], place[1] - place[0])
            if coder is not None:
                size = folder.unpacksizes[coder]
                unpacker = SevenZipDecompressor([coders[coder]], place[1] - place[0], [size], None)
                packed = self._unpacked(unpacker, packed, size)
            inputs.append(packed)
        main, calls, jumps, coded = inputs
        return rewindable(
            from_pieces(bcj2.decode(main, calls, jumps, coded, folder.get_unpack_size()))
        )

    def _unpacked(self, decompressor: Any, packed: BinaryIO, left: int) -> BinaryIO:
        nothing = window(self._stream, 0, 0)

        def read(count: int) -> bytes:
            nonlocal left
            while left:
                # py7zr reads on each call, wanted or not, and would pile up the whole archive.
                hungry = getattr(decompressor.chain[0], "needs_input", True)
                before = packed.tell()
                piece = decompressor.decompress(packed if hungry else nothing, min(_PIECE, left))
                if piece or (hungry and packed.tell() == before):
                    left -= len(piece)
                    return bytes(piece)
                if getattr(decompressor.chain[0], "eof", False):
                    break
            return b""

        return rewindable(read)
