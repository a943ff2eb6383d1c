import bz2
import errno
import gzip
import hashlib
import importlib
import io
import lzma
import random
import struct
import sys
import tarfile
import zipfile
import zlib
from datetime import datetime

import inflate64
import py7zr
import pytest

from facesieve import RunError, Scanner
from facesieve.engine.container import SMALL_BYTES
from facesieve.engine.containers.opener import Opener
from facesieve.engine.task import Task
from facesieve.engine.worker.read import Reading
from support.scans import statuses, tarred, zipped

NOISE = random.Random(0).randbytes(300_000)
FILES = {"a.txt": b"alpha", "empty": b"", "d/noise.bin": NOISE, "d/é.txt": b"text " * 9999}


def sevenzipped(files, **options):
    buffer = io.BytesIO()
    options.setdefault("filters", None if options else [{"id": py7zr.FILTER_LZMA2, "preset": 0}])
    with py7zr.SevenZipFile(buffer, "w", **options) as archive:
        for name, content in files.items():
            archive.writestr(content, name)
    return buffer.getvalue()


def zstd(content):
    module = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return importlib.import_module(module).compress(content)


PACKERS = {
    "zip-stored": lambda files: zipped(files, zipfile.ZIP_STORED),
    "zip-deflate": zipped,
    "zip-bzip2": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "zip-lzma": lambda files: zipped(files, zipfile.ZIP_LZMA),
    "zip-after-a-program": lambda files: b"MZ" + bytes(999) + zipped(files),
    "tar": tarred,
    "tar-gnu": lambda files: tarred(files, format=tarfile.GNU_FORMAT),
    "tar.gz": lambda files: tarred(files, "gz"),
    "tar.bz2": lambda files: tarred(files, "bz2"),
    "tar.xz": lambda files: tarred(files, "xz", preset=0),
    "tar.zst": lambda files: zstd(tarred(files)),
    "7z": sevenzipped,
    "7z-default": lambda files: sevenzipped(files, filters=None),
    "7z-copy": lambda files: sevenzipped(files, filters=[{"id": py7zr.FILTER_COPY}]),
    "7z-deflate": lambda files: sevenzipped(files, filters=[{"id": py7zr.FILTER_DEFLATE}]),
    "7z-lzma": lambda files: sevenzipped(files, filters=[{"id": py7zr.FILTER_LZMA, "preset": 0}]),
}


@pytest.fixture(scope="module")
def scanner():
    with Scanner("mtcnn", workers=2) as scanner:
        yield scanner


@pytest.fixture
def scan(scanner, tmp_path):
    def scan(content, name="evidence"):
        (tmp_path / name).write_bytes(content)
        return list(scanner.scan(tmp_path / name))

    return scan


def assert_holds(members, files):
    found = [(member.path.rpartition("!/")[2], member.sha256) for member in members]
    assert found == [(name, hashlib.sha256(data).hexdigest()) for name, data in files.items()]


@pytest.mark.parametrize("kind", PACKERS)
def test_every_member_is_read_and_can_be_reopened(scan, kind):
    content = PACKERS[kind](FILES)
    *members, archive = scan(content)
    assert_holds(members, FILES)
    assert (archive.status, archive.format) == ("container", kind.partition("-")[0])
    assert (archive.md5, archive.size) == (hashlib.md5(content).hexdigest(), len(content))
    with Opener() as opener:
        for member, expected in reversed(list(zip(members, FILES.values(), strict=True))):
            with opener.reopen(member.locator) as stream:
                assert stream.read() == expected


@pytest.mark.parametrize("kind", ["zip-stored", "zip-deflate", "tar", "tar.zst", "7z-copy"])
@pytest.mark.parametrize("given", ["path", pytest.param("bytes", marks=pytest.mark.slow)])
def test_large_archives_inside_large_archives(scanner, tmp_path, kind, given):
    large = NOISE[:9000] + bytes(SMALL_BYTES)
    inner = {"first": b"1", "large": large, "last": b"2"}
    packed = tarred(inner)
    content = PACKERS[kind]({"before": b"0", "inner.tar": packed, "after": b"3"})
    (tmp_path / "outer").write_bytes(content)
    *members, outer = scanner.scan(tmp_path / "outer" if given == "path" else content)
    assert_holds(members, {"before": b"0", **inner, "inner.tar": packed, "after": b"3"})
    assert (outer.status, outer.sha1) == ("container", hashlib.sha1(content).hexdigest())
    assert [path.name for path in tmp_path.iterdir()] == ["outer"]


@pytest.mark.parametrize("kind", ["zip-deflate", "tar.gz"])
def test_many_members_keep_their_order(scan, kind):
    files = {str(n): zipped({"x": b"%d" % n}) if n % 100 == 0 else b"%d" % n for n in range(1500)}
    records = scan(PACKERS[kind](files))
    assert_holds([record for record in records[:-1] if not record.path.endswith("x")], files)
    assert len({record.locator for record in records}) == 1500 + 15 + 1


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_one_compressed_file(scan, compress):
    member, file = scan(compress(b"alone"), "note.txt.z")
    assert_holds([member], {"note.txt": b"alone"})
    assert (member.size, file.status) == (5, "container")


def test_deflate64(scan):
    deflater = inflate64.Deflater()
    content = bytearray(zipped({"a": deflater.deflate(NOISE) + deflater.flush()}, 0))
    index = content.rindex(b"PK\x01\x02")
    struct.pack_into("<H", content, index + 10, 9)
    struct.pack_into("<I", content, index + 16, zlib.crc32(NOISE))
    struct.pack_into("<I", content, index + 24, len(NOISE))
    assert_holds(scan(content)[:1], {"a": NOISE})


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_hostile_and_repeated_names_stay_names(scan, tmp_path):
    names = ["../../escape", "/absolute", "same", "same"]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, name in enumerate(names):
            archive.writestr(zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6)), str(number))
    members = scan(buffer.getvalue())[:-1]
    assert [member.path.partition("!/")[2] for member in members] == names
    assert len({member.locator for member in members}) == len({m.md5 for m in members}) == 4
    assert members[0].modified == datetime(2020, 2, 3, 4, 5, 6)
    assert [path.name for path in tmp_path.iterdir()] == ["evidence"]


def test_a_tar_name_that_is_not_utf8_is_recoverable(scan):
    member, _ = scan(tarred({"caf\udce9\n": b"x"}, format=tarfile.GNU_FORMAT))
    assert member.exact_path.endswith("!/caf\udce9\n")


def test_links_and_devices_in_a_tar_get_records(scan):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.DIRTYPE):
            entry = tarfile.TarInfo("entry")
            entry.type, entry.linkname = kind, "elsewhere"
            archive.addfile(entry)
    assert [record.status for record in scan(buffer.getvalue())] == [*["skipped"] * 3, "container"]


def test_encrypted_content_is_refused(scan):
    content = bytearray(zipped({"secret": b"x", "plain": b"y"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    assert [record.error for record in scan(content)] == ["encrypted", None, None]
    assert statuses(scan(sevenzipped({"secret": b"x"}, password="p")))["secret"] == "refused"
    [hidden] = scan(sevenzipped({"secret": b"x"}, password="p", header_encryption=True))
    assert (hidden.status, hidden.error) == ("refused", "encrypted")


def streamed_zip(files):
    class Unseekable(io.BytesIO):
        def seek(self, *_):
            raise OSError

    with zipfile.ZipFile(buffer := Unseekable(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [zipped, streamed_zip, tarred, PACKERS["tar.gz"]])
def test_what_survives_of_a_cut_archive_is_scanned(scan, pack):
    records = scan(pack(FILES)[:150_000])
    assert_holds(records[:2], {"a.txt": b"alpha", "empty": b""})
    assert statuses(records[2:]) == {"noise.bin": "failed", "evidence": "partial"}


def test_a_cut_zip_is_not_mistaken_for_one_stored_inside_it(scan):
    content = zipped({"first": b"1", "inner": zipped({"x": b""}), "last": NOISE}, 0)[:9000]
    found = statuses(scan(content))
    assert (found["first"], found["evidence"]) == ("not_media", "partial")


def test_a_tar_is_read_past_a_damaged_header_and_past_its_end_marker(scan):
    content = bytearray(tarred({"a": b"1", "b": b"2", "c": b"3"}) + tarred({"appended": b"4"}))
    content[1024] ^= 0xFF
    *members, archive = scan(content)
    assert_holds(members, {"a": b"1", "c": b"3", "appended": b"4"})
    assert archive.status == "partial"


@pytest.mark.parametrize("kind", ["zip-stored", "7z-copy"])
def test_a_wrong_checksum_is_reported(scan, kind):
    content = PACKERS[kind]({"a": b"some content", "b": b"more"}).replace(b"some", b"SOME")
    damaged, sound, _ = scan(content)
    assert (damaged.status, sound.status) == ("failed", "not_media")
    assert "checksum" in damaged.error


def test_a_large_stored_member_is_checked_and_still_scanned(scan, portrait_file):
    photo = portrait_file.read_bytes() + bytes(SMALL_BYTES) + b"some"
    content = PACKERS["zip-stored"]({"a": photo, "b": photo[1:]})
    assert [member.status for member in scan(content)] == ["ok", "not_media", "container"]
    picture, other, _ = scan(content.replace(b"\0some", b"\0SOME"))
    assert (picture.status, len(picture.faces), other.status) == ("partial", 1, "failed")
    assert picture.error == other.error == "the ZIP checksum does not match"


@pytest.mark.parametrize("kept", [0, 5000])
def test_part_of_a_file_has_no_hashes(scan, kept):
    member, _ = scan(tarred({"a": NOISE})[: 512 + kept])
    assert (member.status, member.size) == ("failed", len(NOISE))
    assert (member.md5, member.sha1, member.sha256) == (None, None, None)


def test_no_room_to_unpack_a_member_stops_the_run(tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, piece):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", lambda **options: Full())
    (tmp_path / "a").write_bytes(zipped({"photo": b"\xff\xd8\xff" + bytes(SMALL_BYTES)}))
    task = Task(b"", f"{tmp_path / 'a'}#0", bytes(tmp_path / "a"), keys=("0",))
    with Opener() as opener, pytest.raises(RunError, match=r"cannot unpack.*No space"):
        Reading(task, opener)


@pytest.mark.parametrize("kind", ["zip-deflate", "zip-lzma", "tar", "tar.gz", "7z"])
def test_random_damage_always_ends_in_records(scanner, kind):
    sound = PACKERS[kind]({"a": b"alpha" * 50, "b": NOISE[:500], "c.zip": zipped({"d": b"x"})})
    chance, damaged = random.Random(1), {}
    for number in range(40):
        damaged[number] = content = bytearray(sound[:4096])
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.randrange(256)
    records = list(scanner.scan(damaged))
    assert [record.id for record in records if "#" not in record.locator] == list(damaged)
    assert all(record.error for record in records if record.status in ("failed", "partial"))


def test_nesting_is_limited(scan):
    content = b"core"
    for _ in range(17):
        content = zipped({"inner": content}, zipfile.ZIP_STORED)
    innermost, *others = scan(content)
    assert (innermost.status, len(others)) == ("refused", 16)
    assert "16 containers" in innermost.error


def test_a_member_that_declares_too_much_is_refused_unread(scan):
    content = bytearray(zipped({"bomb": b"x", "plain": b"y"}))
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, 4_000_000_000)
    bomb, plain, _ = scan(content)
    assert (bomb.status, plain.status) == ("refused", "not_media")
    assert "expansion" in bomb.error


@pytest.mark.slow
def test_layers_do_not_multiply_the_expansion(scan):
    content = zipped({"zeros": bytes(8 << 20)})
    for _ in range(4):  # 500 GB in all
        content = zipped({str(number): content for number in range(16)})
    records = scan(content)
    assert sum(record.size for record in records if record.sha256) < 1 << 30
    assert any(record.status == "refused" for record in records)


@pytest.mark.slow
def test_a_stream_of_unknown_size_is_cut_off(scan):
    member, _ = scan(zstd(bytes(64 << 20)) * 64)
    assert (member.status, member.sha256) == ("refused", None)
