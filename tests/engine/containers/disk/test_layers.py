"""APFS, LVM, shadow copies, large sectors and wiped disks."""

import hashlib
import io
import struct

import pytest
from PIL import Image

from facesieve.engine.containers.opener import Opener
from support import disk_images
from support.archives import FILES, expected, fuzz, hashes, read
from support.disk_images import run
from support.needs import require_module

FLAT = {name.removeprefix("d/"): content for name, content in FILES.items() if name.isascii()}


@pytest.fixture(autouse=True)
def _extra():
    require_module("pytsk3")


def jpeg():
    Image.radial_gradient("L").save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


def assert_reopens(record):
    with Opener() as opener, opener.reopen(record.locator) as stream:
        assert hashlib.sha256(stream.read()).hexdigest() == record.sha256


@pytest.mark.parametrize("folder", ["", "partition-1/"])
def test_apfs(data, tmp_path, folder):
    volume = bytearray((data / "public-evidence/apfs.raw").read_bytes())
    volume[3 << 20 : (3 << 20) + len(jpeg())] = jpeg()
    (path := tmp_path / "disk").write_bytes(volume)
    found = read(disk_images.partitioned(path, [volume]) if folder else path)
    record, _ = found[f"{folder}volume-1/a_directory/another_file"]
    assert record.sha256 == hashlib.sha256(b"This is another file.\n").hexdigest()
    assert_reopens(record)
    assert sum(record.carved for record, _ in found.values()) == 1


@pytest.mark.parametrize("folder", ["", "partition-1/"])
def test_lvm(tmp_path, folder):
    home = disk_images.fat(tmp_path / "home", FLAT | {"old.jpg": jpeg()}, deleted=["old.jpg"])
    swap = (bytes(4096) + jpeg()).ljust(1 << 17, b"\0")
    root = disk_images.ext4(tmp_path / "root", FILES)
    volume = disk_images.lvm({"home": home.read_bytes(), "root": root.read_bytes(), "swap": swap})
    (path := tmp_path / "disk").write_bytes(volume)
    found = read(disk_images.partitioned(path, [volume]) if folder else path)
    truth = expected(FLAT, f"{folder}home/") | expected(FILES, f"{folder}root/")
    assert hashes(found).items() > truth.items()
    pictures = [record for record, _ in found.values() if record.format == "jpeg"]
    assert sorted((each.deleted, each.carved) for each in pictures) == [(0, 1), (1, 0)]
    for record in pictures:
        assert_reopens(record)


def test_what_lvm_keeps_elsewhere_is_refused(tmp_path):
    volume = disk_images.lvm({"home": disk_images.fat(tmp_path / "home", FLAT).read_bytes()})
    for old, new in [(b'"pv0", 0', b'"pv1", 0'), (b'"striped"', b'"thin"   ')]:
        (tmp_path / "disk").write_bytes(volume.replace(old, new))
        assert read(tmp_path / "disk")["home"][0].status == "refused"


def test_fuzz_lvm(tmp_path):
    (tmp_path / "disk").write_bytes(disk_images.lvm({"a": bytes(1 << 17), "b": bytes(1 << 17)}))
    fuzz(tmp_path / "disk", 30, [*range(520, 650), *range(4136, 4152), *range(4608, 5150)])


@pytest.mark.slow
def test_shadow_copies_lose_nothing_and_repeat_little(data, tmp_path):
    path, raw = data / "public-evidence/vsstest.qcow2", tmp_path / "raw"
    found = {name: record for name, (record, _) in read(path).items() if "!/" not in name}
    assert [name for name in found if name.endswith("syslog")] == ["[shadow copy 1]/syslog"]
    assert [name for name in found if name.endswith("another_file")] == ["another_file"]
    assert_reopens(found["[shadow copy 1]/syslog"])
    listed = {(name.rpartition("]/")[2], record.sha256) for name, record in found.items()}
    run("qemu-img", "convert", "-O", "raw", path, raw)
    volume = require_module("pyvshadow").volume()
    volume.open(str(raw))
    for store in volume.stores:
        with (copy := tmp_path / "copy").open("wb") as file:
            while piece := store.read(1 << 20):
                file.write(piece) if piece.count(0) < len(piece) else file.seek(len(piece), 1)
            file.truncate()
        files = {(n, c) for n, deleted, c in disk_images.sleuth_kit(copy) if c and not deleted}
        assert files
        assert {(name, hashlib.sha256(content).hexdigest()) for name, content in files} <= listed


@pytest.mark.parametrize(("block", "touches"), [(0, 0), (16384, 1), (32768, 1), (49152, 0)])
def test_a_changed_block_counts_if_it_holds_any_of_a_file(block, touches):
    from facesieve.engine.containers.disk.shadows import _touches

    assert _touches([(16384, 49152)], [block]) == touches


def partitioned(path, sector, commands, volumes):
    """By fdisk. `volumes` are by their starts in mebibytes."""
    disk = bytearray(12 << 20)
    for start, volume in volumes.items():
        disk[start << 20 : (start << 20) + len(volume)] = volume
    path.write_bytes(disk)
    script = "\n".join([*commands.split(","), "w\n"])
    run("fdisk", "-b", sector, "-W", "never", "-w", "never", path, input=script.encode())
    return path


@pytest.mark.parametrize("sector", [2048, 4096])
@pytest.mark.parametrize("table", ["mbr", "gpt"])
def test_large_sectors(tmp_path, sector, table):
    volume, unit = disk_images.ext4(tmp_path / "volume", FILES).read_bytes(), (1 << 20) // sector
    commands = f"g,n,1,{unit},+4M,n,2,{7 * unit},+4M"
    if table == "mbr":  # the second is a logical one
        commands = f"o,n,p,1,{unit},+4M,n,e,2,{6 * unit},,n,l,{7 * unit},+4M"
    found = read(partitioned(tmp_path / "disk", sector, commands, {1: volume, 7: volume}))
    assert hashes(found) == expected(FILES, "partition-1/") | expected(FILES, "partition-2/")


@pytest.mark.parametrize(
    ("sector", "commands", "starts"),
    [
        (512, "o,n,p,1,2048,+4M,n,p,2,12288,+4M", (1, 6)),
        (512, "g,n,1,4096,+4M,n,2,14336,+4M", (2, 7)),
        (4096, "g,n,1,512,+4M,n,2,1792,+4M", (2, 7)),
    ],
)
def test_a_disk_whose_table_is_wiped(tmp_path, sector, commands, starts):
    volume = disk_images.ext4(tmp_path / "volume", FILES).read_bytes()
    path = partitioned(tmp_path / "disk", sector, commands, dict.fromkeys(starts, volume))
    path.write_bytes(bytes(1 << 20) + path.read_bytes()[1 << 20 :])
    assert hashes(read(path)) == expected(FILES, "partition-1/") | expected(FILES, "partition-2/")


def ext_of_two_groups(image, files):
    run("mkfs.ext4", "-q", "-b", 1024, "-d", disk_images.tree(image, files), image, "10M")
    return image


MAKERS = {
    "ntfs": disk_images.ntfs,
    "fat32": lambda image, files: disk_images.fat(image, files, bits=32),
    "exfat": disk_images.exfat,
    "ext4": ext_of_two_groups,
}


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("folder", ["", "partition-1/"])
def test_a_volume_whose_first_sectors_are_wiped(tmp_path, kind, folder):
    volume = bytes(3072) + (path := MAKERS[kind](tmp_path / "disk", FLAT)).read_bytes()[3072:]
    path.write_bytes(volume)
    found = read(disk_images.partitioned(path, [volume]) if folder else path)
    assert hashes(found).items() >= expected(FLAT, folder).items()


def test_a_picture_in_the_free_space_of_a_vast_virtual_disk(tmp_path):
    (picture := tmp_path / "picture").write_bytes(jpeg().ljust(1 << 16, b"\0"))
    run(
        "qemu-img", "create", "-f", "qcow2", "-o", "cluster_size=2M", path := tmp_path / "a", "100T"
    )
    (mbr := tmp_path / "mbr").write_bytes(
        struct.pack("<446xB3xB3xII48x2s", 0, 7, 2048, 2**32 - 2049, b"\x55\xaa")
    )
    writes = [f"write -s {picture} {at} 64k" for at in ("1T", "99T")] + [f"write -s {mbr} 0 512"]
    run("qemu-io", *(word for write in writes for word in ("-c", write)), path)
    assert sum(record.format == "jpeg" for record, _ in read(path).values()) == 2
