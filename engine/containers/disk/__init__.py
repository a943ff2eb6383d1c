"""Raw and E01 disk images, and ISO discs. Opening them needs the `disk` extra."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from facesieve.engine.container import HEAD_BYTES, Container
from facesieve.engine.containers.disk import backups
from facesieve.engine.errors import MissingExtra

_EWF = (b"EVF\t\r\n\xff\0", b"EVF2\r\n\x81\0")
# A partition map or a file system, by where it keeps its signature.
_SIGNATURES = (
    (512, re.compile(rb"EFI PART|PM\0\0\0\0\0")),
    (4096, re.compile(rb"EFI PART")),
    (3, re.compile(rb"(?:NTFS    |EXFAT   ).{499}\x55\xaa", re.DOTALL)),
    # FAT: a jump, the sector and cluster sizes, one or two tables, and the media type.
    (
        0,
        re.compile(
            rb"[\xeb\xe9].{10}\0[\x02\x04\x08\x10][\x01\x02\x04\x08\x10\x20\x40\x80]..[\x01\x02]"
            rb"....[\xf0\xf8-\xff]",
            re.DOTALL,
        ),
    ),
    (1048, re.compile(rb"[\0-\x06]\0\0\0.{28}\x53\xef[\0-\x07]\0", re.DOTALL)),  # ext2 to ext4
    (1024, re.compile(rb"H\+\0\x04|HX\0\x05")),
    (1024, re.compile(rb"BD.{122}H\+", re.DOTALL)),  # HFS+ in the wrapper for older systems
    (9564, re.compile(rb"\x54\x19\x01\0|\x19\x01\x54\x19")),  # UFS 1, and 2 from makefs
    (32, re.compile(rb"NXSB\0")),  # APFS
    (512, re.compile(rb"LABELONE.{16}LVM2 001", re.DOTALL)),
    (2048, re.compile(rb"PM\0\0\0\0\0.{41}Apple_|EFI PART", re.DOTALL)),
    (66908, re.compile(rb"\x19\x01\x54\x19")),  # UFS 2
)
USUAL_STARTS = tuple(512 * sector for sector in (32, 40, 63, 64, 128, 256, 2048, 8192, 32768))
_VOLUME_HEAD = 4096


def sniff(head: bytes, tail: bytes) -> str | None:
    if head.startswith(_EWF):
        return "ewf"
    if len(head) < 2048:
        return None
    if head.startswith(b"\x01CD001", 32768):
        return "iso"
    return "disk" if _has_mbr(head) or has_signature(head) else None


def probe(stream: BinaryIO, head: bytes) -> str | None:
    """A disk whose first sectors are wiped: by a spare sector, or a volume at a usual place."""
    if len(head) < HEAD_BYTES or (size := stream.seek(0, io.SEEK_END)) % 512:
        return None

    def read(at: int, count: int) -> bytes:
        stream.seek(max(0, at))
        return head[at : at + count] if 0 <= at <= len(head) - count else stream.read(count)

    last = read(size - 4096, 4096)
    is_disk = (
        b"EFI PART" in (last[:8], last[-512:-504])
        or any(backups.patches(read, size))
        or any(has_signature(read(at, _VOLUME_HEAD)) for at in USUAL_STARTS if at < size)
    )
    return "disk" if is_disk else None


def has_signature(head: bytes) -> bool:
    return any(signature.match(head, at) for at, signature in _SIGNATURES)


def _has_mbr(head: bytes) -> bool:
    if head[510:512] != b"\x55\xaa":
        return False
    entries = list(struct.iter_unpack("<B3xB3xII", head[446:510]))
    return all(boots in (0, 0x80) for boots, *_ in entries) and any(
        kind and sectors for _, kind, _, sectors in entries
    )


def open_container(format: str, stream: BinaryIO, path: str | None) -> Container:
    with needing_the_extra():
        from facesieve.engine.containers.disk.volumes import open_disk
    return open_disk(format, stream, path)


@contextmanager
def needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra('disk images need an extra: pip install "facesieve[disk]"') from error
