"""Makes virtual disks: with qemu-img where it can, and else by hand."""

import bz2
import lzma
import plistlib
import struct
import uuid
import zlib

import imagecodecs

from support.disk_images import run

OPTIONS = {
    "vhd": "vpc -o force_size",
    "vhd-fixed": "vpc -o subformat=fixed,force_size",
    "vhdx": "vhdx -o block_size=1M,log_size=1M",
    "vmdk": "vmdk",
    "vmdk-stream": "vmdk -o subformat=streamOptimized",
    "vmdk-flat": "vmdk -o subformat=monolithicFlat",
    "vmdk-split": "vmdk -o subformat=twoGbMaxExtentSparse",
    "qcow1": "qcow",
    "qcow2": "qcow2 -o compat=0.10",
    "qcow2-zlib": "qcow2 -c",
    "qcow2-zstd": "qcow2 -c -o compression_type=zstd,cluster_size=4k",
    "qcow2-subclusters": "qcow2 -o extended_l2=on",
    "vdi": "vdi",
}
KINDS = [*OPTIONS, "dmg", "android-sparse"]


def convert(raw, target, kind):
    if kind == "dmg":
        target.write_bytes(dmg(raw.read_bytes()))
    elif kind == "android-sparse":
        run("img2simg", raw, target)
    else:
        run("qemu-img", "convert", "-f", "raw", "-O", *OPTIONS[kind].split(), raw, target)
    return target


def _adc(chunk):
    """Literal runs, and both kinds of copy where a byte repeats."""
    packed = b""
    for at in range(0, len(chunk), 64):
        run = chunk[at : at + 64]
        is_even = run == run[:1] * 64
        packed += b"\x80" + run[:1] + b"\0\0" + b"\x78\0\x01" if is_even else b"\xbf" + run
    return packed


def dmg(disk):
    """Its chunks take each compression in turn."""
    packers = [bytes, _adc, zlib.compress, bz2.compress, imagecodecs.lzfse_encode, lzma.compress]
    data, entries, size = b"", [], 32768
    for number, at in enumerate(range(0, len(disk), size)):
        chunk, turn = disk[at : at + size], number % len(packers)
        kind, packed = (
            (0x80000003 + turn if turn else 1, packers[turn](chunk)) if any(chunk) else (2, b"")
        )
        entries.append((kind, at // 512, len(chunk) // 512, len(data), len(packed)))
        data += packed
    entries.append((0xFFFFFFFF, len(disk) // 512, 0, len(data), 0))
    table = struct.pack(">4sIQQQI164xI", b"mish", 1, 0, len(disk) // 512, 0, 2056, len(entries))
    table += b"".join(struct.pack(">I4xQQQQ", *entry) for entry in entries)
    partition = {"Data": table, "Name": "whole disk", "ID": "0", "Attributes": "0x0050"}
    listed = plistlib.dumps({"resource-fork": {"blkx": [partition]}})
    trailer = struct.pack(">4sIII16xQ", b"koly", 4, 512, 1, len(data)).ljust(216, b"\0")
    trailer += struct.pack(">QQ256xIQ12x", len(data), len(listed), 1, len(disk) // 512)
    return data + listed + trailer


def vhd_child(parent, target, sector, content):
    """A differencing disk that holds `content`, from this sector of its first block on."""
    footer = bytearray(parent.read_bytes()[-512:])
    size, identity = struct.unpack_from(">Q12x16s", footer, 48)
    struct.pack_into(">II16s", footer, 60, 4, 0, b"child")
    struct.pack_into(">I", footer, 64, ~sum(footer) % 2**32)
    name = f"C:\\disks\\{parent.name}".encode("utf-16-be")
    blocks = -(-size // (2 << 20))
    header = bytearray(
        struct.pack(
            ">8sqQIII4x16s8x960s", b"cxsparse", -1, 1536, 1 << 16, blocks, 2 << 20, identity, name
        )
    )
    struct.pack_into(">I", header, 36, ~sum(header) % 2**32)
    count = len(content) // 512
    bitmap = ((1 << count) - 1 << 4096 - sector - count).to_bytes(512, "big")
    block = (b"?" * 512 * sector + content).ljust(2 << 20, b"?")
    target.write_bytes(footer + header + b"\0\0\0\4".ljust(512, b"\xff") + bitmap + block + footer)
    return target


def vhdx_child(parent, target, sector, content):
    """As `vhd_child`. It is an empty disk from qemu-img, given a parent and one block."""
    whole = parent.read_bytes()
    newest = max((64 << 10, 128 << 10), key=lambda at: struct.unpack_from("<Q", whole, at + 8))
    facts = {
        "parent_linkage": f"{{{uuid.UUID(bytes_le=whole[newest + 32 : newest + 48])}}}",
        "relative_path": f".\\{parent.name}",
    }
    options = "block_size=1M,log_size=1M,block_state_zero=off"
    run("qemu-img", "create", "-f", "vhdx", "-o", options, target, "2M")
    disk = bytearray(target.read_bytes())
    table, metadata = struct.unpack_from("<32xQ24xQ", disk, 192 << 10)
    locator, texts = uuid.UUID("b04aefb7-d19e-4a81-b789-25b8e9445913").bytes_le + b"\0\0\2\0", b""
    for key, value in facts.items():
        at = 44 + len(texts)
        locator += struct.pack("<IIHH", at, at + 2 * len(key), 2 * len(key), 2 * len(value))
        texts += (key + value).encode("utf-16-le")
    locator += texts
    item = uuid.UUID("a8d35f2d-b30b-454d-abf7-d3d84834ab0c").bytes_le
    struct.pack_into("<16sIII", disk, metadata + 32 * 6, item, 128 << 10, len(locator), 4)
    disk[metadata + 10] = 6
    disk[metadata + (64 << 10) + 4] = 2
    disk[metadata + (128 << 10) : metadata + (128 << 10) + len(locator)] = locator
    struct.pack_into("<QQ", disk, table, len(disk) | 7, 0)
    struct.pack_into("<Q", disk, table + 8 * 4096, len(disk) + (1 << 20) | 6)
    block = (b"?" * 512 * sector + content).ljust(1 << 20, b"?")
    bitmap = ((1 << len(content) // 512) - 1 << sector).to_bytes(1 << 20, "little")
    target.write_bytes(disk + block + bitmap)
    return target
