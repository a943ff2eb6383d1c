"""One picture in a PDF: as it is stored, or as bare samples in the colours that the page shows."""

import io
import math
import re
import struct
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from facesieve.engine import medium
from facesieve.engine.containers.documents.pdf.survey import Survey, fingerprint
from facesieve.engine.errors import EvidenceError
from facesieve.engine.frame import Pixels
from facesieve.engine.media.jpeg_markers import END, read_layout
from facesieve.engine.media.limits import MAX_PIXELS, check_size

_STORED_WHOLE = {("DCTDecode",): "jpg", ("JPXDecode",): "jp2"}
# Colour spaces in which a sample is not a brightness.
_LOOKED_UP = (
    pdfium_c.FPDF_COLORSPACE_DEVICEN,
    pdfium_c.FPDF_COLORSPACE_INDEXED,
    pdfium_c.FPDF_COLORSPACE_LAB,
    pdfium_c.FPDF_COLORSPACE_SEPARATION,
)
_MAY_BE_INKS = (pdfium_c.FPDF_COLORSPACE_DEVICECMYK, pdfium_c.FPDF_COLORSPACE_ICCBASED)
_STATES_INKS = re.compile(rb"colr\x01..\0\0\0\x0c", re.DOTALL)  # in a JPEG 2000's own header


def extension(image: Any) -> str:
    return _STORED_WHOLE.get(tuple(image.get_filters(skip_simple=True)), "pnm")


def looks_different(image: Any, survey: Survey) -> bool:
    """Whether a JPEG or JPEG 2000 has other colours on the page than as a file of its own."""
    kind = extension(image)
    if kind == "pnm":
        return False
    is_negative = None
    if survey.recoloured:
        is_negative = survey.recoloured.get(fingerprint(bytes(image.get_data())))
    stored = bytes(image.get_data(decode_simple=True))
    components = _components(kind, stored)
    if not components:
        return False  # damaged, and our own decoders save more of it
    if kind == "jpg" and components == 4:  # a file's inks are inverted, and a PDF's only if stated
        return not is_negative
    if is_negative is not None:
        return True
    if components == 3 or _STATES_INKS.search(stored, 0, 4096):
        return False
    if math.prod(image.get_px_size()) > MAX_PIXELS:  # PDFium decodes a JPEG 2000 to describe it
        return False
    with suppress(pdfium.PdfiumError):
        space = image.get_metadata().colorspace
        return space in _LOOKED_UP or (components == 4 and space in _MAY_BE_INKS)
    return False


def is_damaged(image: Any) -> bool:
    """Of a JPEG or JPEG 2000. PDFium decodes past damage without a word."""
    stored = bytes(image.get_data(decode_simple=True))
    if extension(image) == "jp2":
        return END not in stored[-1024:]
    try:
        list(medium.frames("jpeg", stored, lambda width, height: 1 / 8))
    except EvidenceError:
        return True
    return False


def _components(kind: str, stored: bytes) -> int:
    with suppress(EvidenceError, LookupError, ValueError, struct.error):
        if kind == "jpg":
            return len(read_layout(stored).sampling)
        return stored[stored.index(b"\xffO\xffQ") + 41]
    return 0


def samples(image: Any) -> Pixels:
    """Grey or RGB."""
    check_size(*image.get_px_size())
    try:
        bitmap = image.get_bitmap()
    except pdfium.PdfiumError as error:  # its text holds an address, which differs in each run
        raise EvidenceError("damaged PDF: the picture cannot be decoded") from error
    bitmap.warn_on_close = False  # its pixels are copied first
    try:
        stored = bitmap.to_numpy()
        return np.array(stored if bitmap.n_channels == 1 else stored[..., 2::-1], order="C")
    finally:
        bitmap.close()


def as_pnm(pixels: Pixels) -> BinaryIO:
    """Bare samples with the simplest header, so that their hashes depend on no encoder."""
    height, width = pixels.shape[:2]
    file = io.BytesIO()
    file.write(b"P%d %d %d 255\n" % (6 if pixels.shape[2:] == (3,) else 5, width, height))
    file.write(np.ascontiguousarray(pixels).data)
    file.seek(0)
    return file
