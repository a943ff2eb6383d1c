"""Disk images that are incomplete, damaged or failing, through a real scan and its resumption."""

import hashlib
import io
import lzma
import random
from functools import partial

import pytest
from PIL import Image

from facesieve import Scanner
from support import disk_images as images
from support.needs import require_module

require_module("pytsk3")
require_module("pyewf")

pytestmark = pytest.mark.slow


def photo(seed):
    picture = Image.frombytes("L", (256, 256), random.Random(seed).randbytes(1 << 16))
    picture.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


PHOTOS = {f"{number:02}.png": photo(number) for number in range(24)}
HASHES = {name: hashlib.md5(content).hexdigest() for name, content in PHOTOS.items()}


@pytest.fixture
def scanner(tmp_path):
    return partial(Scanner, "mtcnn", workers=1, single_pass=True, case=tmp_path / "case.db")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "evidence").mkdir()
    return tmp_path / "evidence"


@pytest.fixture
def scan(scanner, folder):
    """Scans or resumes the case. The records that this run made, by the end of their paths."""

    def scan():
        with scanner() as running:
            return {record.path.rpartition("/")[2]: record for record in running.scan([folder])}

    return scan


@pytest.fixture
def card(tmp_path):
    return images.fat(tmp_path / "card", PHOTOS)


def whole(records):
    """The photos that have hashes, each of which must be the true one."""
    hashed = {name: r.md5 for name, r in records.items() if name in PHOTOS and r.md5}
    assert hashed.items() <= HASHES.items()
    assert all(
        records[name].status in ("failed", "partial")
        for name in PHOTOS.keys() & records - hashed.keys()
    )
    return set(hashed)


def test_deleted_ntfs_photos_are_scanned(scan, folder, tmp_path):
    image = images.ntfs(tmp_path / "n", {})
    with images.mounted("ntfs-3g", image) as mount:
        (mount / "album").mkdir()
        for path in (paths := [mount / "00.png", mount / "album/01.png"]):
            path.write_bytes(PHOTOS[path.name])
        for path in paths:
            path.unlink()
        (mount / "album").rmdir()
    image.rename(folder / "n")
    records = scan()
    assert whole(records) == {"00.png", "01.png"}
    assert all((records[p.name].status, records[p.name].deleted) == ("ok", True) for p in paths)


@pytest.mark.parametrize("kind", ["raw", "ewf"])
def test_a_missing_segment_leaves_no_hashes_and_is_scanned_when_it_comes(scan, card, folder, kind):
    if kind == "raw":
        first, second = images.split(card, folder / "d", 1 << 20)
    else:
        first = images.ewf(card, folder / "d", 1 << 20)
        second = first.with_suffix(".E02")
    away = second.rename(folder.parent / "away")
    records = scan()
    assert records[first.name].status == "partial"
    assert records.keys() >= PHOTOS.keys()
    assert 0 < len(whole(records)) < len(PHOTOS)
    away.rename(second)
    records = scan()
    assert (records[first.name].status, whole(records)) == ("container", PHOTOS.keys())


def test_a_changed_later_segment_is_scanned_again(scan, card, folder):
    _, second = images.split(card, folder / "d", 1 << 20)
    assert whole(scan()) == PHOTOS.keys()
    images.spoil(second, PHOTOS["23.png"][999:1020])
    assert scan()["23.png"].md5 not in (None, HASHES["23.png"])


def test_a_segment_that_nothing_reaches_does_not_look_clean(scan, card, folder):
    images.split(card, folder / "d", 1 << 19)[1].unlink()
    images.split(card, folder / "e", 1 << 20)[0].unlink()
    records = scan()
    for name in ("d.001", "d.003", "d.004", "e.002"):
        assert records[name].status in ("partial", "failed", "refused"), name


def test_a_folder_that_moves_during_the_scan_is_healed_by_a_resume(scanner, scan, folder, tmp_path):
    files = {f"{n // 100}/{n:04}": b"%04d" % n * 400 for n in range(6000)}
    images.split(images.fat(tmp_path / "card", files | PHOTOS, bits=16), folder / "d", 1 << 18)
    truth = HASHES | {
        name[-4:]: hashlib.md5(content).hexdigest() for name, content in files.items()
    }
    records = {}
    with scanner() as running:
        for record in running.scan([folder]):
            if not records:
                folder.rename(tmp_path / "moved")
            records[record.path.rpartition("/")[2]] = record
    assert all(records[name].md5 in (None, truth[name]) for name in truth.keys() & records)
    assert any(name not in records or not records[name].md5 for name in truth)
    (tmp_path / "moved").rename(folder)
    records |= scan()
    assert {name: records[name].md5 for name in truth} == truth


@pytest.mark.parametrize("padding", [0, 17 << 20], ids=["small", "streamed"])
def test_a_bad_chunk_is_told_on_the_image_and_its_file(scan, card, folder, padding):
    card.write_bytes(card.read_bytes() + bytes(padding))
    images.spoil(images.ewf(card, folder / "d"), PHOTOS["09.png"][33_000:33_020])
    records = scan()
    assert PHOTOS.keys() - whole(records) == {"09.png"}
    assert records["d.E01"].status == "partial"
    assert all("bad chunk" in records[name].error for name in ("d.E01", "09.png"))


def test_what_cannot_be_read_is_refused(scan, folder, tmp_path, data):
    public = data / "public-evidence"
    togo = lzma.decompress((public / "bitlk-togo-aes-xts-128.img.xz").read_bytes())
    (folder / "togo").write_bytes(togo)
    files = images.tree(tmp_path / "disc", {"00.png": PHOTOS["00.png"]})
    images.run("genisoimage", "-J", "-udf", "-o", folder / "disc", files)
    records = scan()
    assert {records[name].status for name in ("togo", "[udf]")} == {"refused"}
    assert whole(records) == {"00.png"}
