"""A mailbox of any size, in which a line that starts with `From ` begins each message."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from facesieve.engine.container import Container, Member
from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.mail import FROM_LINE
from facesieve.engine.files.streams import window

_SEPARATOR = re.compile(FROM_LINE + rb"(?=>?[!-9;-~]{1,80}[: ])")


class Mailbox(Container):
    """A key is `OFFSET.SIZE`."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._size = stream.seek(0, io.SEEK_END)

    def members(self) -> Iterator[Member]:
        for number, (start, end) in enumerate(self._messages(), 1):
            self.count = parts.expected(number, end / self._size)
            yield Member(f"{start}.{end - start}", f"message-{number}.eml", end - start)

    def open(self, key: str) -> BinaryIO:
        return window(self._stream, *map(int, key.split(".")))

    def _messages(self) -> Iterator[tuple[int, int]]:
        first_line = re.match(rb"[^\r\n]*\r?\n?", parts.read_at(self._stream, 0, 1024))
        start = first_line.end() if first_line else 0
        for at, line in parts.search(self._stream, _SEPARATOR, start, self._size):
            if parts.read_at(self._stream, at - 1, 1) in b"\r\n":
                yield start, at
                start = at + len(line[0])
        yield start, self._size
