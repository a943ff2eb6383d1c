"""Virtual disks as a worker reads them."""

import os

import pytest

from facesieve.engine.containers.opener import Opener
from facesieve.engine.files.stamps import stamp_of
from support import disk_images
from support.archives import FILES, expected, fuzz, hashes, read
from support.needs import require_module
from support.scans import zipped
from support.virtual_disks import KINDS, convert


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    require_module("pytsk3")
    return disk_images.ext4(tmp_path_factory.mktemp("raw") / "raw", FILES)


@pytest.mark.parametrize("kind", KINDS)
def test_files_are_read_and_found_again(raw, tmp_path, kind):
    found = read(convert(raw, tmp_path / "disk.vmdk", kind))
    assert (found[""][0].status, hashes(found)) == ("container", expected(FILES))
    with Opener() as opener, opener.reopen(found["last.bin"][0].locator) as stream:
        assert stream.read() == FILES["last.bin"]


@pytest.mark.parametrize("kind", ["vhd-fixed", "vmdk-stream", "qcow2", "dmg"])
def test_a_disk_in_a_zip(raw, tmp_path, kind):
    (tmp_path / "a").write_bytes(zipped({"in": convert(raw, tmp_path / "in", kind).read_bytes()}))
    assert hashes(read(tmp_path / "a")).items() > expected(FILES, "in!/").items()


@pytest.mark.parametrize("kind", ["vmdk-flat", "vmdk-split"])
def test_an_extent_belongs_to_its_descriptor(raw, tmp_path, kind):
    descriptor = convert(raw, tmp_path / "disk.vmdk", kind)
    (extent,) = tmp_path.glob("disk-*")
    ((record, _),) = read(extent).values()
    assert (record.status, "disk.vmdk" in record.error) == ("skipped", True)
    stamp, away = stamp_of(os.fsencode(descriptor)), extent.rename(tmp_path / "other-s001.vmdk")
    record, retry = read(descriptor)[""]
    assert (extent.name in record.error, retry) == (True, True)
    assert stamp_of(os.fsencode(descriptor)) != stamp
    assert hashes(read(away)) == expected(FILES)


@pytest.mark.parametrize(
    "kind", ["vhd", "vmdk", "vmdk-stream", "qcow2-zlib", "vdi", "dmg", "android-sparse"]
)
def test_fuzz(tmp_path, kind):
    require_module("pytsk3")
    (raw := tmp_path / "raw").write_bytes(b"words".ljust(1 << 20, b"\0"))
    fuzz(convert(raw, tmp_path / "disk", kind), 25)
