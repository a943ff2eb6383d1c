"""The few tags that we need from a TIFF structure, which is also how EXIF is stored."""

import struct

_MAKE, _ORIENTATION, _SUB_DIRECTORIES, _DNG_VERSION = 271, 274, 330, 50706
_COMPRESSION, _PHOTOMETRIC, _COLOUR_FILTER_ARRAY = 259, 262, 32803
_RAW_COMPRESSIONS = (32767, 32769, 32770, 34713, 65000, 65535)  # camera makers' own
_SHORT = 3


def byte_order(tiff: bytes) -> str:
    return "<" if tiff[:2] == b"II" else ">"


def first_directory(tiff: bytes) -> dict[int, int]:
    """Each tag's number, or the offset of its data. Damage gives fewer tags, never an error."""
    order = byte_order(tiff)
    try:
        (start,) = struct.unpack_from(order + "I", tiff, 4)
        (count,) = struct.unpack_from(order + "H", tiff, start)
    except struct.error:
        return {}
    count = min(count, (len(tiff) - start - 2) // 12)
    entries = struct.iter_unpack(order + "HH4xI", tiff[start + 2 : start + 2 + 12 * count])
    shift = 16 if order == ">" else 0  # a short fills the first half of its field
    return {
        tag: (value >> shift) & 0xFFFF if kind == _SHORT else value for tag, kind, value in entries
    }


def orientation(exif: bytes) -> int:
    """The orientation, from 1 (upright) to 8."""
    value = first_directory(exif.removeprefix(b"Exif\0\0")).get(_ORIENTATION, 1)
    return value if 1 <= value <= 8 else 1


def is_camera_raw(tiff: bytes) -> bool:
    """Most RAW formats are TIFF files whose first picture is only a thumbnail."""
    tags = first_directory(tiff)
    return (
        _DNG_VERSION in tags
        or (_MAKE in tags and _SUB_DIRECTORIES in tags)
        or tags.get(_PHOTOMETRIC) == _COLOUR_FILTER_ARRAY
        or tags.get(_COMPRESSION) in _RAW_COMPRESSIONS
    )
