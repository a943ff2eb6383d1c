"""Makes small disk images with the usual Linux tools, and lists containers."""

import re
import struct
import subprocess
import zlib
from contextlib import contextmanager

from facesieve.engine.container import HEAD_BYTES, TAIL_BYTES, identify, open_container
from facesieve.engine.errors import EvidenceError
from facesieve.engine.files import reads
from support.needs import require, require_module, require_program

_BOOKKEEPING = re.compile(
    r"\$(?!Orphan|UpCase:[^$]|Extend/\$Deleted)|.*Volume Label Entry|.*/OrphanFile-(1[6-9]|2[0-3])$"
)


def run(program, *arguments, **options):
    command = [require_program(program), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


@contextmanager
def mounted(program, image, *options):
    """Through FUSE, so that files are written and deleted by a real driver."""
    (folder := image.with_name(image.name + "-mounted")).mkdir(exist_ok=True)
    done = subprocess.run([require_program(program), *options, image, folder], capture_output=True)
    require(done.returncode == 0, f"a FUSE mount by {program}")
    try:
        yield folder
    finally:
        run("umount", folder)


def tree(image, files):
    folder = image.with_name(image.name + "-files")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def fat(image, files, deleted=(), bits=12):
    kibibytes = {12: 2048, 16: 16384, 32: 34000}[bits]
    run("mkfs.vfat", "-C", "-F", bits, "-n", "CARD", image, kibibytes)
    run("mcopy", "-s", "-i", image, *sorted(tree(image, files).iterdir()), "::")
    for name in deleted:
        run("mdeltree", "-i", image, f"::{name}")
    return image


def ext4(image, files, deleted=(), version=4):
    run(f"mkfs.ext{version}", "-q", "-d", tree(image, files), image, "4M")
    for name in deleted:
        run("debugfs", "-w", "-R", f"rm {name}", image)
    return image


def ntfs(image, files):
    """A name with a colon is an alternate data stream."""
    image.write_bytes(bytes(4 << 20))
    run("mkntfs", "-q", "-F", "-f", image)
    for name, content in files.items():
        file, _, stream = name.partition(":")
        (folder := image.with_name("content")).write_bytes(content)
        run("ntfscp", *(["-N", stream] if stream else []), image, folder, file)
    return image


def partitioned(image, volumes):
    """An MBR disk with a gap before its volumes, each of whole sectors."""
    table, sector = b"", 64
    for volume in volumes:
        table += struct.pack("<B3xB3xII", 0, 0x83, sector, len(volume) // 512)
        sector += len(volume) // 512
    first = bytes(446) + table.ljust(64, b"\0") + b"\x55\xaa"
    image.write_bytes(first.ljust(64 * 512, b"\0") + b"".join(volumes))
    return image


def ewf(raw, target, segment_bytes=1 << 30, compression="none", format="encase6"):
    options = ["-c", compression, "-f", format, "-S", segment_bytes]
    run("ewfacquire", "-u", "-q", *options, "-t", target, raw)
    return next(target.parent.glob(f"{target.name}.*01"))


def exfat(image, files, deleted=()):
    """Files in the root folder, added by hand: exFAT's drivers need a block device."""
    image.write_bytes(bytes(4 << 20))
    run("mkfs.exfat", "-c", 4096, image)
    volume = bytearray(image.read_bytes())
    heap, _, root = struct.unpack_from("<3I", volume, 88)
    clusters = heap * 512 - 2 * 4096  # the first is number 2, and holds the bitmap
    at, free, removals = clusters + root * 4096 + 3 * 32, root + 1, []
    for name, content in files.items():
        size, letters = len(content), name.encode("utf-16le")
        entries = bytearray(struct.pack("<BB2xH2x3I12x", 0x85, 2, 0x20, *[0x50210000] * 3))
        hashed = _exfat_sum(name.upper().encode("utf-16le"))
        entries += struct.pack("<BBxBH2xQ4xIQ", 0xC0, 3, len(name), hashed, size, free, size)
        entries += struct.pack("<Bx30s", 0xC1, letters)
        struct.pack_into("<H", entries, 2, _exfat_sum(entries[:2] + entries[4:]))
        volume[at : at + 96] = entries
        volume[clusters + free * 4096 : clusters + free * 4096 + size] = content
        end = free + -(-size // 4096)
        bits = [(clusters + 2 * 4096 + n // 8, 1 << n % 8) for n in range(free - 2, end - 2)]
        for byte, bit in bits:
            volume[byte] |= bit
        if name in deleted:
            removals += bits + [(at + 32 * n, 0x80) for n in range(3)]
        at, free = at + 96, end
    for byte, bit in removals:
        volume[byte] &= ~bit
    image.write_bytes(volume)
    run("fsck.exfat", "-n", image)
    return image


def _exfat_sum(content):
    total = 0
    for byte in content:
        total = ((total << 15 | total >> 1) + byte) & 0xFFFF
    return total


def ex01(raw, target, compressed):
    """Two segments, written by hand, since no packaged program can. libewf must agree."""
    disk = raw.read_bytes()
    chunks = [disk[at : at + 32768] for at in range(0, len(disk), 32768)]
    device = f"1\nmain\nts\tdt\tbp\n{len(disk) // 512}\tf\t512\n\n"
    case = f"1\nmain\ntb\tcp\tsb\tgr\n{len(chunks)}\t1\t64\t64\n\n"
    paths = [target.with_suffix(".Ex01"), target.with_suffix(".Ex02")]
    for number, (first, end) in enumerate([(0, 30), (30, len(chunks))], 1):
        sections = [(1, zlib.compress(device.encode("utf-16")))]
        sections.append((2, zlib.compress(case.encode("utf-16"))))
        at = 32 + sum(len(_padded(body)) + 64 for _, body in sections)
        stored, entries = b"", b""
        for chunk in chunks[first:end]:
            piece = zlib.compress(chunk) if compressed else _summed(chunk)
            if compressed and not any(chunk):
                entries += struct.pack("<QII", 0, 8, 5)  # a repeated pattern
                continue
            entries += struct.pack("<QII", at + len(stored), len(piece), 1 if compressed else 2)
            stored += _padded(piece)
        table = _padded(_summed(struct.pack("<QI4x", first, end - first))) + _summed(entries)
        sections += [(3, stored), (4, _padded(table)), (13 if number == 1 else 15, b"")]
        file, previous = b"EVF2\r\n\x81\0" + struct.pack("<BBHI16x", 2, 1, 1, number), 0
        for kind, body in sections:
            sizes = len(_padded(body)), 64, -len(body) % 16
            file += _padded(body) + _summed(struct.pack("<I4xQQII28x", kind, previous, *sizes))
            previous = len(file) - 64
        paths[number - 1].write_bytes(file)
    handle = require_module("pyewf").handle()
    handle.open(list(map(str, paths)))
    assert handle.read(len(disk)) == disk
    handle.close()
    return paths[0]


def _summed(content):
    return content + struct.pack("<I", zlib.adler32(content))


def _padded(content):
    return content + bytes(-len(content) % 16)


def split(image, target, size, suffixes=None):
    content = image.read_bytes()
    pieces = [content[at : at + size] for at in range(0, len(content), size)]
    suffixes = suffixes or [f"{number + 1:03}" for number in range(len(pieces))]
    paths = [target.with_name(f"{target.name}.{suffix}") for suffix in suffixes]
    for path, piece in zip(paths, pieces, strict=True):
        path.write_bytes(piece)
    return paths


def spoil(path, near):
    """Change one byte, at the start of these."""
    content = bytearray(path.read_bytes())
    content[content.index(near)] ^= 1
    path.write_bytes(content)


def sleuth_kit(image):
    """What `fls` and `icat -r` give, less bookkeeping, as a set of (name, deleted, content)."""
    lines = run("fls", "-rp", image).decode()
    files = re.findall(r"(?m)^./r (\* )?([\d-]+):\t(.*)$", lines)
    return {
        (name, bool(deleted), run("icat", "-r", image, address))
        for deleted, address, name in files
        if not _BOOKKEEPING.match(name)
    }


@contextmanager
def opened(path):
    content = path.read_bytes()
    kind = identify(content[:HEAD_BYTES], content[-TAIL_BYTES:])
    with reads.checked(), reads.open_sibling(str(path)) as stream:
        container = open_container(kind, stream, str(path))
        container.format = kind.format
        try:
            yield container
        finally:
            container.close()


def surviving(container, key):
    """A member's bytes, and the error that ended them."""
    content = b""
    try:
        stream = container.open(key)
        while piece := stream.read1(1 << 20):
            content += piece
    except EvidenceError as error:
        return content, error
    return content, None


def listing(path):
    """The format, each member with its bytes by name, and the error that ended the list."""
    members, error = {}, None
    with opened(path) as container, opened(path) as other:  # as another worker would
        try:
            for member in container.members():
                is_readable = not (member.problem or member.skipped or member.area)
                content = other.open(member.key).read() if is_readable else None
                members[member.name] = member, content
        except EvidenceError as raised:
            error = raised
    assert len({member.key for member, _ in members.values()}) == len(members)
    return container.format, members, error


def contents(members):
    return {name: content for name, (_, content) in members.items() if content is not None}


def lvm(volumes, identity="p" * 32):
    """A physical volume as `pvcreate` lays it out, less checksums. Its extents are of 64 KiB.

    The first volume's halves are swapped, and the second is striped over its own two halves.
    """
    data, text = b"", ""
    for number, (name, content) in enumerate(volumes.items()):
        first, half, middle = len(data) >> 16, len(content) >> 17, len(content) // 2
        if number:
            rows = [content[at : at + 4096] for at in range(0, len(content), 4096)]
            data += b"".join(rows[::2] + rows[1::2])
            segments = [(0, 2 * half, f'"pv0", {first}, "pv0", {first + half}')]
        else:
            data += content[middle:] + content[:middle]
            segments = [(0, half, f'"pv0", {first + half}'), (half, half, f'"pv0", {first}')]
        text += f'{name} {{\nstatus = ["READ", "VISIBLE"]\n'
        for index, (start, count, stripes) in enumerate(segments, 1):
            text += f"segment{index} {{\nstart_extent = {start}\nextent_count = {count} # a note\n"
            text += f'type = "striped"\nstripe_size = 8\nstripes = [\n{stripes}\n]\n}}\n'
        text += "}\n"
    text = (
        f'group {{\nextent_size = 128\nphysical_volumes {{\npv0 {{\nid = "{identity}"\n'
        f"pe_start = 128\n}}\n}}\nlogical_volumes {{\n{text}}}\n}}\n"
    ).encode()
    label = struct.pack("<8sQ4xI8s32s", b"LABELONE", 1, 32, b"LVM2 001", identity.encode())
    label += struct.pack("<2Q24x2Q", 65536 + len(data), 65536, 4096, 61440)
    area = struct.pack("<40x2Q", 512, len(text)).ljust(512, b"\0") + text
    return (bytes(512) + label).ljust(4096, b"\0") + area.ljust(61440, b"\0") + data
