"""Containers that we recognise and cannot open. Each is refused, so that it never looks clean."""

import re
from typing import BinaryIO, NoReturn

from facesieve.engine.errors import Refused

_EXTRACT = "extract its files, and scan those"
_CONVERT = "convert it to a raw or E01 image, and scan that"
_DECRYPT = "decrypt it, and scan the result"
_MOUNT = "mount it read-only, and scan the folder"

# What each is, what to do about it, and how it begins.
_KINDS: dict[str, tuple[str, str, bytes | None]] = {
    "wim": ("a Windows image archive", _EXTRACT, rb"MSWIM\0\0\0"),
    "zisofs": ("a compressed file of a disc", _EXTRACT, rb"\x37\xe4\x53\x96\xc9\xdb\xd6\x07"),
    "android-backup": ("an Android backup", _EXTRACT, rb"ANDROID BACKUP\n"),
    "dvr": (
        "a video recorder's disk",
        "export its recordings with the maker's software, and scan those",
        rb".{528}HIKVISION@HANGZHOU|DHFS4\.1|WFS0\.[45]",
    ),
    "rdp-cache": ("a Remote Desktop bitmap cache", _EXTRACT, rb"RDP8bmp\0"),
    "l01": ("an EnCase logical evidence file", _EXTRACT, rb"LVF\t\r\n\xff\0|LEF2\r\n\x81\0"),
    "ad1": ("an encrypted AD1 evidence file", _DECRYPT, rb"ADCRYPT\0"),
    "aff4": (
        "an early or unpacked AFF4 image",
        _CONVERT,
        rb"@prefix .{0,2000}?<http://aff4\.org/Schema#>",
    ),
    "aff": ("an AFF disk image", _CONVERT, rb"AFF10\r\n\0"),
    "apple-sparse": ("an Apple sparse image", _CONVERT, rb"sprs\0\0\0\x03"),
    "raw-cd": ("a disc image with raw sectors", _CONVERT, rb"\0\xff{10}\0...[\x01\x02]"),
    "bitlocker": (
        "a volume encrypted with BitLocker",
        _DECRYPT,
        # BitLocker To Go poses as a FAT volume, and has one of two identifiers at byte 424.
        rb"\xeb..-FVE-FS-|\xeb.{423}(?:\x3b\xd6\x67\x49\x29\x2e\xd8\x4a\x83\x99\xf6\xa3"
        rb"|\x3b\x4d\xa8\x92\x80\xdd\x0e\x4d\x9e\x4e\xb1\xe3)",
    ),
    "filevault": ("a Core Storage or FileVault volume", _DECRYPT, rb".{8}\x01\0.{78}CS\x01\0\0\0"),
    "fscrypt": ("an ext4 volume's encrypted folders", _DECRYPT, None),
    "luks": ("a volume encrypted with LUKS", _DECRYPT, rb"LUKS\xba\xbe"),
    "encrypted-dmg": ("an encrypted Apple disk image", _DECRYPT, rb"encrcdsa"),
    "encrypted": (
        "an encrypted file",
        _DECRYPT,
        rb"Salted__|age-encryption\.org/|-----BEGIN PGP MESSAGE",
    ),
    "encrypted-mail": (
        "an encrypted message",
        _DECRYPT,
        # S/MIME's two kinds of envelope, and Outlook's rights management.
        rb"\x30.{1,5}\x06.\x2a\x86\x48\x86\xf7\x0d\x01(?:\x07\x03|\x09\x10\x01\x17)\xa0"
        rb"|\x76\xe8\x04\x60\xc4\x11\xe3\x86",
    ),
    "refs": ("a ReFS volume", _MOUNT, rb"\0\0\0ReFS\0"),
    "xfs": ("an XFS volume", _MOUNT, rb"XFSB\0"),
    "squashfs": ("a SquashFS volume", _MOUNT, rb"hsqs.{24}[\x01-\x04]\0"),
    "f2fs": ("an F2FS volume", _MOUNT, rb".{1024}\x10\x20\xf5\xf2"),
    "erofs": ("an EROFS volume", _MOUNT, rb".{1024}\xe2\xe1\xf5\xe0"),
    "raid": ("a Linux RAID member", _MOUNT, rb"(?:.{4096})?\xfc\x4e\x2b\xa9\x01\0\0\0"),
    "storage-spaces": ("a Storage Spaces member", _MOUNT, rb"SPACEDB \0"),
    "udf": ("a UDF file system", _MOUNT, None),
    "hfs": ("a classic HFS volume", _MOUNT, None),
    "hybrid": ("the HFS+ side of a hybrid disc", _MOUNT, None),
    "btrfs": ("a Btrfs volume", _MOUNT, None),
}
_STARTS = {name: start for name, (_, _, start) in _KINDS.items() if start}
_NAMES = tuple(_STARTS)
_ANY = re.compile(b"|".join(b"(?:%s)()" % start for start in _STARTS.values()), re.DOTALL)
_FAR_SIGNATURES = (("udf", 32769, b"BEA01"), ("btrfs", 65600, b"_BHRfS_M"))
_HFS = re.compile(rb"BD.{12}\0\x03.{7}\0.{100}(?!H\+)", re.DOTALL)  # but no wrapper of HFS+
_DESCRIPTORS = 32768  # where a disc names its file systems, one to a sector
_ARCHIVE_PART = re.compile(
    rb"(?i)\.(?:z\d\d+|zx\d\d+|(?:zip|ufdr|7z|rar|tar|tgz|gz|bz2|xz|zst)[._-]?(?:part[._-]?)?"
    rb"(?:\d{2,5}|(?<=[._t-])a[a-z]))\Z"
)


def sniff(head: bytes, tail: bytes) -> str | None:
    match = _ANY.match(head)
    if match and match.lastindex:
        return _NAMES[match.lastindex - 1]
    if tail.endswith(b"cdsaencr"):
        return "encrypted-dmg"
    if _HFS.match(head, 1024) and not head.startswith(b"CD001", _DESCRIPTORS + 1):
        return "hfs"
    for name, offset, signature in _FAR_SIGNATURES:
        if head.startswith(signature, offset):
            return name
    return None


def in_volume(head: bytes) -> list[str]:
    """What a volume holds that we cannot open, even beside a file system that we can."""
    found = [sniff(head, b"")]
    sectors = range(_DESCRIPTORS, len(head), 2048)
    if any(head.startswith((b"\0NSR02", b"\0NSR03"), at) for at in sectors):
        found.append("udf")
    if _HFS.match(head, 1024):
        found.append("hfs")
    if head.startswith(b"CD001", _DESCRIPTORS + 1) and head.startswith((b"H+", b"HX"), 1024):
        found.append("hybrid")
    if head.startswith(b"\x53\xef", 1080) and head[1122:1123] and head[1122] & 1:
        found.append("fscrypt")
    return list(dict.fromkeys(filter(None, found)))


def is_archive_part(path: bytes) -> bool:
    """By name, because a part after the first has no signature."""
    return bool(_ARCHIVE_PART.search(path[-24:]))


def refusal(format: str) -> Refused:
    what, advice, _ = _KINDS[format]
    return Refused(f"{what}, which facesieve cannot open: {advice}")


def open_container(format: str, stream: BinaryIO, path: str | None) -> NoReturn:
    raise refusal(format)
