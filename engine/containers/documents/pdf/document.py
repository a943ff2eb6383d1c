"""A PDF, open in PDFium. Pages are not rendered: each picture is taken by itself."""

import io
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.documents.pdf import pictures, strips
from facesieve.engine.containers.documents.pdf.leftovers import Leftovers
from facesieve.engine.containers.documents.pdf.survey import SecondReader, Survey
from facesieve.engine.errors import EvidenceError, Refused, Transient
from facesieve.engine.task import Area

_LOCK = threading.RLock()  # PDFium allows one thread at a time, even across documents
_SHOWN, _JOINED = "s", "j"
_MOST_FORM_DEPTH = 64  # past PDFium's own limit
_ENCRYPTED = (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY)


class Document(Container):
    """Keys are `PAGE.PICTURE`, both from 1. Page 0 holds the document's attachments.

    A key ends with `s` for a JPEG in the page's colours, and with `j` for strips that are joined.
    In a fill pattern it starts with `OBJECT-GENERATION-`.
    """

    limited = False  # the pixel limit applies instead: a blank scan expands a thousandfold

    def __init__(self, stream: BinaryIO) -> None:
        self._size, self._leftovers = stream.seek(0, io.SEEK_END), Leftovers(stream)
        self._second = SecondReader(stream)
        self._cell: tuple[int, int, Document] | None = None  # the pattern that was last used
        self._page: Any = None
        self._page_number = 0
        self._pictures: list[Any] = []
        self._annotations: list[Any] = []
        with _LOCK:
            try:
                self._pdf = pdfium.PdfDocument(stream)
            except pdfium.PdfiumError as error:
                if error.err_code in _ENCRYPTED:
                    raise Refused("the PDF is encrypted") from error
                raise EvidenceError(f"damaged PDF: {error}") from error

    def members(self) -> Iterator[Member]:
        damage = None
        with _LOCK:
            pages, attachments = len(self._pdf), self._pdf.count_attachments()
            names = [self._pdf.get_attachment(index).get_name() for index in range(attachments)]
            try:
                facts = self._second.survey()
            except Transient:
                raise
            except EvidenceError as error:
                facts, damage = Survey({}, []), error
        for page in range(1, pages + 1):
            yield from self._on_page(page, facts)
        for number, name in enumerate(names, 1):
            yield Member(f"0.{number}", f"attachments/{name}")
        for number, generation in facts.patterns:
            for member in self._pattern(number, generation)._on_page(1, facts):
                name = member.name.replace("page-1", f"pattern-{number}", 1)
                yield replace(member, key=f"{number}-{generation}-{member.key}", name=name)
        if damage:
            raise damage

    def open(self, key: str) -> BinaryIO:
        *pattern, place = key.split("-")
        if pattern:
            return self._pattern(*map(int, pattern)).open(place)
        page, number = map(int, place.rstrip(_SHOWN + _JOINED).split("."))
        with _LOCK:
            if place.endswith(_JOINED):
                return pictures.as_pnm(self._joined(page)[number - 1].pixels())
            found = (
                self._turn_to(page)[number - 1] if page else self._pdf.get_attachment(number - 1)
            )
            if isinstance(found, pdfium.PdfAttachment):
                return io.BytesIO(found.get_data())
            if place.endswith(_SHOWN) or pictures.extension(found) == "pnm":
                return pictures.as_pnm(pictures.samples(found))
            return io.BytesIO(found.get_data(decode_simple=True))

    def unread(self) -> Area:
        return Area.of([(0, self._size)])

    def has_given(self, start: int, content: BinaryIO) -> bool:
        return not self._leftovers.holds(start, content)

    def close(self) -> None:
        with _LOCK:
            self._leave_pattern()
            self._second.close()
            self._leave_page()
            self._pdf.close()

    def _on_page(self, page: int, facts: Survey) -> list[Member]:
        members = []
        with _LOCK:
            try:
                for number, found in enumerate(self._turn_to(page), 1):
                    is_shown = _is_image(found) and pictures.looks_different(found, facts)
                    key = f"{page}.{number}"
                    if _is_image(found) and pictures.extension(found) == "jpg":
                        self._leftovers.note(bytes(found.get_data(decode_simple=True)))
                    if not is_shown or pictures.is_damaged(found):  # its record then says so
                        members.append(Member(key, f"page-{page}/{_name(found, number)}"))
                    if is_shown:
                        members.append(Member(key + _SHOWN, f"page-{page}/image-{number}.pnm"))
                for number in range(1, len(self._joined(page)) + 1):
                    name = f"page-{page}/joined-{number}.pnm"
                    members.append(Member(f"{page}.{number}{_JOINED}", name))
            except pdfium.PdfiumError as error:
                problem = EvidenceError(f"damaged PDF page: {error}")
                members.append(Member(f"{page}.0", f"page-{page}", problem=problem))
        return members

    def _joined(self, page: int) -> list[strips.Joined]:
        images = list(filter(_is_image, self._turn_to(page)))
        return strips.joined(images) if len(images) > 1 else []

    def _pattern(self, number: int, generation: int) -> "Document":
        with _LOCK:
            if self._cell is None or self._cell[:2] != (number, generation):
                self._leave_pattern()
                cell = Document(self._second.pattern_as_pdf(number, generation))
                cell._leftovers = self._leftovers
                self._cell = number, generation, cell
            return self._cell[2]

    def _leave_pattern(self) -> None:
        if self._cell:
            self._cell[2].close()
        self._cell = None

    def _turn_to(self, number: int) -> list[Any]:
        if number != self._page_number:
            self._leave_page()
            self._page = self._pdf[number - 1]
            self._pictures = [*self._images(), *self._in_annotations()]
            self._page_number = number
        return self._pictures

    def _images(self, form: Any = None) -> Iterator[Any]:
        kinds = [pdfium_c.FPDF_PAGEOBJ_IMAGE]
        yield from self._page.get_objects(kinds, _MOST_FORM_DEPTH, form)

    def _in_annotations(self) -> Iterator[Any]:
        """Stamps, the photo fields of forms, and files pinned to the page."""
        for index in range(pdfium_c.FPDFPage_GetAnnotCount(self._page)):
            if not (annotation := pdfium_c.FPDFPage_GetAnnot(self._page, index)):
                continue
            self._annotations.append(annotation)
            if pinned := pdfium_c.FPDFAnnot_GetFileAttachment(annotation):
                yield pdfium.PdfAttachment(pinned, self._pdf)
            for place in range(pdfium_c.FPDFAnnot_GetObjectCount(annotation)):
                raw = pdfium_c.FPDFAnnot_GetObject(annotation, place)
                drawn = pdfium.PdfObject(raw, page=self._page, pdf=self._pdf)
                if drawn.type == pdfium_c.FPDF_PAGEOBJ_IMAGE:
                    yield drawn
                elif drawn.type == pdfium_c.FPDF_PAGEOBJ_FORM:
                    yield from self._images(drawn)

    def _leave_page(self) -> None:
        while self._annotations:
            pdfium_c.FPDFPage_CloseAnnot(self._annotations.pop())
        if self._page is not None:
            self._page.close()
        self._page, self._page_number, self._pictures = None, 0, []


def _is_image(found: Any) -> bool:
    return not isinstance(found, pdfium.PdfAttachment)


def _name(found: Any, number: int) -> str:
    if isinstance(found, pdfium.PdfAttachment):
        return str(found.get_name())
    return f"image-{number}.{pictures.extension(found)}"
