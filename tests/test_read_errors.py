"""Reads fail at random points. No record may lie about it, and resuming heals every one."""

import gzip
import io
import itertools
import random
from pathlib import Path

import numpy as np
import py7zr
import pytest
from PIL import Image

from facesieve import Scanner
from support import disk_images, documents
from support.archives import bsdtar, packed_by, rar
from support.media_files import video as encoded
from support.scans import tarred, zipped
from support.virtual_disks import convert

ROUNDS = itertools.count()


def jpeg(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=95)
    return buffer.getvalue()


def noise(seed, side):
    return np.random.default_rng(seed).integers(100, 150, (side, side, 3), np.uint8)


@pytest.fixture(scope="module")
def files(portrait):
    photo = jpeg(np.ascontiguousarray(portrait[::4, ::4]))
    filler = {f"d/{n}.bin": random.Random(n).randbytes(25_000 + 5000 * n) for n in range(3)}
    return filler | {"photo.jpg": photo, "in.zip": zipped(filler | {"deep.jpg": photo + b"."}, 0)}


def sevenzip(files):
    filters = [{"id": py7zr.FILTER_LZMA2, "preset": 0}]
    with py7zr.SevenZipFile(buffer := io.BytesIO(), "w", filters=filters) as archive:
        for name, content in files.items():
            archive.writestr(content, name)
    return buffer.getvalue()


def pdf(files):
    first, *others = (Image.fromarray(noise(page, 400)) for page in range(4))
    first.save(buffer := io.BytesIO(), "PDF", save_all=True, append_images=others)
    return buffer.getvalue()


def video(files):
    frames = (b"FRAME\n" + noise(n, 128)[..., 0].tobytes() + b"\x80" * 8192 for n in range(8))
    return b"YUV4MPEG2 W128 H128 F1:1\n" + b"".join(frames)


def long_video(format, padding=0):
    """It is cut into three parts. With enough padding it is hashed by a job of its own."""
    content = encoded([noise(n, 64) for n in range(72)], format, rate=1, g="1")
    return content + (padding.to_bytes(4) + b"free" + bytes(padding - 8) if padding else b"")


PACKERS = {
    "zip-stored": lambda files: zipped(files, 0),
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: tarred(files, "gz"),
    "gzip": lambda files: gzip.compress(files["in.zip"]),
    "7z": sevenzip,
    "pdf": pdf,
    "appended": lambda files: files["photo.jpg"] + files["in.zip"],
    "video": video,
    "sqlite": lambda files: documents.database(files.values()),
    "eml": lambda files: bytes(documents.message(files)),
    "mbox": lambda files: documents.mbox([documents.message(files)] * 2),
    "dbx": lambda files: documents.dbx([bytes(documents.message(files))]),
    "tnef": documents.tnef,
    "msg": lambda files: documents.compound(documents.msg_tree(files)),
    "pst": lambda files: bytes(documents.Pst().add(files)),
    "carved": lambda files: b"." + b"".join(files.values()),
    "carved-large": lambda files: bytes(17 << 20) + files["photo.jpg"],
    "carved-packed": lambda files: gzip.compress(
        bytes(17 << 20) + files["photo.jpg"] + files["d/2.bin"]
    ),
    "carved-beside": lambda files: files["in.zip"] + files["d/0.bin"] + files["photo.jpg"],
    "long-ts": lambda files: long_video("mpegts"),
    "long-mkv-in-tar": lambda files: tarred({"a": long_video("matroska"), "b": bytes(17 << 20)}),
    "long-large-mp4": lambda files: long_video("mp4", 17 << 20),
}


def split(image):
    content = image.read_bytes()
    for number, start in enumerate((0, 100_352, 200_704), 1):
        end = start + 100_352 if number < 3 else None
        image.with_suffix(f".{number:03}").write_bytes(content[start:end])


def with_free_space_used(image, files):
    with disk_images.fat(image, files).open("r+b") as file:
        file.seek((1 << 20) + 99)
        file.write(files["photo.jpg"])


IMAGERS = {
    "free-space": with_free_space_used,
    "fat": lambda image, files: disk_images.fat(image, files, deleted=["photo.jpg"]),
    "ext4": disk_images.ext4,
    "ntfs": lambda image, files: disk_images.ntfs(image, {Path(n).name: files[n] for n in files}),
    "split": lambda image, files: split(disk_images.fat(image, files)),
    "e01": lambda image, files: disk_images.ewf(
        disk_images.fat(image, files), image.with_suffix(""), 1 << 20
    ),
}


def virtual(kind):
    def imager(image, files):
        convert(disk_images.fat(image.with_name("raw"), files), image, kind)

    return imager


def parts_by_7z(image, files):
    packed_by("7z", image.with_suffix(".7z"), files, "a", "-mx1", "-v60k")


IMAGERS |= {kind: virtual(kind) for kind in ("vhd", "vhdx", "vmdk-stream", "qcow2-zlib", "dmg")}
IMAGERS |= {
    "lvm": lambda image, files: image.write_bytes(
        disk_images.lvm({"home": disk_images.fat(image, files).read_bytes()})
    ),
    "rar4": lambda image, files: rar(image, files, format="rar29"),
    "rar4-solid": lambda image, files: rar(image, files, format="rar29", solid=True),
    "rar5-parts": lambda image, files: rar(
        image.with_suffix(".part1.rar"), files, volume_size=60_000
    ),
    "zip-parts": lambda image, files: packed_by(
        "zip", image.with_suffix(".zip"), files, "-s", "64k"
    ),
    "7z-parts": parts_by_7z,
    "cab": lambda image, files: packed_by("gcab", image, files, "-cz"),
    "cpio": lambda image, files: bsdtar(image, files, "newc"),
    "xar": lambda image, files: bsdtar(image, files, "xar"),
}


def make(kind, folder, files):
    evidence = folder / "evidence"
    evidence.mkdir()
    if kind in PACKERS:
        (evidence / "file").write_bytes(PACKERS[kind](files))
    else:
        IMAGERS[kind](image := folder / "disk.img", files)
        for part in list(folder.glob("disk.[0E7pz]*")) or [image]:
            part.rename(evidence / part.name)
    (evidence / "last.txt").write_bytes(b"words")
    return evidence


class Disk:
    def __init__(self, folder):
        self.control, self.case = folder / "plan", folder / "case"
        self.scanner = Scanner("mtcnn", workers=1, single_pass=True, case=self.case)

    def scan(self, evidence, first=0, count=0):
        self.control.write_text(f"{next(ROUNDS)} {first} {count}")
        return list(self.scanner.scan(evidence))

    def start_afresh(self, evidence):
        """With no case, and with new stamps so that the worker opens every container again."""
        self.case.unlink(missing_ok=True)
        Path(f"{self.control}.reads").write_text("")
        for file in evidence.iterdir():
            file.chmod(file.stat().st_mode ^ 0o040)

    def reads(self):
        return Path(f"{self.control}.reads").stat().st_size


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parent / "support" / "failing_disk")
        disk = Disk(tmp_path_factory.mktemp("disk"))
        patch.setenv("FAILING_DISK", str(disk.control))
        with disk.scanner:
            yield disk


def check(disk, evidence, rounds):
    disk.start_afresh(evidence)
    unbroken = disk.scan(evidence)
    assert {record.status for record in unbroken} <= {"ok", "not_media", "container", "skipped"}
    truth, reads = {record.locator: record for record in unbroken}, disk.reads()
    chance, harmed = random.Random(0), 0
    for first in chance.sample(range(reads), min(rounds, reads)):
        disk.start_afresh(evidence)
        broken = disk.scan(evidence, first, chance.choice([1, 1, 3, 10**9]))
        for record in broken:
            true = truth[record.locator]
            assert record.sha256 in (None, true.sha256), (first, record)
            if record != true:
                assert record.status in ("failed", "partial"), (first, record)
                assert "read error" in record.error, (first, record)
        assert broken == unbroken or any(
            record.status in ("failed", "partial") for record in broken
        )
        harmed += broken != unbroken
        assert disk.scan(evidence) == unbroken, first
    assert harmed


@pytest.mark.parametrize("kind", ["zip-stored", "pdf", "carved"])
def test_a_few_failed_reads(disk, files, tmp_path, kind):
    check(disk, make(kind, tmp_path, files), rounds=4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", PACKERS | IMAGERS)
def test_failed_reads_in_every_kind_of_container(disk, files, tmp_path, kind):
    check(disk, make(kind, tmp_path, files), rounds=25)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["apfs.raw", "vsstest.qcow2", "ad1_test_compressed.ad1"])
def test_failed_reads_in_public_images(disk, data, tmp_path, name):
    (evidence := tmp_path / "evidence").mkdir()
    (evidence / name).write_bytes((data / "public-evidence" / name).read_bytes())
    check(disk, evidence, rounds=8)
