"""OneNote sections. Every stored file counts, even if no page shows it now.

A section is laid out by [MS-ONESTORE], or by [MS-FSSHTTPB] if it came from a server.
"""

import re
from collections.abc import Iterator
from uuid import UUID

from facesieve.engine.containers.documents import parts

_FILE = UUID("bde316e7-2665-4511-a4c4-8d4d0b7a9eac").bytes_le
_KEY = bytes.fromhex("67a0d1da85a36bfb")  # begins the key of a section that has a password
_HEADERS = re.compile(
    rb"%b(?P<size>.{6})\0\0.{12}|\x15\x12\0(?P<blob>..)|%b" % (re.escape(_FILE), re.escape(_KEY)),
    re.DOTALL,
)
_LONG_BLOB = 0x7FFF


class Section(parts.Grouped):
    """A group is `KIND.OFFSET.SIZE`: a file, or the data between two files."""

    def groups(self) -> Iterator[str]:
        start, is_encrypted = 16, False  # past the signature, so that no part is a section again
        for at, match in parts.search(self.stream, _HEADERS, start, self.size):
            if at < start:
                continue
            is_encrypted |= match[0] == _KEY
            if file := self._file(at + len(match[0]), match):
                first, size = file
                self.share = min(1.0, (first + size) / self.size)
                yield f"data.{start}.{at - start}"
                yield f"file.{first}.{size}"
                start = first + (size if first + size <= self.size else 0)
        yield f"data.{start}.{max(0, self.size - start)}"
        if is_encrypted:
            raise parts.encrypted("section")

    def contents(self, group: str) -> Iterator[parts.Part]:
        kind, start, size = group.split(".")
        yield parts.span(f"{kind}-{start}", self.stream, int(start), int(size), kind == "file")

    def _file(self, at: int, header: re.Match[bytes]) -> tuple[int, int] | None:
        """The offset and the size. A blob states its size twice."""
        if header["size"]:
            return at, int.from_bytes(header["size"], "little")
        if not header["blob"]:
            return None
        length = int.from_bytes(header["blob"], "little") >> 1
        if length == _LONG_BLOB:
            length, at = self._compact(at)
        size, first = self._compact(at)
        return (first, size) if size and first + size == at + length else None

    def _compact(self, at: int) -> tuple[int, int]:
        """A number whose lowest set bit gives its width, and the offset after it."""
        number = int.from_bytes(parts.read_at(self.stream, at, 8), "little")
        width = min(8, (number & -number).bit_length())
        return (number & (1 << 8 * width) - 1) >> width, at + width
