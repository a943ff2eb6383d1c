"""Mail that is signed and not encrypted, with its text enclosed in the signature (RFC 5652)."""

from collections.abc import Iterator

from facesieve.engine.containers.documents import parts
from facesieve.engine.errors import EvidenceError

_DATA = bytes.fromhex("06092a864886f70d010701")  # the identifier before the text
_OCTETS, _CONSTRUCTED = 0x04, (0xA0, 0x24)


class Signed(parts.Grouped):
    def groups(self) -> list[str]:
        return ["0"]

    def contents(self, group: str) -> Iterator[parts.Part]:
        at = parts.read_at(self.stream, 0, 256).index(_DATA) + len(_DATA)
        starts, sizes, end = list[int](), list[int](), self.size
        while at < end:
            tag, size = parts.fields("BB", self.stream, at)
            if tag != _OCTETS and (starts or tag not in _CONSTRUCTED):
                break
            at += 2
            if size >= 0x80:
                digits = size - 0x80
                size, at = int.from_bytes(parts.read_at(self.stream, at, digits)), at + digits
            if tag == _OCTETS:
                starts.append(at)
                sizes.append(min(size, self.size))
                at += size
            elif size:
                end = min(end, at + size)
        if not starts:
            raise EvidenceError("the signed message is damaged")
        yield parts.Part(
            "signed.eml", lambda: parts.joined(self.stream, starts, sizes), sum(sizes), True
        )
