import os

import pytest

from facesieve import ConfigError
from facesieve.engine import locator
from facesieve.engine.coordinator import walk
from facesieve.engine.coordinator.file_list import read_file_list
from support.scans import make_folder, posix_only, scan, statuses


@posix_only
def test_links_loops_fifos_and_devices_get_records_and_block_nothing(tmp_path):
    make_folder(tmp_path, {"file": b"x"})
    os.mkfifo(tmp_path / "fifo")
    for name, target in {"loop": ".", "link": "file", "dangling": "nowhere"}.items():
        (tmp_path / name).symlink_to(target)
    found = statuses(scan([tmp_path, os.devnull]))
    skipped = dict.fromkeys(["fifo", "loop", "link", "dangling", "null"], "skipped")
    assert found == {"file": "not_media"} | skipped
    assert statuses(scan(tmp_path / "link")) == {"link": "not_media"}  # named, so followed


@posix_only
def test_odd_names_can_be_recovered_exactly(tmp_path):
    names = sorted([b"caf\xe9", "café".encode(), b"two\nlines", b"a#b%41", b"caf\\xe9"])
    make_folder(tmp_path, {os.fsdecode(name): name for name in names})
    records = scan(tmp_path)
    paths = [str(tmp_path / os.fsdecode(name)) for name in names]
    assert [record.exact_path for record in records] == paths
    assert [locator.split(record.locator) for record in records] == [(p, []) for p in paths]
    assert all("\n" not in record.to_json() for record in records)


@posix_only
def test_files_that_vanish_or_change_kind_after_listing(tmp_path):
    make_folder(tmp_path, dict.fromkeys(["a", "b-gone", "c-fifo", "d/gone"], b"x"))

    def meddling(path):
        for entry in real_walk(path):
            if entry.task and entry.task.path.endswith(b"/a"):
                for name in ("b-gone", "c-fifo", "d/gone"):
                    (tmp_path / name).unlink()
                (tmp_path / "d").rmdir()
                os.mkfifo(tmp_path / "c-fifo")
            yield entry

    real_walk = walk.walk
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("facesieve.engine.coordinator.inputs.walk", meddling)
        found = statuses(scan(tmp_path))
    assert found == {"a": "not_media", "b-gone": "failed", "c-fifo": "failed", "d": "failed"}


def test_an_unreadable_folder_gets_a_record_until_it_can_be_read(tmp_path):
    evidence = make_folder(tmp_path / "evidence", {"locked/a": b"1", "z": b"2"})
    scandir = os.scandir

    def refusing(path):  # permissions would not stop a test that runs as root
        if os.fsdecode(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        locked, _ = scan(evidence, case=tmp_path / "case")
    assert (locked.status, locked.error) == ("failed", "cannot list: Permission denied")
    assert statuses(scan(evidence, case=tmp_path / "case")) == dict.fromkeys("az", "not_media")


def test_a_folder_sorted_on_disk_has_the_same_order(tmp_path, monkeypatch):
    make_folder(tmp_path, {f"{n * 7 % 30}{'/x' * (n % 2)}": b"" for n in range(30)})
    in_memory = list(walk.walk(str(tmp_path)))
    monkeypatch.setattr(walk, "_SORTED_IN_MEMORY", 5)
    assert list(walk.walk(str(tmp_path))) == in_memory
    assert sum(walk.count_files(str(tmp_path))) == len(in_memory) == 30


@posix_only
def test_scanning_leaves_access_times_alone(tmp_path):
    if not hasattr(os, "O_NOATIME"):
        pytest.skip("only Linux can")
    file = make_folder(tmp_path, {"a": b"x"}) / "a"
    os.utime(file, (1, 2))
    [record] = scan(file)
    assert (file.stat().st_atime, record.modified.timestamp()) == (1, 2)


@pytest.mark.parametrize(
    "content",
    [
        "a b\né\n".encode(),
        '\ufeff"a b"\r\n\r\n é \r\n'.encode(),
        "a b\r\né".encode("utf-16"),
        "a b\0é\0".encode(),
    ],
)
def test_lists_as_people_save_them(tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    assert read_file_list(str(tmp_path / "list")) == ["a b", "é"]


def test_a_missing_or_empty_list_is_wrong_use(tmp_path):
    with pytest.raises(ConfigError, match="cannot read"):
        read_file_list(str(tmp_path / "list"))
    (tmp_path / "list").write_text("\n")
    with pytest.raises(ConfigError, match="names no file"):
        read_file_list(str(tmp_path / "list"))
