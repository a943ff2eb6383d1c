"""Each format's bytes, against the raw disk that it was made from or against qemu-img."""

import random
import struct
from contextlib import closing, contextmanager

import pytest

from facesieve.engine.containers import virtual
from facesieve.engine.containers.virtual.chain import Chain
from facesieve.engine.errors import EvidenceError, MissingPart, PastExpansion, Refused
from facesieve.engine.files.beside import Folder
from support.disk_images import run
from support.virtual_disks import KINDS, convert, vhd_child, vhdx_child

RAW = (random.Random(0).randbytes(100_000) + b"words " * 40_000).ljust(
    (2 << 20) - 3, b"\0"
) + b"end"


@contextmanager
def image_of(path):
    content = path.read_bytes()
    with path.open("rb") as stream, closing(Folder(str(path))) as beside:
        yield Chain(beside).open_first(virtual.sniff(content[:1024], content[-1024:]), stream)


def whole(path):
    with image_of(path) as image:
        assert image.damage is None
        return image.read_at(0, image.size)


def made(folder, kind, name="disk.vmdk"):
    (raw := folder / "raw").write_bytes(RAW)
    return convert(raw, folder / name, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_every_byte_is_read_and_lies_in_a_stored_part(tmp_path, kind):
    chance = random.Random(0)
    with image_of(made(tmp_path, kind)) as image:
        assert (image.read_at(0, image.size), image.damage) == (RAW, None)
        for at in chance.sample(range(len(RAW) - 70_000), 20):
            assert image.read_at(at, 70_000) == RAW[at : at + 70_000]
        kept = bytearray(len(RAW))
        for start, end in image.stored(0, image.size):
            kept[start:end] = RAW[start:end]
        assert kept == RAW


@pytest.mark.parametrize("name", ["ext2.vhd", "ext2.vmdk", "ext2.qcow2", "hfsplus_zlib.dmg"])
def test_public_disks_agree_with_qemu(data, tmp_path, name):
    path = data / "public-evidence" / name
    run("qemu-img", "convert", "-O", "raw", path, tmp_path / "raw")
    assert whole(path) == (tmp_path / "raw").read_bytes()


def child_of(folder, kind):
    parent, child = made(folder, kind, "parent"), folder / "child"
    if maker := {"vhd": vhd_child, "vhdx": vhdx_child}.get(kind):
        return maker(parent, child, 128, b"\x07" * 65536 + RAW[131072:132608])
    format = kind.partition("-")[0]
    options = ["-o", "extended_l2=on"] * kind.endswith("subclusters")
    run("qemu-img", "create", "-f", format, "-F", format, "-b", parent, *options, child)
    run("qemu-io", "-c", "write -P 7 64k 64k", child)
    return child


PARENTS = ["vhd", "vhdx", "vmdk", "qcow2", "qcow2-subclusters"]


@pytest.mark.parametrize("kind", PARENTS)
def test_a_child_is_laid_over_its_parent(tmp_path, kind):
    assert whole(child_of(tmp_path, kind)) == RAW[:65536] + b"\x07" * 65536 + RAW[131072:]


@pytest.mark.parametrize("kind", PARENTS)
@pytest.mark.parametrize("linked", [False, True])
def test_a_parent_in_another_folder_is_missing_and_never_zeros(tmp_path, kind, linked):
    (evidence := tmp_path / "evidence").mkdir()
    child = child_of(tmp_path, kind).rename(evidence / "child")  # it names the parent's whole path
    if linked:
        (evidence / "parent").symlink_to(tmp_path / "parent")
    with image_of(child) as image:
        assert isinstance(image.damage, MissingPart)
        assert image.read_at(65536, 65536) == b"\x07" * 65536
        with pytest.raises(MissingPart, match="parent"):
            image.read_at(0, 512)


@pytest.mark.parametrize("kind", ["vhd", "vhdx", "vmdk"])
def test_another_disk_of_the_parents_name_is_not_used(tmp_path, kind):
    child = child_of(tmp_path, kind)
    made(tmp_path, kind, "parent")
    with image_of(child) as image:
        assert "another disk" in str(image.damage)


def test_a_disk_that_is_its_own_parent_is_refused(tmp_path):
    path = tmp_path / "disk"
    run("qemu-img", "create", "-f", "qcow2", "-u", "-F", "qcow2", "-b", "same", path, "1M")
    with pytest.raises(Refused, match="loop"):
        whole(path.rename(tmp_path / "same"))


def test_extents_follow_one_another(tmp_path):
    path = tmp_path / "disk.vmdk"
    run("qemu-img", "create", "-f", "vmdk", "-o", "subformat=twoGbMaxExtentSparse", path, "5G")
    run("qemu-io", "-c", f"write -P 7 {(2 << 30) - 512} 1024", path)
    with image_of(path) as image:
        assert image.read_at((2 << 30) - 513, 1026) == b"\0" + b"\x07" * 1024 + b"\0"
    (tmp_path / "disk-s002.vmdk").unlink()
    with image_of(path) as image, pytest.raises(MissingPart, match=r"disk-s002\.vmdk"):
        image.read_at(2 << 30, 1)


def test_snapshots_and_encryption_are_told(tmp_path):
    run("qemu-img", "snapshot", "-c", "before", path := made(tmp_path, "qcow2"))
    with image_of(path) as image:
        assert "snapshots" in str(image.damage)
    content = path.read_bytes()
    path.write_bytes(content[:35] + b"\x01" + content[36:])
    with pytest.raises(Refused, match="encrypted"):
        whole(path)


def test_tables_that_all_lead_to_one_cluster_are_past_the_limit(tmp_path):
    content = bytearray(made(tmp_path, "qcow2").read_bytes())
    (first,) = struct.unpack_from(">Q", content, 40)
    table = int.from_bytes(content[first + 1 : first + 8], "big")
    struct.pack_into(">Q", content, 24, 8192 << 29)
    content[first : first + 65536] = content[first : first + 8] * 8192
    content[table : table + 65536] = content[table : table + 8] * 8192
    (tmp_path / "bomb").write_bytes(content)
    with image_of(tmp_path / "bomb") as image, pytest.raises(PastExpansion):
        list(image.stored(0, image.size))


@pytest.mark.parametrize("kind", ["vhd", "vmdk", "qcow2", "vdi", "android-sparse"])
def test_what_was_cut_off_is_not_zeros(tmp_path, kind):
    path = made(tmp_path, kind)
    path.write_bytes(path.read_bytes()[:-2000])
    with image_of(path) as image, pytest.raises(EvidenceError):
        image.read_at(image.size - 3, 3)
