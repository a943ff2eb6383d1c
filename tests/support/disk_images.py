"""Makes small disk images with the usual Linux tools, and lists containers."""

import os
import shutil
import struct
import subprocess

import pytest

from facesieve.engine import source


def run(program, *arguments, **options):
    found = shutil.which(program, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if found is None:
        pytest.skip(f"needs {program}")
    subprocess.run([found, *map(str, arguments)], check=True, capture_output=True, **options)


def _tree(image, files):
    folder = image.with_name(image.name + "-files")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def fat(image, files, deleted=()):
    run("mkfs.vfat", "-C", "-n", "CARD", image, 2048)
    run("mcopy", "-s", "-i", image, *sorted(_tree(image, files).iterdir()), "::")
    for name in deleted:
        run("mdeltree", "-i", image, f"::{name}")
    return image


def ext4(image, files, deleted=()):
    run("mkfs.ext4", "-q", "-d", _tree(image, files), image, "4M")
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


def listing(path):
    """The format, each member with its bytes by name, and the error that ended the list."""
    content, members, error = path.read_bytes(), {}, None
    kind = source.sniff(content[: source.HEAD_BYTES], content[-source.TAIL_BYTES :])
    with open(path, "rb") as stream, open(path, "rb") as other_stream:
        container = source.open_container(kind, stream, str(path))
        other = source.open_container(kind, other_stream, str(path))  # as another worker would
        try:
            for member in container.members():
                is_readable = not (member.problem or member.skipped)
                members[member.name] = (
                    member,
                    other.open(member.key).read() if is_readable else None,
                )
        except source.EvidenceError as raised:
            error = raised
        container.close()
        other.close()
    assert len({member.key for member, _ in members.values()}) == len(members)
    return kind[1], members, error
