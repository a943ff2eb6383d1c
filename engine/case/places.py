"""A record's place: bytes that sort a case into the order of an unbroken scan.

A place is the number of the file on disk, then the member's number in each container on the way
in, then a byte that sorts after all of its own members. A place has at most one current record.
"""

import struct

_END = b"\xff"
_FILE_BYTES = 6


def place_of(file: int, position: tuple[int, ...] = ()) -> bytes:
    return _path(file, position) + _END


def file_number(place: bytes) -> int:
    return int.from_bytes(place[:_FILE_BYTES])


def displaced_by(file: int, position: tuple[int, ...], members: int | None) -> tuple[bytes, bytes]:
    """The first and last places that a record takes over: its own, and any past its members."""
    own = place_of(file, position)
    return own if members is None else _path(file, (*position, members + 1)), own


def _path(file: int, position: tuple[int, ...]) -> bytes:
    return file.to_bytes(_FILE_BYTES) + struct.pack(f">{len(position)}I", *position)
