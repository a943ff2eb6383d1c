import lzma
import os
import sys

import pytest

from facesieve.engine.containers import disk
from facesieve.engine.errors import MissingExtra, MissingPart, Refused
from support import disk_images as images
from support.disk_images import contents, listing
from support.needs import require_module

require_module("pytsk3")
require_module("pyewf")

FILES = {"DCIM/first photo.jpg": b"one" * 9000, "DCIM/gone photo.jpg": b"two" * 9000, "empty": b""}


@pytest.fixture
def card(tmp_path):
    return images.fat(tmp_path / "card.img", FILES, deleted=["DCIM/gone photo.jpg"])


def test_fat_with_a_deleted_file(card):
    format, members, error = listing(card)
    assert (format, contents(members), error) == ("disk", FILES, None)
    assert [name for name, (m, _) in members.items() if m.deleted] == ["DCIM/gone photo.jpg"]
    assert members["DCIM/first photo.jpg"][0].modified.tzinfo is None
    assert members["[unallocated space]"][0].area


def test_the_files_of_a_deleted_folder(tmp_path):
    files = {"old photos/a photo.jpg": b"three" * 999}
    _, members, _ = listing(images.fat(tmp_path / "card.img", files, deleted=["old photos"]))
    assert contents(members) == files
    assert members["old photos/a photo.jpg"][0].deleted


def test_ext4_with_a_deleted_file_and_a_name_that_is_not_utf8(tmp_path):
    files = FILES | {os.fsdecode(b"caf\xe9\n.jpg"): b"four"}
    _, members, _ = listing(images.ext4(tmp_path / "e.img", files, deleted=["empty"]))
    assert {name: files[name] for name in files if name != "empty"} == contents(members)
    assert any(member.deleted and member.skipped for member, _ in members.values())


def test_ntfs_with_a_hidden_stream(tmp_path):
    files = {"notes.txt": b"words", "notes.txt:hidden": b"five" * 9000}
    assert contents(listing(images.ntfs(tmp_path / "n.img", files))[1]) == files


def test_partitions_that_can_and_cannot_be_read(card, tmp_path):
    locked = b"\xeb\x58\x90-FVE-FS-".ljust(1 << 17, b"\0")
    volumes = [b"\7" * (1 << 17), card.read_bytes(), locked]
    _, members, error = listing(images.partitioned(tmp_path / "disk", volumes))
    assert (contents(members), error) == ({f"partition-2/{k}": v for k, v in FILES.items()}, None)
    assert isinstance(members["partition-1"][0].problem, Refused)
    assert "BitLocker" in str(members["partition-3"][0].problem)
    assert members["[unpartitioned space]"][0].area


def test_gpt(card, tmp_path):
    path = tmp_path / "gpt.img"
    path.write_bytes(bytes(1 << 20) + card.read_bytes() + bytes(1 << 20))
    images.run("sfdisk", path, input=b"label: gpt\nstart=2048, size=4096\n")
    assert contents(listing(path)[1]) == {f"partition-1/{k}": v for k, v in FILES.items()}


@pytest.mark.parametrize("suffixes", [("001", "002", "003"), ("aa", "ab", "ac")])
def test_a_split_raw_image(card, tmp_path, suffixes):
    whole = card.read_bytes()
    cut = whole.index(b"oneone") + 1001
    for suffix, part in zip(suffixes, (whole[:9000], whole[9000:cut], whole[cut:]), strict=True):
        (tmp_path / f"split.{suffix}").write_bytes(part)
    _, members, error = listing(tmp_path / f"split.{suffixes[0]}")
    assert (contents(members), error) == (FILES, None)


def test_a_truncated_image_says_so(card):
    card.write_bytes(card.read_bytes()[: 1 << 20])
    _, members, error = listing(card)
    assert contents(members) == FILES
    assert "holds only 1,048,576" in str(error)


def test_e01_under_any_name(card, tmp_path):
    format, members, error = listing(images.ewf(card, tmp_path / "one").rename(tmp_path / "x.bin"))
    assert (format, contents(members), error) == ("ewf", FILES, None)


def test_a_split_e01(card, tmp_path):
    first = images.ewf(card, tmp_path / "split", 1 << 20)
    _, members, error = listing(first)
    assert (contents(members), error) == (FILES, None)
    second = first.with_suffix(".E02")
    assert "first segment" in listing(second)[1]["[segment]"][0].skipped

    moved = second.rename(tmp_path / "other.E02")
    assert "segment is missing" in str(listing(first)[2])
    with pytest.raises(Refused, match="no first segment") as raised:
        listing(moved)
    assert isinstance(raised.value, MissingPart)


def test_a_public_e01(data):
    _, members, error = listing(data / "formats/disk/ext2.E01")
    assert error is None
    assert b"password" in members["passwords.txt"][1]


def test_without_the_extra_the_record_says_what_to_install(card, monkeypatch):
    monkeypatch.setitem(sys.modules, "facesieve.engine.containers.disk.volumes", None)
    with pytest.raises(MissingExtra, match=r"facesieve\[disk\]"):
        listing(card)


def test_a_boot_mark_alone_is_no_disk():
    assert disk.sniff(b"a" * 510 + b"\x55\xaa" + bytes(4000), b"") is None


def refusals(members):
    return {
        name: str(m.problem) for name, (m, _) in members.items() if isinstance(m.problem, Refused)
    }


def test_bitlocker_to_go_alone_and_as_a_partition(data, tmp_path):
    volume = lzma.decompress((data / "public-evidence/bitlk-togo-aes-xts-128.img.xz").read_bytes())
    (tmp_path / "alone").write_bytes(volume[: 4 << 20])
    with pytest.raises(Refused, match="BitLocker"):
        listing(tmp_path / "alone")
    members = listing(images.partitioned(tmp_path / "disk", [volume[: 4 << 20]]))[1]
    assert "BitLocker" in refusals(members)["partition-1/[bitlocker]"]


@pytest.mark.parametrize(("option", "side"), [("-udf", "UDF"), ("-hfs", "classic HFS")])
def test_a_disc_with_two_sides_lists_one_and_refuses_the_other(tmp_path, option, side):
    folder = images.tree(tmp_path / "disc", FILES)
    images.run("genisoimage", "-J", option, "-o", tmp_path / "disc", folder)
    _, members, error = listing(tmp_path / "disc")
    assert (contents(members), error) == (FILES, None)
    assert [side in why for why in refusals(members).values()] == [True]


@pytest.mark.parametrize("options", [[], ["-hfsplus"]])
def test_a_disc_that_can_be_read_whole_has_no_refusal(tmp_path, options):
    folder = images.tree(tmp_path / "disc", FILES)
    images.run("xorrisofs", "-J", *options, "-o", tmp_path / "disc", folder)
    _, members, error = listing(tmp_path / "disc")
    assert (refusals(members), error) == ({}, None)
    assert contents(members).items() >= FILES.items()


def test_udf_as_a_partition(tmp_path):
    images.run("mkudffs", "--new-file", tmp_path / "udf", 2048)
    disk = images.partitioned(tmp_path / "disk", [(tmp_path / "udf").read_bytes()])
    assert "UDF" in refusals(listing(disk)[1])["partition-1"]


def test_ext4_with_encrypted_folders_says_so(tmp_path):
    image = images.ext4(tmp_path / "e.img", FILES)
    assert not refusals(listing(image)[1])
    images.run("tune2fs", "-O", "encrypt", image)
    members = listing(image)[1]
    assert (contents(members), list(refusals(members))) == (FILES, ["[fscrypt]"])
