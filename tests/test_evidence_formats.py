"""From files of every kind to their records, through a real scan."""

import hashlib

import numpy as np
import pytest
from PIL import Image

from facesieve import Scanner
from support import disk_images
from support.archives import ENCRYPTED_RAR
from support.media_files import STORED, encode, exif_with, heic, video
from support.needs import require_module


@pytest.fixture(scope="module")
def face(portrait):
    return np.asarray(Image.fromarray(portrait).resize((256, 300)))


@pytest.fixture(scope="module")
def scan():
    with Scanner("mtcnn", workers=1, single_pass=True) as scanner:

        def scan(folder, files):
            folder.mkdir(exist_ok=True)
            for name, content in files.items():
                (folder / name).write_bytes(content)
            start = len(str(folder)) + 1
            return {record.path[start:]: record for record in scanner.scan([folder])}

        yield scan


def test_every_encoding_gives_the_faces_of_the_plain_copy(scan, face, tmp_path):
    files = {
        "plain": encode(face, "PNG"),
        "wrong extension.png": encode(face, "JPEG", quality=95),
        "cmyk": encode(face, "JPEG", "CMYK", quality=95),
        "palette": encode(face, "GIF"),
        "transparent": encode(np.dstack([face, face[..., 0] // 2]), "PNG"),
        "turned heic": heic(STORED[6](face), [(b"irot", 3)]),
    }
    for format in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF"):
        files[f"turned {format}"] = encode(STORED[6](face), format, exif=exif_with(6))
    records = scan(tmp_path, files)
    for name in files:
        assert (records[name].status, records[name].width) == ("ok", 256), name
        (found,) = records[name].faces
        assert found.box == pytest.approx(records["plain"].faces[0].box, abs=10), name


def test_a_face_after_the_first_frame_is_found_with_its_frame(scan, face, tmp_path):
    blank = face * 0
    files = {format: encode(blank, format, more=[face]) for format in ("TIFF", "GIF", "MPO")}
    records = scan(
        tmp_path, files | {"video": video([blank] * 15 + [face] * 5 + [blank] * 9, rate=5)}
    )
    for format in files:
        assert [found.frame for found in records[format].faces] == [1]
    assert [(found.frame, found.time_s) for found in records["video"].faces] == [(15, 3.0)]


def test_nothing_unread_looks_clean(scan, face, tmp_path):
    photo = encode(face, "JPEG")
    files = {
        "partial": photo[: len(photo) * 3 // 4],
        "failed": photo[:200],
        "refused": ENCRYPTED_RAR,
        "container": encode(face, "PDF"),
    }
    records = scan(tmp_path, files)
    assert [records[name].status for name in files] == list(files)
    assert len(records["partial"].faces) == len(records["container!/page-1/image-1.jpg"].faces) == 1


def test_a_deleted_photo_in_a_partition_of_an_e01(scan, face, tmp_path):
    require_module("pytsk3")
    photo = encode(face, "JPEG")
    card = disk_images.fat(tmp_path / "card", {"a photo.jpg": photo}, deleted=["a photo.jpg"])
    disk = disk_images.partitioned(tmp_path / "disk", [card.read_bytes(), b"\7" * 4096])
    image = disk_images.ewf(disk, tmp_path / "image")
    records = scan(tmp_path / "evidence", {"a.E01": image.read_bytes()})
    found = records.pop("a.E01!/partition-1/a photo.jpg")
    assert (found.deleted, len(found.faces)) == (True, 1)
    assert found.sha256 == hashlib.sha256(photo).hexdigest()
    assert {name: record.status for name, record in records.items()} == {
        "a.E01!/partition-1/[unallocated space]": "not_media",
        "a.E01!/partition-2": "refused",
        "a.E01!/[unpartitioned space]": "not_media",
        "a.E01": "container",
    }
