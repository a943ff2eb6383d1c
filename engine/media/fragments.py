"""Media with no signature at its start: video behind a recorder's header or cut, and Photo CD.

An archive may store such bytes too, so this is asked only of a file that nothing else claims.
"""

import re

_START = b"\0\0\x01"
_PACKET_SIZES = (188, 192, 204)  # of a transport stream: plain, with times, with parity
_LEAST_PACKETS = 5
_HEADER_BYTES = 4096  # the most that a recorder's header is taken to fill
_MOST_UNITS = 32  # that are checked
_LARGE_UNIT = 32 * 1024
_H264_SLICE = re.compile(rb"\0\0\0\x01[\x01\x21\x41\x61\x65][\x88\x9a\x9b\x9e\x9f\xb8\xe0-\xe7]")
_PROGRAMS = (b"\x7fELF", b"MZ\x90\0", b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe")  # to save time
_HIKVISION = (b"IMKH", b"4HKH", b"HKH4", b"HSM4")

# A search for the last byte of a start code is several times quicker than one for its first.
_AT_START = rb"\x01(?<=\0\0\x01)"
_PACK_OR_VIDEO = re.compile(_AT_START + rb"(?:\xba[\x21-\x7f]|\xe0..[\x0f-\x8f\xff])", re.DOTALL)
# A pack's header, of MPEG-2 or MPEG-1, with its marker bits.
_PACK = re.compile(
    rb"\0\0\x01\xba(?:[\x44-\x47\x4c-\x4f\x54-\x57\x5c-\x5f\x64-\x67\x6c-\x6f\x74-\x77\x7c-\x7f]"
    rb".{8}([\xf8-\xff])|[\x21-\x2f].{7})",
    re.DOTALL,
)
# Parameter sets, each soon after the last, as they come before a key frame.
_SETUP = re.compile(
    _AT_START + rb"(?:(?P<h264>[\x27\x47\x67][\x42\x4d\x58\x64\x6e\x7a\xf4].[\x09-\x3e].{4,300}?"
    rb"\0\0\x01[\x28\x48\x68])"
    rb"|(?P<hevc>\x40\x01\x0c.{8,200}?\0\0\x01\x42\x01.{8,400}?\0\0\x01\x44\x01))",
    re.DOTALL,
)
# How any unit opens, and how the first slice of a picture does.
_UNITS = {
    "h264": (
        rb"[\x01\x21\x41\x61\x25\x45\x65\x06\x27\x47\x67\x28\x48\x68\x09\x0c]",
        rb"[\x01\x21\x41\x61\x25\x45\x65][\x88\x9a\x9b\x9e\x9f\xa8-\xbf\xe0-\xff]",
    ),
    "hevc": (
        rb"[\0\x02\x04\x06\x08\x0a\x0c\x0e\x10\x12\x26\x28\x2a\x40\x42\x44\x46\x4c\x4e\x50][\x01-\x04]",
        rb"[\0\x02\x04\x06\x08\x0a\x0c\x0e\x10\x12\x26\x28\x2a][\x01-\x04][\xa0-\xff]",
    ),
    "m4v": (rb"[\0\x20\xb0\xb2\xb3\xb5\xb6]", rb"\xb6"),
    "mpegvideo": (
        rb"[\0-\x50\xb2\xb3\xb5\xb8]",
        rb"\0.[\x08-\x1f\x48-\x5f\x88-\x9f\xc8-\xdf].{2,3}\0\0\x01(?:\xb5[\x80-\x8f]|\x01[\x08-\xff])",
    ),
}
_COMPILED = {name: [re.compile(each, re.DOTALL) for each in pair] for name, pair in _UNITS.items()}
_NEVER_CODED = re.compile(rb"\0\0(?:\x02|\0[^\0\x01])")  # H.264 and HEVC escape these


def sniff(head: bytes) -> str | None:
    """The format's name, given a file's start. 68 KB reach past the largest packet."""
    if b"\0" not in head or head.startswith(_PROGRAMS):
        return None
    if head.startswith(b"PCD_IPI", 2048):
        return "pcd"
    if _is_transport_stream(head):
        return "mpegts"
    if (first := head.find(_START)) >= 0:
        # Past a header, the search goes on only in what has as few zeros as coded video.
        end = first + _HEADER_BYTES
        if head.count(0, first, end) < _HEADER_BYTES // 8:
            end = len(head)
        found = _PACK_OR_VIDEO.search(head, first, end)
        if found and _are_chained(head, found.start() - 2):
            return "mpeg"
        if found := _SETUP.search(head, first, end):
            return found.lastgroup
        if format := _bare_stream(head, first):
            return format
    return "h264" if head.startswith(_HIKVISION) else None


def _is_transport_stream(head: bytes) -> bool:
    """Packets that each open with a G, from the first that is whole."""
    at = -1
    while (at := head.find(b"G", at + 1, 1024)) >= 0:
        for size in _PACKET_SIZES:
            if head.startswith(b"G", at + size) and _are_packets(head, at, size):
                return True
    return False


def _are_packets(head: bytes, at: int, size: int) -> bool:
    marks, counters = head[at::size][:_MOST_UNITS], head[at + 3 :: size][:_MOST_UNITS]
    return (
        len(marks) >= _LEAST_PACKETS
        and not marks.strip(b"G")
        and all(byte & 0x30 for byte in counters)  # a packet holds something
        and len({byte & 15 for byte in counters}) > 2
    )


def _are_chained(head: bytes, at: int) -> bool:
    """Whether a program stream's packets each end where the next one starts."""
    has_video = False
    for count in range(_MOST_UNITS):
        if pack := _PACK.match(head, at):
            at = pack.end() + (pack[1][0] & 7 if pack[1] else 0)
        elif head.startswith(_START, at) and head[at + 3 : at + 4] > b"\xba":
            has_video = has_video or head[at + 3] >> 4 == 0xE
            at += 6 + int.from_bytes(head[at + 4 : at + 6])
        else:  # the end, an end code, or padding
            return has_video and count > 1 and head[at : at + 2] in (b"", b"\0", b"\0\0")
    return has_video


def _bare_stream(head: bytes, first: int) -> str | None:
    if _NEVER_CODED.search(head, 0, first):
        return None
    if len(head) > _LARGE_UNIT and _H264_SLICE.match(head) and b"\0\0\0" not in head[4:_LARGE_UNIT]:
        return "h264"  # of pictures so large that a second may not start in `head`
    # Where each unit begins. Nearly every other file is ruled out at its first or second.
    starts: list[int] = []
    formats, at = list(_COMPILED), first
    while at >= 0 and at + 5 <= len(head) and formats and len(starts) < 8 * _MOST_UNITS:
        starts.append(at + 3)
        formats = [name for name in formats if _COMPILED[name][0].match(head, at + 3)]
        at = head.find(_START, at + 3)
    for name in formats:
        pictures = {head[at : at + 16] for at in starts if _COMPILED[name][1].match(head, at)}
        if len(pictures) >= 2 and _NEVER_CODED.search(head, first, starts[-1]) is None:
            return name
    return None
