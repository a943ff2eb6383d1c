"""A PDF, open in PDFium. Pages are not rendered: pictures are taken as they are stored."""

import io
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from facesieve.engine.container import Container, Member
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.media.limits import check_size

_LOCK = threading.RLock()  # PDFium allows one thread at a time, even across documents
_STORED_WHOLE = {("DCTDecode",): "jpg", ("JPXDecode",): "jp2"}
_MOST_FORM_DEPTH = 64  # past PDFium's own limit
_ENCRYPTED = (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY)


class Document(Container):
    """Keys are `PAGE.PICTURE`, both from 1. Page 0 holds the document's attachments."""

    limited = False  # the pixel limit applies instead: a blank scan expands a thousandfold

    def __init__(self, stream: BinaryIO) -> None:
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
        with _LOCK:
            pages, attachments = len(self._pdf), self._pdf.count_attachments()
            names = [self._pdf.get_attachment(index).get_name() for index in range(attachments)]
        for page in range(1, pages + 1):
            yield from self._on_page(page)
        for number, name in enumerate(names, 1):
            yield Member(f"0.{number}", f"attachments/{name}")

    def open(self, key: str) -> BinaryIO:
        page, number = map(int, key.split("."))
        with _LOCK:
            found = (
                self._turn_to(page)[number - 1] if page else self._pdf.get_attachment(number - 1)
            )
            if isinstance(found, pdfium.PdfAttachment):
                return io.BytesIO(found.get_data())
            if _extension(found) != "pnm":
                return io.BytesIO(found.get_data(decode_simple=True))
            return _as_pnm(found)

    def close(self) -> None:
        with _LOCK:
            self._leave_page()
            self._pdf.close()

    def _on_page(self, page: int) -> list[Member]:
        with _LOCK:
            try:
                return [
                    Member(f"{page}.{number}", f"page-{page}/{_name(found, number)}")
                    for number, found in enumerate(self._turn_to(page), 1)
                ]
            except pdfium.PdfiumError as error:
                problem = EvidenceError(f"damaged PDF page: {error}")
                return [Member(f"{page}.0", f"page-{page}", problem=problem)]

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


def _name(found: Any, number: int) -> str:
    if isinstance(found, pdfium.PdfAttachment):
        return str(found.get_name())
    return f"image-{number}.{_extension(found)}"


def _extension(image: Any) -> str:
    return _STORED_WHOLE.get(tuple(image.get_filters(skip_simple=True)), "pnm")


def _as_pnm(image: Any) -> BinaryIO:
    """Bare samples with the simplest header, so that their hashes depend on no encoder."""
    check_size(*image.get_px_size())
    try:
        bitmap = image.get_bitmap()
    except pdfium.PdfiumError as error:  # its text holds an address, which differs in each run
        raise EvidenceError("damaged PDF: the picture cannot be decoded") from error
    try:
        samples = bitmap.to_numpy()
        is_grey = bitmap.n_channels == 1
        file = io.BytesIO()
        file.write(b"P%d %d %d 255\n" % (5 if is_grey else 6, bitmap.width, bitmap.height))
        file.write(np.ascontiguousarray(samples if is_grey else samples[..., 2::-1]).data)
    finally:
        bitmap.close()
    file.seek(0)
    return file
