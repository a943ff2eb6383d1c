"""The pictures and attachments in a PDF."""

import re
from typing import BinaryIO

from facesieve.engine.source import Container

_HEADER = re.compile(rb"%PDF-\d\.\d")


def sniff(head: bytes, tail: bytes) -> str | None:
    """Readers allow a kilobyte before the header. Then we ask for the trailer too."""
    found = _HEADER.search(head, 0, 1024)
    return "pdf" if found and (found.start() == 0 or b"%%EOF" in tail) else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    from facesieve.engine.sources.pdf_document import Document

    return Document(stream)
