"""Outlook's PST and OST mailboxes ([MS-PST]).

They are read here because libpff's Python binding reaches neither the messages that are attached
to others nor deleted data. The tests compare the two.
"""

from typing import BinaryIO

from facesieve.engine.container import Container


def sniff(head: bytes, tail: bytes) -> str | None:
    return {b"SM": "pst", b"SO": "ost"}.get(head[8:10]) if head.startswith(b"!BDN") else None


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    from facesieve.engine.containers.documents.pst.mailbox import Mailbox

    return Mailbox(stream)
