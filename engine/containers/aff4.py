"""AFF4 evidence files. Each is a ZIP, whose plain members are scanned and whose images are not."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from facesieve.engine.container import Container, Member
from facesieve.engine.containers import refused
from facesieve.engine.containers.zip import Zip

if TYPE_CHECKING:
    from zipfile import ZipInfo

# Writers differ in which member comes first, and in whether the ZIP's comment names the volume.
_FIRST_MEMBER = re.compile(
    rb"PK\x03\x04.{26}(?:container\.description|information\.turtle|aff4(?:%3[Aa]|:))", re.DOTALL
)
_INDEX_END = re.compile(
    rb"PK\x01\x02.{42}(?:container\.description|information\.turtle)|PK\x05\x06.{18}aff4:",
    re.DOTALL,
)
_IMAGE_PART = re.compile(r"/(?:\d{8}|map)\Z")


def sniff(head: bytes, tail: bytes) -> str | None:
    if head.startswith(b"PK\x03\x04") and (_FIRST_MEMBER.match(head) or _INDEX_END.search(tail)):
        return "aff4"
    return None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    return _Aff4(stream)


class _Aff4(Zip):
    def members(self) -> Iterator[Member]:
        refusal = refused.refusal("aff4")
        for member in super().members():
            if _IMAGE_PART.search(member.name):
                member.problem = refusal
            yield member
        raise refusal

    def _covered(self) -> "list[ZipInfo]":
        return [entry for entry in self._entries if not _IMAGE_PART.search(entry.filename)]
