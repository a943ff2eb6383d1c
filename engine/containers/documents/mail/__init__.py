"""Messages and mailboxes, apart from Outlook's MSG (office/) and PST (pst/)."""

import re
from collections.abc import Callable
from typing import BinaryIO

from facesieve.engine.container import Container

# What comes before a message's headers: Outlook for Mac's header, Apple Mail's length, or a BOM.
PREAMBLE = re.compile(rb"(\xd0\x0d\0\0.{28}crSM.{4})|(\d+ *\n)|\xef\xbb\xbf|[\r\n]{0,4}", re.DOTALL)
FROM_LINE = rb"From [^\r\n]{0,300}?\d\d:\d\d[^\r\n]{0,60}(?:\r\n?|\n)"
_STARTS = {
    "mbox": FROM_LINE + rb"|From \S+ +\w{3} \w{3} +\d",
    "tnef": rb"\x78\x9f\x3e\x22",
    "dbx": rb"\xcf\xad\x12\xfe[\xc5\xc6\xc7\x30]",
    # Signed data that encloses a text.
    "smime": rb"\x30.{1,5}\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02.{10,90}?"
    rb"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01\xa0(?:[\0-\x80]|\x81.|\x82..|\x83...|\x84....)[\x04\x24]",
}
_ANY = re.compile(b"|".join(b"(?:%s)()" % start for start in _STARTS.values()), re.DOTALL)
_HEADERS = re.compile(rb"(?:(?:[!-9;-~]{1,80}:|>From |[ \t])[^\r\n]*+(?:\r\n?|\n))+")
# How mail begins. Asked first, so that logs and settings files are not read to their end.
_MAIL_START = re.compile(
    rb"(?i)(?:from|to|date|subject|received|path|id|version|sender|type|results|seal|signature"
    rb"|x-[\w-]{1,80}):"
)
_MAIL_FIELDS = re.compile(
    rb"(?i)[\r\n](from:|to:|subject:|received:|message-id:|mime-version:"
    rb"|content-type: *multipart/(?!x-mixed))"
)


def sniff(head: bytes, tail: bytes) -> str | None:
    if (match := _ANY.match(head)) and match.lastindex:
        return list(_STARTS)[match.lastindex - 1]
    if b":" not in head[:140] or not (preamble := PREAMBLE.match(head)):
        return None
    if preamble[1]:
        return "olk15"
    if not _MAIL_START.search(head, 0, 256) or not (
        headers := _HEADERS.match(head, preamble.end())
    ):
        return None
    names = {name.lower()[:4] for name in _MAIL_FIELDS.findall(b"\n" + headers[0])}
    if len(names) < 2 and not names & {b"mime", b"cont"}:
        return None
    return "emlx" if preamble[2] else "eml"


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    from facesieve.engine.containers.documents.mail import dbx, mbox, mime, smime, tnef

    kinds: dict[str, Callable[[BinaryIO], Container]] = {
        "mbox": mbox.Mailbox,
        "dbx": dbx.Store,
        "tnef": tnef.Tnef,
        "smime": smime.Signed,
    }
    return kinds.get(format, mime.Message)(stream)
