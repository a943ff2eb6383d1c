import os
import shutil

import pytest

from facesieve.engine.containers.opener import Opener
from facesieve.engine.files.stamps import stamp_of
from support.archives import FILES, expected, fuzz, hashes, packed_by, rar, read
from support.disk_images import ext4, run
from support.needs import require_module
from support.scans import tarred, zipped


def cut_up(folder):
    run("split", "-b", 50_000, "-", folder / "a.tar.gz.", input=tarred(FILES, "gz"))


def old_rar(**options):
    """The writer puts only one file in such a set."""
    files = {"a.tar": tarred(FILES)}
    return lambda folder: rar(
        folder / "a.rar", files, format="rar29", volume_size=50_000, **options
    )


def rar_parts(**options):
    def make(folder):
        rar(folder / "a.part1.rar", FILES, volume_size=50_000, **options)

    return make


SETS = {
    "z01": ("a.zip", lambda to: packed_by("zip", to / "a.zip", FILES, "-0", "-s", "64k")),
    "zip64": ("a.zip", lambda to: packed_by("zip", to / "a.zip", FILES, "-0", "-fz", "-s", "64k")),
    "zip.001": ("a.zip.001", lambda to: packed_by("7z", to / "a.zip", FILES, "a", "-v50k")),
    "7z": ("a.7z.001", lambda to: packed_by("7z", to / "a.7z", FILES, "a", "-mx1", "-v50k")),
    "split": ("a.tar.gz.aa", cut_up),
    "r00": ("a.rar", old_rar(store=True)),
    "rar5": (None, rar_parts()),
    "rar5-solid": (None, rar_parts(solid=True)),
    "rar4-solid": ("a.rar", old_rar(solid=True)),
}


@pytest.fixture(params=SETS)
def parts(request, tmp_path):
    """The file that leads a set, and then the others."""
    name, make = SETS[request.param]
    (folder := tmp_path / "evidence").mkdir()
    make(folder)
    files = sorted(
        folder.iterdir(), key=lambda file: (file.name != name, file.suffix != ".rar", file)
    )
    assert len(files) >= 3
    return files


def files_in(found):
    return {
        name.removeprefix("a.tar!/"): sum for name, sum in hashes(found).items() if name != "a.tar"
    }


def test_parts_are_joined_and_say_where_their_files_are(parts):
    leader, *others = parts
    found = read(leader)
    assert (found[""][0].status, files_in(found)) == ("container", expected(FILES))
    (last,) = (record for name, (record, _) in found.items() if name.endswith("last.bin"))
    with Opener() as opener, opener.reopen(last.locator) as stream:
        assert stream.read() == FILES["last.bin"]
    for other in others:
        ((record, _),) = read(other).values()
        assert (record.status, leader.name in record.error) == ("skipped", True)
        assert record.sha256 == expected({"": other.read_bytes()})[""]


@pytest.mark.parametrize("lost", [1, -1])
def test_a_missing_part_is_reported_and_tried_again(parts, lost):
    before = stamp_of(os.fsencode(parts[0]))
    parts[lost].unlink()
    found = read(parts[0])
    record, retry = found[""]
    assert (record.status in ("partial", "failed"), "missing" in record.error, retry) == (1, 1, 1)
    assert files_in(found).items() <= expected(FILES).items()
    assert stamp_of(os.fsencode(parts[0])) != before


def test_parts_without_their_leader_never_look_clean(parts):
    parts[0].unlink()
    for part in parts[1:]:
        record, retry = read(part)[""]
        assert (record.status in ("refused", "partial", "failed"), retry) == (True, True), record


OUTER = {
    "zip": lambda path, files: path.write_bytes(zipped(files)),
    "tar.gz": lambda path, files: path.write_bytes(tarred(files, "gz")),
    "disk": ext4,
}


@pytest.mark.parametrize("outer", OUTER)
def test_a_set_inside_a_container(parts, tmp_path, outer):
    if outer == "disk":
        require_module("pytsk3")
    OUTER[outer](
        path := tmp_path / "outer", {f"d/{part.name}": part.read_bytes() for part in parts}
    )
    found = read(path)
    statuses = [found[f"d/{part.name}"][0].status for part in parts]
    if parts[0].name == "a.tar.gz.aa":  # joined only on disk
        assert set(statuses) <= {"partial", "refused"}
        return
    assert statuses == ["container"] + ["skipped"] * (len(parts) - 1)
    assert set(hashes(found).values()) > set(expected(FILES).values())
    (last,) = (record for name, (record, _) in found.items() if name.endswith("last.bin"))
    with Opener() as opener, opener.reopen(last.locator) as stream:
        assert stream.read() == FILES["last.bin"]


def test_numbered_archives_that_are_whole_stay_apart(tmp_path):
    for number in (1, 2):
        (tmp_path / f"a.zip.00{number}").write_bytes(zipped({f"{number}": b"words"}))
    rar(tmp_path / "b.rar", {"1": b"words"})
    shutil.copy(tmp_path / "a.zip.002", tmp_path / "b.r00")
    shutil.copy(tmp_path / "a.zip.001", tmp_path / "c.zip")
    shutil.copy(tmp_path / "a.zip.002", tmp_path / "c.z01")
    for name, member in zip(["a.zip.001", "a.zip.002", "b.r00", "c.z01"], "1222", strict=True):
        assert list(hashes(read(tmp_path / name))) == [member]


def test_public_parts(data):
    found = read(data / "public-evidence/rar3-vols.part1.rar")
    assert found[""][0].status == "container"
    assert {name: found[name][0].size for name in hashes(found)} == {
        "vols/bigfile.txt": 205_000,
        "vols/smallfile.txt": 2050,
    }


def test_fuzz_the_end_of_a_spanned_zip(tmp_path):
    (folder := tmp_path / "evidence").mkdir()
    SETS["zip64"][1](folder)
    size = (folder / "a.zip").stat().st_size
    fuzz(folder / "a.zip", 40, range(size - 120, size))
