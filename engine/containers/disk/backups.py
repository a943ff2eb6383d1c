"""The spare copies that file systems keep of their first sectors."""

import struct
from collections.abc import Callable, Iterator

Read = Callable[[int, int], bytes]  # gives less, or nothing, where it cannot read
Patch = tuple[int, int, int]  # a place in the volume, how many bytes, and where their copy is


def patches(read: Read, size: int) -> Iterator[list[Patch]]:
    """Each way of mending a volume of `size` bytes whose start is wiped."""
    for sector in (512, 4096):
        if (boot := read(size - sector, 512)).startswith(b"NTFS    ", 3) and len(boot) == 512:
            (sectors,) = struct.unpack_from("<Q", boot, 40)
            if 0 <= size - (sectors + 1) * sector < 1 << 14:  # and not of a later volume
                yield [(0, sector, size - sector)]
        if read(6 * sector, 90).endswith(b"FAT32   "):
            yield [(0, 3 * sector, 6 * sector)]
        if read(12 * sector, 11).endswith(b"EXFAT   "):
            yield [(0, 12 * sector, 12 * sector)]
    if (header := read(size - 1024, 48)).startswith((b"H+\0\x04", b"HX\0\x05")) and header[47:]:
        block, blocks = struct.unpack_from(">II", header, 40)
        if 0 <= size - block * blocks < block:
            yield [(1024, 512, size - 1024)]
    for block, copy in ((1024, 8193 << 10), (4096, 32768 << 12)):  # ext's second group
        if read(copy + 56, 36)[::34] == b"\x53\x01" and read(copy + 57, 1) == b"\xef":
            descriptors = max(2048, block)
            is_wiped = not any(read(descriptors, 32))
            yield [(1024, 1024, copy)] + [(descriptors, block, copy + block)] * is_wiped
