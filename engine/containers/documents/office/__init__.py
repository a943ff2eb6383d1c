"""Compound files (DOC, XLS, PPT, MSG, Thumbs.db and others) and OneNote sections."""

from typing import BinaryIO

from facesieve.engine.container import Container

_STARTS = {bytes.fromhex("d0cf11e0a1b11ae1"): "ole", bytes.fromhex("e4525c7b8cd8a74d"): "onenote"}


def sniff(head: bytes, tail: bytes) -> str | None:
    return _STARTS.get(head[:8])


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    from facesieve.engine.containers.documents.office import document, onenote

    return document.Document(stream) if format == "ole" else onenote.Section(stream)
