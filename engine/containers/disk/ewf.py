"""E01, Ex01 and S01 images, which hold a disk as chunks with checksums."""

import itertools
from collections.abc import Callable
from functools import lru_cache, partial
from typing import BinaryIO

import pyewf

from facesieve.engine.containers.disk.ewf_chunks import SECTION_BYTES, Chunks, segment_number
from facesieve.engine.containers.disk.image import Image, Joined
from facesieve.engine.errors import EvidenceError, MissingPart
from facesieve.engine.files import reads, segments
from facesieve.engine.files.streams import random_access

_INCOMPLETE = "the E01 image is cut short, or a later segment is missing"
_MOST_COUNTED = 1000


def is_later_segment(stream: BinaryIO) -> bool:
    stream.seek(0)
    return segment_number(stream.read(16)) > 1


class Ewf(Image):
    """libewf reads the headers, and the chunks that `Chunks` cannot. It opens no file itself."""

    def __init__(self, stream: BinaryIO, path: str | None) -> None:
        self._files = files = Joined(stream, segments.later_segments(path) if path else [])
        self._failure: Exception | None = None  # of a read by libewf
        self._chunk = lru_cache(8)(self._read_chunk)
        self._library = pyewf.handle()
        try:
            spans = self._spans()
            self._open_library(spans)
            self.size = self._library.get_media_size()
            self._chunk_bytes: int = self._library.get_chunk_size()
            if not self._chunk_bytes:
                raise self.damage or EvidenceError("damaged E01 image: it gives no chunk size")
            self._chunks = Chunks(files.read_at, spans, self._chunk_bytes)
        except BaseException:
            files.close()
            raise

    def read_at(self, offset: int, count: int) -> bytes:
        if offset + count > self.size:
            raise MissingPart("the E01 image holds only a part of the disk")
        first, skip = divmod(offset, self._chunk_bytes)
        end = -(-(offset + count) // self._chunk_bytes)
        return b"".join(map(self._chunk, range(first, end)))[skip : skip + count]

    def verify(self, progress: Callable[[], None]) -> None:
        bad: list[int] = []
        for offset in range(0, self.size, self._chunk_bytes):
            progress()
            try:
                self._read_chunk(offset // self._chunk_bytes)
            except MissingPart:  # the listing tells of that
                break
            except _BadChunk:
                bad.append(offset)
                if len(bad) == _MOST_COUNTED:
                    break
        if bad:
            count = f"{len(bad):,} or more" if len(bad) == _MOST_COUNTED else len(bad)
            chunks = "a bad chunk" if count == 1 else f"{count} bad chunks, the first"
            raise EvidenceError(f"the E01 image has {chunks} at byte {bad[0]:,} of the disk")

    def close(self) -> None:
        self._library.close()
        self._files.close()

    def _spans(self) -> list[range]:
        """Where the segments lie in `_files`, up to the one that says that it is the last."""
        spans = []
        for number, (start, end) in enumerate(itertools.pairwise(self._files.starts), 1):
            if end - start < SECTION_BYTES:
                break
            if segment_number(self._files.read_at(start, 16)) != number:
                break
            spans.append(range(start, end))
            # The last section says "done", by name in version 1 and by number in version 2.
            last = self._files.read_at(end - SECTION_BYTES, SECTION_BYTES)
            if last.startswith(b"done\0") or last.startswith(b"\x0f\0\0\0", 12):
                return spans
            if not (last.startswith(b"next\0") or last.startswith(b"\x0d\0\0\0", 12)):
                break
        self.damage = MissingPart(_INCOMPLETE)
        return spans

    def _open_library(self, spans: list[range]) -> None:
        if not spans:
            raise MissingPart(_INCOMPLETE)
        files = [random_access(partial(self._serve, span.start), len(span)) for span in spans]
        try:
            self._library.open_file_objects(files)
        except OSError as error:
            reads.check()
            cause = str(error).split(". ")[0]
            raise self.damage or EvidenceError(f"damaged E01 image: {cause}") from None
        reads.check()

    def _serve(self, start: int, offset: int, count: int) -> bytes:
        try:
            return self._files.read_at(start + offset, count)
        except Exception as error:
            self._failure = error
            raise

    def _read_chunk(self, number: int) -> bytes:
        offset = number * self._chunk_bytes
        size = min(self._chunk_bytes, self.size - offset)
        try:
            return self._chunks.read(number, size)
        except ValueError:
            self._failure = None
        try:
            chunk = bytes(self._library.read_buffer_at_offset(size, offset))
        except OSError:
            chunk = b""
        reads.check()
        if self._failure:
            raise self._failure
        # libewf gives zeros for a chunk that is bad or missing, and does not say so.
        if len(chunk) == size and chunk.count(0) < size:
            return chunk
        if self.damage and number >= self._chunks.count:
            raise MissingPart(_INCOMPLETE)
        raise _BadChunk(f"the E01 image has a bad chunk at byte {offset:,} of the disk")


class _BadChunk(EvidenceError):
    pass
