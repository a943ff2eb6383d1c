"""Carving, as a scan does it."""

import argparse
import base64
import gzip
import hashlib
import io
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from facesieve import Case, ConfigError, EvidenceError, Filter, Scanner
from facesieve.commands import integrate, worker
from facesieve.commands import scan as scan_command
from facesieve.engine.containers.opener import Opener
from support import disk_images
from support.carving import AS_TEXT, jpeg, noise, with_thumbnail
from support.media_files import encode
from support.scans import make_folder, scan, tarred, zipped


@pytest.fixture(scope="module")
def scanner():
    with Scanner("mtcnn", workers=1, single_pass=True) as scanner:
        yield scanner


@pytest.fixture(scope="module")
def face(portrait):
    return encode(np.ascontiguousarray(portrait[::3, ::3]), "JPEG")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def checked(records):
    """Each record's bytes are found again by its locator alone."""
    records = list(records)
    for record in (record for record in records if record.sha256):
        with Opener() as opener, opener.reopen(record.locator) as stream:
            assert sha256(stream.read()) == record.sha256
    return records


def outline(scanner, folder, content):
    (folder / "file").write_bytes(content)
    records = checked(scanner.scan(folder / "file"))
    return [(r.path.rpartition("!/")[2] * r.carved, r.status, len(r.faces)) for r in records]


def test_a_file_with_a_picture_is_a_container_and_one_without_is_not(scanner, tmp_path, face):
    assert outline(scanner, tmp_path, noise(99)) == [("", "not_media", 0)]
    assert outline(scanner, tmp_path, noise(99) + face[:30]) == [("", "not_media", 0)]
    for stored, at in ((face, 99), (AS_TEXT["json"](face), 100)):
        assert outline(scanner, tmp_path, noise(99) + stored + noise(99)) == [
            (f"carved-at-{at}.jpg", "ok", 1),
            ("", "container", 0),
        ]


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (b"LUKS\xba\xbe\0\2", "refused"),
        (b"%PDF-1.7", "partial"),
        (b"\x89PNG\r\n\x1a\n", "failed"),
        (b"FLV\x01....", "failed"),
    ],
)
def test_what_cannot_be_opened_is_carved_and_says_so(scanner, tmp_path, face, start, status):
    assert outline(scanner, tmp_path, start + face) == [
        ("carved-at-8.jpg", "ok", 1),
        ("", status, 0),
    ]


def test_bytes_that_no_member_of_an_archive_covers(scanner, tmp_path, face):
    files = {"a.jpg": jpeg(), "b.jpg": face}
    removed = io.BytesIO(zipped(files | {"c.jpg": jpeg(1)}, 0))
    with zipfile.ZipFile(removed, "a") as archive:
        del archive.filelist[1]
        archive.writestr("d", b"")
    one = {"a.jpg": jpeg()}
    for content in (
        removed.getvalue(),
        zipped(one, 0) + face,
        b"MZ" + face + zipped(one, 0),
        tarred(one) + face,
    ):
        found = outline(scanner, tmp_path, content)
        assert [(name, faces) for name, _, faces in found if name] == [
            (f"carved-at-{content.index(face)}.jpg", 1)
        ]
    assert not any(name for name, *_ in outline(scanner, tmp_path, zipped(files, 0)))


def test_a_pdfs_picture_that_is_on_no_page(scanner, tmp_path, face):
    Image.open(io.BytesIO(jpeg())).save(file := io.BytesIO(), "PDF")
    pdf = file.getvalue()
    assert outline(scanner, tmp_path, pdf) == [("", "ok", 0), ("", "container", 0)]
    unused = b"99 0 obj <</Filter/DCTDecode>> stream\n" + face + b"\nendstream endobj\n"
    for content in (pdf + face, pdf + unused + pdf[pdf.rindex(b"startxref") :]):
        assert outline(scanner, tmp_path, content)[1:] == [
            (f"carved-at-{content.index(face)}.jpg", "ok", 1),
            ("", "container", 0),
        ]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["mp3", "flac", "m4a", "mp4", "mka", "ogg", "opus"])
def test_cover_art_that_ffmpeg_wrote(scanner, tmp_path, suffix):
    (cover := tmp_path / "cover.jpg").write_bytes(jpeg(side=400))
    options = ["-i", cover, "-map", 0, "-map", 1, "-c:v", "copy", "-disposition:v", "attached_pic"]
    if suffix == "mka":
        options = ["-attach", cover, "-metadata:s:t", "mimetype=image/jpeg"]
    elif suffix in ("ogg", "opus"):
        block = base64.b64encode(bytes(42) + cover.read_bytes()).decode().replace("=", "\\=")
        (tags := tmp_path / "tags").write_text(f";FFMETADATA1\nMETADATA_BLOCK_PICTURE={block}")
        options = ["-i", tags, "-map_metadata", 1]
    disk_images.run("ffmpeg", "-f", "lavfi", "-i", "sine=d=1", *options, tmp_path / f"a.{suffix}")
    records = checked(scanner.scan(tmp_path / f"a.{suffix}"))
    assert [record.width for record in records if record.status == "ok"] == [400]
    assert len(records) <= 2


def test_an_id3_tag_with_its_bytes_stuffed(scanner, face):
    tag = b"APIC" + face.replace(b"\xff", b"\xff\0")
    size = bytes([0, len(tag) >> 14, len(tag) >> 7 & 127, len(tag) & 127])
    cover, _ = scanner.scan(b"ID3\x03\0\x80" + size + tag + bytes(99))
    assert cover.sha256 == sha256(face)


def test_a_thumbnail_has_a_record_only_if_it_differs(scanner, tmp_path, face, portrait):
    same = with_thumbnail(encode(portrait, "JPEG"), face)
    assert outline(scanner, tmp_path, same) == [("", "ok", 1)]
    other = with_thumbnail(jpeg(), face)
    assert outline(scanner, tmp_path, other + jpeg(1)) == [
        (f"appended-at-{len(other)}", "ok", 0),
        ("carved-at-26.jpg", "ok", 1),
        ("", "ok", 0),
    ]
    assert [faces for *_, faces in outline(scanner, tmp_path, b"." + other + other)] == [
        1,
        0,
        1,
        0,
        0,
    ]
    assert scanner.detect(other) == []


def test_detect_does_not_call_a_damaged_file_empty(scanner, face):
    for start in (b"words", b"%PDF-1.7", b"FLV\x01"):
        with pytest.raises(EvidenceError):
            scanner.detect(start + face)


def test_nesting_is_limited(scanner, face):
    content = b"." + face
    for _ in range(16):
        content = gzip.compress(content)
    assert "limit of 16 containers" in next(scanner.scan(content)).error


@pytest.mark.slow
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda c: tarred({"a": c, "b": c}, "gz")])
def test_a_large_file(scanner, tmp_path, face, pack):
    assert {status for _, status, _ in outline(scanner, tmp_path, pack(bytes(17 << 20)))} <= {
        "not_media",
        "container",
    }
    for at in (5, (18 << 20) - 2, (18 << 20) - 600):
        content = bytes(at) + face + bytes(17 << 20 if at == 5 else 0)
        assert outline(scanner, tmp_path, pack(content))[:2] == [
            (f"carved-at-{at}.jpg", "ok", 1),
            ("", "container", 0),
        ]


def planted(image, places):
    content = bytearray(image.read_bytes())
    for near, offset, picture in places:
        at = content.index(near) + offset
        content[at : at + len(picture)] = picture
    image.write_bytes(content)
    return image


def test_each_picture_on_a_disk_is_counted_once(scanner, tmp_path):
    pictures = [jpeg(seed, 24) for seed in range(8)]
    files = {
        "live.txt": b"live words",
        "gone.jpg": pictures[0] + b"padding",
        "gone.zip": zipped({"a.jpg": pictures[1]}, 0),
        "gone.cache": b"cache" + pictures[2],
        "spoilt.zip": zipped({"a": b"spoilt" + noise(9000)}, 0),
        "short.bin": b"short" + bytes(600),
    }
    places = [
        (b"live words", 99, pictures[3]),  # in slack
        (noise(9000)[:20], 5000, pictures[4]),  # over a deleted archive
        (b"short\0", 300, pictures[5]),  # past the end of a deleted file
        (b"mkfs.fat", 1_500_001, pictures[6]),
    ]
    volume = planted(disk_images.fat(tmp_path / "v", files, deleted=list(files)[1:]), places)
    locked = (b"LUKS\xba\xbe" + pictures[7]).ljust(8192, b"\0")
    disk = disk_images.partitioned(tmp_path / "disk", [volume.read_bytes(), locked])
    records = checked(scanner.scan(disk))
    whole = [r for r in records if r.status == "ok" and not r.path.endswith("/a")]
    whole = [r for r in whole if "poilt.zip" not in r.path]
    assert sorted(r.sha256 for r in whole) == sorted(
        map(sha256, [files["gone.jpg"], *pictures[1:]])
    )
    by_name = {r.path.partition("!/")[2]: r for r in records}
    at = disk.read_bytes().index(pictures[3])
    assert by_name[f"partition-1/[file slack]!/carved-at-{at}.jpg"].carved
    assert by_name["partition-1/[file slack]"].size == 2048 - len(b"live words")
    assert by_name["partition-1/[unallocated space]"].size == (2 << 20) - 2048
    assert by_name["partition-2"].status == "refused"
    assert by_name["[unpartitioned space]"].status == "not_media"


def test_a_split_image_is_carved_once(scanner, tmp_path):
    image = planted(disk_images.fat(tmp_path / "v", {"a": b"a"}), [(b"mkfs", 1_500_000, jpeg())])
    halves = {"disk.001": image.read_bytes()[: 1 << 20], "disk.002": image.read_bytes()[1 << 20 :]}
    records = scanner.scan(make_folder(tmp_path / "evidence", halves))
    assert [record.sha256 for record in records if record.carved] == [sha256(jpeg())]


def sparse(path, size, pictures, start=b""):
    with path.open("wb") as file:
        file.write(start)
        for at, picture in pictures.items():
            file.seek(at)
            file.write(picture)
        file.truncate(size)
    return path


@pytest.mark.slow
def test_a_large_volume_is_cut_into_ranges_that_resume(tmp_path, face):
    pictures = {(256 << 20) - 9: face, 2 << 30: jpeg()}
    volume, case = sparse(tmp_path / "volume", (2 << 30) + 9999, pictures), tmp_path / "case"
    whole = scan(volume, case=case)
    assert [r.sha256 for r in whole if r.carved] == [sha256(face), sha256(jpeg())]
    ranges = [r for r in whole if "[from byte" in r.path and not r.carved]
    assert (len(ranges), sum(r.size for r in ranges)) == (9, volume.stat().st_size)
    assert (whole[-1].status, bool(whole[-1].sha256)) == ("container", True)
    with closing(sqlite3.connect(case)) as db, db:
        db.execute("DELETE FROM records WHERE path NOT LIKE '%[from%' OR path LIKE '%536870912]'")
    assert scan(volume, case=case, workers=1) == whole
    with closing(sqlite3.connect(case)) as db:
        assert db.execute("SELECT count(*) FROM records WHERE run = 2").fetchone() == (2,)


@pytest.mark.slow
def test_turning_it_off_and_resuming(tmp_path, face):
    image = planted(disk_images.fat(tmp_path / "v", {"a": b"a"}), [(b"mkfs", 1_500_000, face)])
    files = {"cache": b"." + face, "disk": image.read_bytes(), "two.jpg": jpeg() + b"." + face}
    evidence, case = make_folder(tmp_path / "evidence", files), tmp_path / "case"
    records = scan(evidence, case=case, carve=False)
    assert [r.status for r in records if r.faces or r.carved or "[" in r.path] == [
        "skipped",
        "skipped",
        "ok",
    ]
    with pytest.raises(ConfigError, match="carve False, not True"):
        scan(evidence, case=case)
    with closing(sqlite3.connect(case)) as db, db:  # as releases up to 0.2.1 wrote it
        db.execute("DELETE FROM manifest WHERE key = 'carve'")
    scan(evidence, case=case)
    with Case(case) as resumed:
        assert resumed.manifest()["carve"] is True
        assert [len(record.faces) for record in resumed.records(Filter(carved=True))] == [1, 1]


@pytest.mark.slow
def test_the_holes_of_a_sparse_disk_are_not_read(scanner, tmp_path, face):
    volume = disk_images.fat(tmp_path / "v", {"a": b"a"}).read_bytes()
    raw = sparse(tmp_path / "raw", 4 << 40, {3 << 40: face}, volume)
    disk_images.run("qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, tmp_path / "disk")
    raw.unlink()
    *_, found, space, _ = checked(scanner.scan(tmp_path / "disk"))
    assert (found.sha256, space.size) == (sha256(face), (4 << 40) - len(volume))


@pytest.mark.parametrize(
    ("command", "carves"), [(scan_command, True), (worker, True), (integrate, False)]
)
def test_a_host_is_left_to_do_its_own_carving(command, carves):
    command.add_arguments(parser := argparse.ArgumentParser())
    assert parser.get_default("carve") is carves
