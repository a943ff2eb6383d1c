"""AFF4 evidence files. Each is a ZIP, with plain members and with images in many parts."""

import re
from typing import BinaryIO

from facesieve.engine.container import Container

# Writers differ in which member comes first, and in whether the ZIP's comment names the volume.
_FIRST_MEMBER = re.compile(
    rb"PK\x03\x04.{26}(?:container\.description|information\.turtle|aff4(?:%3[Aa]|:))", re.DOTALL
)
_INDEX_END = re.compile(
    rb"PK\x01\x02.{42}(?:container\.description|information\.turtle)|PK\x05\x06.{18}aff4:",
    re.DOTALL,
)


def sniff(head: bytes, tail: bytes) -> str | None:
    if head.startswith(b"PK\x03\x04") and (_FIRST_MEMBER.match(head) or _INDEX_END.search(tail)):
        return "aff4"
    return None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    from facesieve.engine.containers.aff4.volume import Volume

    return Volume(stream)
