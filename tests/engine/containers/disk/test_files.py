"""Every file system that the manual names, against The Sleuth Kit's own commands."""

import os
import random
import shutil
import struct

import pytest

from facesieve.engine.errors import Refused
from support import disk_images as images
from support.needs import require_module

require_module("pytsk3")
require_module("pyewf")


def noise(seed, size=50_001):
    return random.Random(seed).randbytes(size)


KEPT = {"DCIM/kept photo.jpg": noise(0), "tiny.txt": b"tiny", "z/hole": noise(9) + bytes(99_999)}
GONE = {
    "gone photo.jpg": noise(1),
    "old album/a photo.jpg": noise(2),
    "old album/in/b b.jpg": noise(3),
}
DELETED = ["gone photo.jpg", "old album"]


def agreed(image):
    """Our files, having checked them against `fls`, `icat -r` and `tsk_recover`."""
    _, members, error = images.listing(image)
    assert error is None
    assert not [member for member, _ in members.values() if member.problem]
    ours = {(name, m.deleted, content) for name, (m, content) in members.items() if content}
    # fls names a folder's stream twice.
    theirs = {(name.removeprefix("."), *rest) for name, *rest in images.sleuth_kit(image)}
    assert ours == {file for file in theirs if file[2] and "/.:" not in file[0]}
    images.run("tsk_recover", image, recovered := image.with_name("recovered"))
    copies = {path.read_bytes() for path in recovered.rglob("*") if path.is_file()}
    assert copies - {b""} <= {content for _, deleted, content in ours if deleted}
    return {name: (deleted, content) for name, deleted, content in ours}


def expected(kept, gone=None):
    gone = {name: (True, content) for name, content in (gone or {}).items()}
    return {name: (False, content) for name, content in kept.items()} | gone


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def delete(folder, names):
    for path in (folder / name for name in names):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize("bits", [12, *(pytest.param(n, marks=pytest.mark.slow) for n in (16, 32))])
def test_fat(tmp_path, bits):
    found = agreed(images.fat(tmp_path / "card", KEPT | GONE, DELETED, bits))
    # A name that fits in 8.3 letters loses its first.
    assert found == expected(KEPT, {k.replace("/in/", "/_n/"): v for k, v in GONE.items()})


def test_a_card_that_was_formatted_again(tmp_path):
    card = images.fat(tmp_path / "card", {"DCIM/one.jpg": noise(1), "DCIM/two.jpg": noise(2)})
    images.run("mkfs.vfat", "-F", 12, card)
    files = {"$OrphanFiles/one.jpg": noise(1), "$OrphanFiles/two.jpg": noise(2)}
    assert agreed(card) == expected({}, files)


def test_exfat(tmp_path):
    kept, gone = {"kept.jpg": noise(0)}, {"gone.jpg": noise(1)}
    assert agreed(images.exfat(tmp_path / "card", kept | gone, gone)) == expected(kept, gone)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_ext(tmp_path, version):
    gone = {"gone.jpg": noise(1)}
    found = agreed(images.ext4(tmp_path / "e", KEPT | gone, list(gone), version))
    assert sorted(found.values()) == sorted(expected(KEPT, gone).values())


def ufs(image, options):
    images.run("makefs", "-t", "ffs", "-o", options, "-s", "8m", image, images.tree(image, KEPT))
    return image


@pytest.mark.parametrize("options", ["version=1", "version=2,bsize=65536,fsize=8192"])
def test_ufs(tmp_path, options):
    assert agreed(ufs(tmp_path / "u", options)) == expected(KEPT)


def test_a_ufs_layout_that_the_sleuth_kit_cannot_read_is_refused(tmp_path):
    assert isinstance(images.listing(ufs(tmp_path / "u", "version=2"))[2], Refused)


def test_iso_9660(tmp_path):
    images.run("genisoimage", "-J", "-o", tmp_path / "disc", images.tree(tmp_path / "disc", KEPT))
    assert agreed(tmp_path / "disc") == expected(KEPT)


def test_hfs_plus(tmp_path):
    disc = tmp_path / "disc"
    images.run("xorrisofs", "-hfsplus", "-o", disc, images.tree(disc, KEPT))
    content = disc.read_bytes()
    (tmp_path / "h").write_bytes(content[content.index(b"H+\0\x04") - 1024 :])
    assert agreed(tmp_path / "h") == expected(KEPT)


@pytest.mark.slow
def test_ntfs(tmp_path):
    image = images.ntfs(tmp_path / "n", {})
    kept = KEPT | {":on the root": b"root", "$UpCase:hidden": b"own", "tiny.txt:$J": b"journal"}
    gone = GONE | {
        "resident.txt": b"in its entry",
        "packed/c.bmp": b"".join(noise(n, 500) * 40 for n in range(15)) + noise(4, 70_000),
        "gone photo.jpg:stream": noise(5),
        "only a stream:stream": noise(6),
        "old album:stream": b"on a folder",
    }
    with images.mounted("ntfs-3g", image, "-o", "compression,streams_interface=windows") as folder:
        (folder / "packed").mkdir()
        os.setxattr(folder / "packed", "system.ntfs_attrib_be", (0x810).to_bytes(4, "big"))
        write(folder, {name.replace(":on", ".:on"): v for name, v in (kept | gone).items()})
        with open(folder / "sparse", "wb") as file:
            file.seek(300_000)
            file.write(noise(7))
        for turn in range(40):
            for name in ("fragmented", "between"):
                with open(folder / name, "ab") as file:
                    file.write(noise(turn, 4096))
        delete(folder, [*DELETED, "resident.txt", "packed/c.bmp", "only a stream"])
        delete(folder, ["sparse", "fragmented"])
    gone["sparse"] = bytes(300_000) + noise(7)
    gone["fragmented"] = kept["between"] = b"".join(noise(turn, 4096) for turn in range(40))
    assert gone["fragmented"] not in image.read_bytes()
    assert gone["packed/c.bmp"][:1000] not in image.read_bytes()
    assert agreed(image) == expected(kept, gone)


@pytest.mark.slow
def test_ntfs_files_whose_folder_is_gone_for_good(tmp_path):
    image = images.ntfs(tmp_path / "n", {})
    with images.mounted("ntfs-3g", image) as folder:
        write(folder, {"album/a.jpg": noise(1)})
        delete(folder, ["album"])
    with images.mounted("ntfs-3g", image) as folder:
        write(folder, {"takes its entry": b"new"})
    assert agreed(image) == expected({"takes its entry": b"new"}, {"$OrphanFiles/a.jpg": noise(1)})


@pytest.mark.slow
@pytest.mark.parametrize("in_slack", [False, True])
def test_an_old_ntfs_name_neither_takes_nor_hides_a_later_files_content(tmp_path, in_slack):
    image = images.ntfs(tmp_path / "n", {})
    with images.mounted("ntfs-3g", image) as folder:
        write(folder, {"stale/old.jpg": noise(1), "album/first": b""})
        stale, album = ((folder / name).stat().st_ino for name in ("stale", "album"))
    before = image.read_bytes()
    with images.mounted("ntfs-3g", image) as folder:
        delete(folder, ["stale/old.jpg"])
    with images.mounted("ntfs-3g", image) as folder:
        write(folder, {"album/new.jpg": noise(2)})
        delete(folder, ["album"])
    # The first folder names its file again, and the second leaves no trace.
    content, table = bytearray(image.read_bytes()), before.index(b"FILE0")
    stale, album = (slice(table + n * 1024, table + (n + 1) * 1024) for n in (stale, album))
    content[stale], content[album] = before[stale], bytes(1024)
    if in_slack:  # the index is said to end where it starts
        index = content.index("$I30".encode("utf-16le"), stale.start) + 24
        content[index + 4 : index + 8] = content[index : index + 4]
        # The Sleuth Kit trusts an entry there only if its times are before 2010.
        struct.pack_into("<4Q", content, index + 40, *[127_500_000_000_000_000] * 4)
    image.write_bytes(content)
    members = images.listing(image)[1]
    assert "holds another file" in members["stale/old.jpg"][0].skipped
    assert list(images.contents(members).values()) == [noise(2)]


@pytest.mark.slow
def test_ntfs_files_that_await_deletion(tmp_path):
    image = images.ntfs(tmp_path / "n", {})
    with images.mounted("ntfs-3g", image) as folder:
        write(folder, {"x/y/0001": noise(1)})
        inode = (folder / "x/y").stat().st_ino
    # ntfs-3g cannot write in $Extend, so one of the names there is pointed at that folder.
    content, old = bytearray(image.read_bytes()), "$Reparse".encode("utf-16le")
    at = content.index(old)
    content[at : at + len(old)] = "$Deleted".encode("utf-16le")
    struct.pack_into("<IHH", content, at - 82, inode, 0, 1)
    image.write_bytes(content)
    member, photo = images.listing(image)[1]["$Extend/$Deleted/0001"]
    assert (member.deleted, photo) == (True, noise(1))


@pytest.mark.slow
def test_an_ntfs_file_that_windows_keeps_elsewhere_is_not_read_as_zeros(tmp_path):
    image = images.ntfs(tmp_path / "n", {})
    with images.mounted("ntfs-3g", image) as folder, open(folder / "a.jpg", "wb") as file:
        file.truncate(100_000)
        compacted = struct.pack("<IH2x4I", 0x80000017, 16, 1, 2, 1, 0)
        os.setxattr(file.fileno(), "system.ntfs_reparse_data", compacted)
    assert "elsewhere" in str(images.listing(image)[1]["a.jpg"][0].problem)
