"""What PDFium does not tell: which pictures are recoloured, and what fill patterns hold.

Both are stated beside a stream, where a PDF is never compressed or encrypted. So a search of the
bytes shows whether a second reader, qpdf, is needed at all.
"""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

from facesieve.engine.errors import EvidenceError
from facesieve.engine.media.libraries import blamed_if_broken

_PIECE_BYTES = 1 << 20
_NEARBY = 1024  # bytes within which the entries of one picture are taken to lie
_CLUES = re.compile(
    rb"/(?:PatternType\s*1|(Decode)\s*(?!\[\s*(?:0(?:\.0*)?\s+1(?:\.0*)?\s*)+\])[\[\d])"
)
_STORED_WHOLE = re.compile(rb"/(?:DCT|JPX)Decode")
_DRAWS_OBJECT = re.compile(rb"(?<![A-Za-z])(?:Do|BI)(?![A-Za-z])")

Fingerprint = tuple[int, int]


class Survey(NamedTuple):
    # For each JPEG or JPEG 2000 with a `/Decode` that changes it: whether that is a plain negative.
    recoloured: dict[Fingerprint, bool]
    patterns: list[tuple[int, int]]  # that may draw a picture, by object number and generation


def fingerprint(stored: bytes) -> Fingerprint:
    return len(stored), zlib.crc32(stored)


class SecondReader:
    """Opens the PDF on first need."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._pdf: Any = None

    def survey(self) -> Survey:
        found = Survey({}, [])
        if not _has_clues(self._stream):
            return found
        with self._reading() as pikepdf:
            for each in self._pdf.objects:
                if not isinstance(each, pikepdf.Stream):
                    continue
                if each.get("/PatternType") == 1:
                    if _may_draw_picture(each):
                        found.patterns.append(each.objgen)
                elif isinstance(ranges := each.get("/Decode"), pikepdf.Array):
                    ends, usual = list(ranges), [0, 1] * (len(ranges) // 2)
                    if ends != usual and _STORED_WHOLE.search(each.stream_dict.unparse()):
                        found.recoloured[fingerprint(each.read_raw_bytes())] = ends == usual[::-1]
        return found

    def pattern_as_pdf(self, number: int, generation: int) -> BinaryIO:
        """A PDF whose one page draws the pattern's cell."""
        with self._reading() as pikepdf, pikepdf.new() as made:
            cell = self._pdf.get_object(number, generation)
            cell.Subtype = pikepdf.Name.Form
            pikepdf.Page(cell).remove_unreferenced_resources()
            page = made.add_blank_page()
            page.Resources = pikepdf.Dictionary(XObject={"/Cell": made.copy_foreign(cell)})
            page.Contents = made.make_stream(b"/Cell Do")
            as_stored = pikepdf.StreamDecodeLevel.none
            made.save(file := io.BytesIO(), compress_streams=False, stream_decode_level=as_stored)
        return file

    def close(self) -> None:
        if self._pdf is not None:
            self._pdf.close()

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        """Gives the library."""
        with blamed_if_broken("patterned pdf", lambda _, sound: _open(io.BytesIO(sound)).close()):
            import pikepdf

            try:
                if self._pdf is None:
                    self._pdf = _open(self._stream)
                yield pikepdf
            except (pikepdf.PdfError, pikepdf.PasswordError) as error:  # its text holds an address
                raise EvidenceError(
                    "damaged PDF: its patterns or colours cannot be read"
                ) from error


def _open(stream: BinaryIO) -> Any:
    import pikepdf

    stream.seek(0)
    return pikepdf.open(
        stream, access_mode=pikepdf.AccessMode.stream, inherit_page_attributes=False
    )


def _has_clues(stream: BinaryIO) -> bool:
    stream.seek(0)
    piece = b""
    while more := stream.read(_PIECE_BYTES):
        piece = piece[-2 * _NEARBY :] + more
        for clue in _CLUES.finditer(piece):
            start = max(clue.start() - _NEARBY, 0)
            if not clue[1] or _STORED_WHOLE.search(piece, start, clue.end() + _NEARBY):
                return True
    return False


def _may_draw_picture(pattern: Any) -> bool:
    import pikepdf

    try:
        return bool(_DRAWS_OBJECT.search(pattern.read_bytes()))
    except pikepdf.PdfError:
        return True  # so that its damage gets a record
