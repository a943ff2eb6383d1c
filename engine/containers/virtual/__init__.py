"""Virtual disks. Each format's module says where the disk's bytes lie, and disk/ finds the files.

They are read here, and not by libyal's libraries, because those cannot say which parts of a disk
were never written. A disk of 100 TB that holds a megabyte must cost a megabyte.
"""

import re
from typing import BinaryIO

from facesieve.engine.container import Container
from facesieve.engine.containers import disk
from facesieve.engine.files.beside import Beside

_STARTS = {
    "vhd": rb"conectix\0",
    "vhdx": rb"vhdxfile",
    "vmdk": rb"KDMV[\x01-\x03]\0|COWD\x01\0|\s*# Disk Descriptor ?File|\xbe\xba\xfe\xca\0\0\0\0",
    "qcow": rb"QFI\xfb",
    "vdi": rb"<<< .{60}\x7f\x10\xda\xbe",
    "android-sparse": rb"\x3a\xff\x26\xed\x01\0",
}
FORMATS = (*_STARTS, "dmg")
_ANY = re.compile(b"|".join(b"(?:%s)()" % start for start in _STARTS.values()), re.DOTALL)


def sniff(head: bytes, tail: bytes) -> str | None:
    if (match := _ANY.match(head)) and match.lastindex:
        return FORMATS[match.lastindex - 1]
    if tail.startswith(b"koly\0\0\0\x04", -512):
        return "dmg"
    return "vhd" if b"conectix\0" in tail[-512:-502] else None  # the oldest lack a last byte


def open_among(format: str, stream: BinaryIO, beside: Beside) -> Container:
    from facesieve.engine.containers.virtual.chain import Chain

    chain = Chain(beside)
    with disk.needing_the_extra():
        from facesieve.engine.containers.disk.volumes import Disk
    container = Disk(chain.open_first(format, stream))
    container.limited, container.other_bytes = True, chain.other_bytes
    return container


def takes(leader: str, name: str, beside: Beside) -> bool:
    from facesieve.engine.containers.virtual import vmdk

    return name in vmdk.extents_of(leader, beside)
