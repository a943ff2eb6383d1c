"""The pictures and attachments in a PDF."""

import io
import re
from contextlib import closing
from typing import BinaryIO

from facesieve.engine.container import Container
from facesieve.engine.media.libraries import blamed_if_broken

_HEADER = re.compile(rb"%PDF-\d\.\d")


def sniff(head: bytes, tail: bytes) -> str | None:
    """Readers allow a kilobyte before the header. Then we ask for the trailer too."""
    found = _HEADER.search(head, 0, 1024)
    return "pdf" if found and (found.start() == 0 or b"%%EOF" in tail) else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    with blamed_if_broken("pdf", read_sample):
        return _document(stream)


def read_sample(format: str, content: bytes) -> None:
    with closing(_document(io.BytesIO(content))) as document:
        (picture,) = document.members()
        document.open(picture.key)


def _document(stream: BinaryIO) -> Container:
    from facesieve.engine.containers.documents.pdf.document import Document

    return Document(stream)
