"""The least NTFS volume that forensic readers open, holding a deleted folder with one file."""

import struct

_SECTOR, _CLUSTER, _ENTRY = 512, 4096, 1024
_MFT_CLUSTER, _MFT_ENTRIES, _BITMAP_CLUSTER, _DATA_CLUSTER = 4, 32, 12, 16
_CLUSTERS = 256
_MFT, _VOLUME, _ROOT, _BITMAP, _FOLDER, _FILE = 0, 3, 5, 6, 24, 25  # entries
_STANDARD, _NAME, _VERSION, _DATA, _INDEX = 0x10, 0x30, 0x70, 0x80, 0x90  # attributes
_IN_USE, _IS_FOLDER = 1, 2
_TIMES = struct.pack("<4Q", *[132_223_104_000_000_000] * 4)  # the start of 2020


def ntfs_with_a_deleted_photo(folder: str, name: str, content: bytes) -> bytes:
    """Deleting clears an entry's flag and raises its sequence number. Its content stays."""
    entries = {
        _MFT: _entry(_IN_USE, "$MFT", _ROOT, _stored_at(_MFT_CLUSTER, _MFT_ENTRIES * _ENTRY)),
        _VOLUME: _entry(_IN_USE, "$Volume", _ROOT, _resident(_VERSION, bytes(8) + b"\3\1\0\0")),
        _ROOT: _entry(_IN_USE | _IS_FOLDER, ".", _ROOT, _empty_index()),
        _BITMAP: _entry(_IN_USE, "$Bitmap", _ROOT, _stored_at(_BITMAP_CLUSTER, _CLUSTERS // 8)),
        _FOLDER: _entry(_IS_FOLDER, folder, _ROOT, _empty_index()),
        _FILE: _entry(0, name, _FOLDER, _stored_at(_DATA_CLUSTER, len(content))),
    }
    parts = {
        0: _boot_sector(),
        _BITMAP_CLUSTER * _CLUSTER: b"\xff" * (_DATA_CLUSTER // 8),
        _DATA_CLUSTER * _CLUSTER: content,
    } | {_MFT_CLUSTER * _CLUSTER + number * _ENTRY: entry for number, entry in entries.items()}
    volume = bytearray(_CLUSTERS * _CLUSTER)
    for offset, part in parts.items():
        volume[offset : offset + len(part)] = part
    return bytes(volume)


def _boot_sector() -> bytes:
    sectors = _CLUSTER // _SECTOR
    geometry = struct.pack("<HB7xB18x", _SECTOR, sectors, 0xF8)
    places = struct.pack("<3Qb3xb3x", _CLUSTERS * sectors - 1, _MFT_CLUSTER, _MFT_CLUSTER, -10, 1)
    return (b"\xeb\x52\x90NTFS    " + geometry + places).ljust(510, b"\0") + b"\x55\xaa"


def _entry(flags: int, name: str, parent: int, content: bytes) -> bytes:
    kind = 1 << 28 if flags & _IS_FOLDER else 0
    file_name = struct.pack("<IHH32s16xI4xBB", parent, 0, 1, _TIMES, kind, len(name), 1)
    attributes = (
        _resident(_STANDARD, _TIMES + bytes(40))
        + _resident(_NAME, file_name + name.encode("utf-16-le"))
        + content
        + b"\xff\xff\xff\xff\0\0\0\0"
    )
    sequence, start = 1 if flags & _IN_USE else 2, 56
    header = struct.pack(
        "<4sHH8xHHHHII", b"FILE", 48, 3, sequence, 1, start, flags, start + len(attributes), _ENTRY
    )
    entry = bytearray((header.ljust(start, b"\0") + attributes).ljust(_ENTRY, b"\0"))
    # Each sector ends with a mark. The bytes that it stands for are kept after a copy at 48.
    entry[48:54] = b"\1\0" + entry[510:512] + entry[1022:1024]
    entry[510:512] = entry[1022:1024] = b"\1\0"
    return bytes(entry)


def _resident(kind: int, value: bytes, name: str = "") -> bytes:
    start = 24 + 2 * len(name)
    size = start + len(value) + -len(value) % 8
    header = struct.pack("<IIBBHHHIH2x", kind, size, 0, len(name), 24, 0, kind, len(value), start)
    return (header + name.encode("utf-16-le") + value).ljust(size, b"\0")


def _stored_at(cluster: int, size: int) -> bytes:
    count = -(-size // _CLUSTER)
    header = struct.pack("<IIBBHHH", _DATA, 72, 1, 0, 64, 0, _DATA)
    extent = struct.pack("<QQH6x3Q", 0, count - 1, 64, count * _CLUSTER, size, size)
    return header + extent + struct.pack("<BHH3x", 0x22, count, cluster)


def _empty_index() -> bytes:
    root = struct.pack("<IIIB3x", _NAME, 1, _CLUSTER, 1)
    node, last_entry = struct.pack("<3I4x", 16, 32, 32), struct.pack("<8xHHI", 16, 0, 2)
    return _resident(_INDEX, root + node + last_entry, "$I30")
