"""One message or saved web page. Its parts are found by their offsets, and decoded as streams."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.message import Message as Headers
from mimetypes import MimeTypes
from typing import BinaryIO

from facesieve.engine.containers.carving.search import starts_in
from facesieve.engine.containers.documents import parts
from facesieve.engine.containers.documents.mail import PREAMBLE, bodies
from facesieve.engine.errors import EvidenceError, Refused
from facesieve.engine.files.streams import window
from facesieve.engine.task import Area

_LINE_END = rb"(?:\r\n|\r(?!\n)|\n)"
_HEADERS = re.compile(
    rb"(?:(?:[!-9;-~]{1,80} ?:|>?From |[ \t])[^\r\n]*+%b)*+%b?" % (_LINE_END, _LINE_END)
)
_WANTED = re.compile(rb"(?im)^(?:content-|x-apple-content-length)[^\n]*(?:\n[ \t][^\n]*)*\n")
_LONGEST_HEADERS, _LONGEST_FIELD, _MOST_DEPTH = 1 << 20, 4096, 64
_EXTENSIONS = MimeTypes()  # Python's own table, which is the same on every machine


class Message(parts.Grouped):
    """A group is `START.END`, the offsets of one part with its headers."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        preamble = PREAMBLE.match(parts.read_at(stream, 0, 64))
        assert preamble
        self._start = preamble.end()
        self._end = min(self.size, self._start + int(preamble[2])) if preamble[2] else self.size
        self._is_cut_short = False
        headers, self._body = self._headers(self._start, self._end)
        kind = str(headers.get_param("smime-type", "")).lower()
        if headers.get_content_type() == "multipart/encrypted" or "enveloped" in kind:
            raise parts.encrypted("message")

    def groups(self) -> Iterator[str]:
        for start, end in self._leaves(self._start, self._end, 0):
            self.share = end / self.size
            yield f"{start}.{end}"
        if self._end < self.size:  # Apple Mail's property list
            yield f"{self._end}.{self.size}"
        if self._is_cut_short:
            raise EvidenceError("the message is cut short")

    def contents(self, group: str) -> Iterator[parts.Part]:
        start, end = map(int, group.split("."))
        headers, start = self._headers(start, end)
        encoding = str(headers.get("content-transfer-encoding", "")).strip(' ;"\t\n').lower()
        name, kind = _file_name(headers), headers.get_content_type()
        is_text = kind.startswith(("text/", "multipart/"))
        part = parts.Part(
            name or ("body" if is_text else "part") + (_EXTENSIONS.guess_extension(kind) or ""),
            lambda: bodies.decoded(encoding, window(self.stream, start, end - start)),
            None if encoding in bodies.ENCODINGS else end - start,
            is_file=end > start and (bool(name) or not is_text),
        )
        if "x-apple-content-length" in headers and end - start < 8:
            return  # Apple Mail keeps this attachment as a file of its own
        yield from bodies.in_text(part) if is_text and kind != "text/html" else [part]

    def unread(self) -> Area:
        """Headers can hold a small picture too."""
        has_start = starts_in(parts.read_at(self.stream, 0, self._body))
        return Area.of([(0, self._body)] if has_start else [])

    def _leaves(self, start: int, end: int, depth: int) -> Iterator[tuple[int, int]]:
        """The text before the first boundary and after the last counts as a part too."""
        if depth > _MOST_DEPTH:
            raise Refused(f"past the limit of {_MOST_DEPTH} parts, one inside another")
        headers, at = self._headers(start, end)
        boundary = headers.get_boundary() if headers.get_content_maintype() == "multipart" else None
        if not boundary:
            yield start, end
            return
        escaped = re.escape(boundary.encode(errors="replace")[:200])
        line = re.compile(rb"--%b(--)?[ \t]{0,200}(?:%b|\Z)" % (escaped, _LINE_END))
        is_closed = False
        for offset, match in parts.search(self.stream, line, at, end):
            before = parts.read_at(self.stream, offset - 2, 2)
            if before.endswith((b"\r", b"\n")):
                if (stop := offset - 1 - (before == b"\r\n")) > at:
                    yield from self._leaves(at, stop, depth + 1)
                at, is_closed = offset + len(match[0]), bool(match[1])
        if end > at:
            yield from self._leaves(at, end, depth + 1)
        self._is_cut_short |= not is_closed and not depth

    def _headers(self, start: int, end: int) -> tuple[Headers, int]:
        """Those that describe the content, and the offset of the body."""
        for most in (8192, _LONGEST_HEADERS):
            data = parts.read_at(self.stream, start, min(most, end - start))
            block = match[0] if (match := _HEADERS.match(data)) else b""
            if len(data) < most or re.search(_LINE_END, data[len(block) :]):
                break
        found = _WANTED.findall(re.sub(_LINE_END, b"\n", block))
        wanted = b"".join(field[:_LONGEST_FIELD].rstrip() + b"\n" for field in found[:16])
        return message_from_bytes(wanted), start + len(block)


def _file_name(headers: Headers) -> str:
    name = headers.get_filename() or str(headers.get("content-location", ""))
    if "content-location" in headers and not headers.get_filename():
        name = name.partition("?")[0].rpartition("/")[2]
    return str(policy.default.header_factory("subject", name)).strip() if name else ""
