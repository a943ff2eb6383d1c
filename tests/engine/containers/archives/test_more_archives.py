"""RAR, cabinet, cpio and XAR archives, and the rarer compressed streams."""

import random
import struct
from functools import reduce

import pytest
import rars

from facesieve.engine.containers.archives.rar import old
from facesieve.engine.containers.opener import Opener
from support.archives import FILES, bsdtar, expected, fuzz, hashes, packed_by, rar, read
from support.disk_images import run
from support.needs import require_program
from support.scans import tarred, zipped


def filtered(program):
    return lambda target, files: target.write_bytes(run(program, "-cf", input=tarred(files)))


def lha(target, files):
    """Stored, with headers of level 0: no packaged program writes the format."""
    with target.open("wb") as archive:
        for name, content in files.items():
            fields = b"-lh0-", len(content), len(content), 0x50210000, 0x20, 0, len(name.encode())
            header = struct.pack("<5sIIIBBB", *fields) + name.encode() + crc16(content)
            archive.write(bytes([len(header), sum(header) % 256]) + header + content)
        archive.write(b"\0")


def crc16(content):
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ 0xA001 * (entry & 1) for entry in table]
    return reduce(lambda crc, byte: crc >> 8 ^ table[crc % 256 ^ byte], content, 0).to_bytes(
        2, "little"
    )


MAKERS = {
    "lha": lha,
    "rar4": lambda target, files: rar(target, files, format="rar29"),
    "rar4-solid": lambda target, files: rar(target, files, format="rar29", solid=True),
    "rar2": lambda target, files: rar(target, files, format="rar20"),
    "rar5": rar,
    "rar5-solid": lambda target, files: rar(target, files, solid=True),
    "cab": lambda target, files: packed_by("gcab", target, files, "-cz"),
    "cab-stored": lambda target, files: packed_by("gcab", target, files, "-c"),
    "cpio-newc": lambda target, files: bsdtar(target, files, "newc"),
    "cpio-odc": lambda target, files: bsdtar(target, files, "odc"),
    "cpio-binary": lambda target, files: bsdtar(target, files, "bin"),
    "xar": lambda target, files: bsdtar(target, files, "xar"),
    "compress": filtered("compress"),
    "lz4": filtered("lz4"),
    "lzip": filtered("lzip"),
    "lzma": filtered("lzma"),
}


@pytest.fixture
def target(tmp_path):
    (tmp_path / "evidence").mkdir()
    return tmp_path / "evidence" / "a"


@pytest.mark.parametrize("kind", MAKERS)
def test_members_are_read_and_found_again(target, kind):
    MAKERS[kind](target, FILES)
    found = read(target)
    assert found[""][0].status == "container"
    assert hashes(found) == expected(FILES)
    with Opener() as opener:
        for name in reversed(FILES):
            with opener.reopen(found[name][0].locator) as stream:
                assert stream.read() == FILES[name]
    target.write_bytes(zipped({"in": target.read_bytes()}))
    assert hashes(read(target)).items() > expected(FILES, "in!/").items()


@pytest.mark.parametrize("kind", MAKERS)
def test_a_cut_archive_keeps_its_first_member_and_says_so(target, kind):
    MAKERS[kind](target, FILES)
    target.write_bytes(target.read_bytes()[:-9000])
    found = read(target)
    assert {record.status for record, _ in found.values()} & {"partial", "failed"}
    assert "last.bin" not in hashes(found)
    assert kind == "lz4" or hashes(found)["d/0.bin"] == expected(FILES)["d/0.bin"]


@pytest.mark.parametrize("kind", ["rar4", "cab-stored"])
def test_a_changed_byte_is_noticed(target, kind):
    files = {"first": b"1" * 40_000, "noise": FILES["last.bin"]}
    MAKERS[kind](target, files)
    content = bytearray(target.read_bytes())
    content[-5000] ^= 1
    target.write_bytes(content)
    found = read(target)
    assert (found["first"][0].status, found["noise"][0].status) == ("not_media", "failed")


def test_damage_in_a_solid_archive_spares_the_files_before_it(target):
    content = bytearray(MAKERS["rar4-solid"](target, FILES).read_bytes())
    content[-5000] ^= 1
    target.write_bytes(content)
    assert set(hashes(read(target))) == set(FILES) - {"last.bin"}


@pytest.mark.parametrize("format", ["rar29", "rar40", "rar50"])
@pytest.mark.parametrize("solid", [False, True])
@pytest.mark.parametrize("names_too", [False, True])
def test_an_encrypted_rar_is_refused(target, format, solid, names_too):
    if names_too and format == "rar29":
        format = "rar30"
    files = {"a": b"secret" * 99}
    rar(target, files, format=format, solid=solid, password="word", encrypt_headers=names_too)
    record, _ = read(target)["" if names_too else "a"]
    assert (record.status, record.error) == ("refused", "encrypted")


def with_bcj2(target, files, *options):
    packed_by("7z", target.with_suffix(".7z"), files, "a", "-mx1", "-mf=BCJ2", *options).rename(
        target
    )
    assert b"BCJ2" in run("7z", "l", "-slt", "-pword", target)
    return target


def test_7z_with_the_filter_for_programs(target):
    chance = random.Random(0)
    dense = bytes(chance.choices(b"\x0f\x0f\x85\xe8\xe9\0\0\0\xff", k=60_000))
    with open(require_program("qemu-img"), "rb") as program:
        files = {"a": program.read(1_300_000), "b": dense, "c": b"ends in a call \xe8"}
    assert hashes(read(with_bcj2(target, files))).items() >= expected(files).items()
    assert read(with_bcj2(target, {"b": dense}, "-pword"))["b"][0].error == "encrypted"


def test_a_solid_rar4_archive_has_a_limit(target, monkeypatch):
    MAKERS["rar4-solid"](target, FILES)
    monkeypatch.setattr(old, "_HELD_BYTES", 100_000)
    assert hashes(read(target)) == expected(FILES)
    monkeypatch.setattr(old, "MOST_UNPACKED", 100_000)
    assert read(target)[""][0].status == "refused"


@pytest.mark.parametrize(
    "name",
    [
        "rar5-solid.rar",
        "rar3-solid.rar",
        "test_mockRar5.rar",
        "test-documents.rar",
        "test-documents.cab",
    ],
)
def test_public_archives_agree_with_another_reader(data, tmp_path, name):
    path = data / "public-evidence" / name
    if "rar5" in name.lower():  # which this unar cannot read
        rars.RarFile(path).extractall(tmp_path)
    else:
        run("unar", "-D", "-o", tmp_path, path)
    files = (file for file in tmp_path.rglob("*") if file.is_file())
    truth = expected({file.relative_to(tmp_path).as_posix(): file.read_bytes() for file in files})
    assert {name: sum for name, sum in hashes(read(path)).items() if "!/" not in name} == truth


def test_fuzz_bcj2(target):
    fuzz(with_bcj2(target, {"a": b"\xe8\1\0\0\0\x0f\x85\2\0\0\0" * 99}), 30, range(32, 200))


@pytest.mark.parametrize("kind", ["rar4", "rar4-solid", "cab", "xar", "lzip"])
def test_fuzz(target, kind):
    MAKERS[kind](target, {"a": b"words " * 99, "d/b": b"other " * 99})
    fuzz(target, 60)


def test_a_rar4_member_too_large_to_hold_is_streamed(target, monkeypatch):
    monkeypatch.setattr(old, "SMALL_BYTES", 1000)
    assert hashes(read(rar(target, FILES, format="rar29", store=True))) == expected(FILES)
