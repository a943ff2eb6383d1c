"""Virtual disks as a worker reads them."""

import os
import struct
import zlib

import pytest

from facesieve.engine.container import SMALL_BYTES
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


@pytest.mark.parametrize(
    "kind", ["vhd-fixed", "vmdk-stream", "vmdk-flat", "vmdk-split", "qcow2", "dmg"]
)
def test_a_disk_in_a_zip(raw, tmp_path, kind):
    convert(raw, tmp_path / "in.vmdk", kind)
    (tmp_path / "a").write_bytes(
        zipped({file.name: file.read_bytes() for file in tmp_path.iterdir()})
    )
    members = {name: sum for name, sum in hashes(read(tmp_path / "a")).items() if "!/" in name}
    assert members == expected(FILES, "in.vmdk!/")


def test_a_large_dmg_in_a_zip_is_known_by_its_end(raw, tmp_path):
    content = convert(raw, tmp_path / "in", "dmg").read_bytes()
    start = zlib.compress(b"").ljust(SMALL_BYTES, b"\0")
    (at,) = struct.unpack_from(">Q", trailer := bytearray(content[-512:]), 216)
    struct.pack_into(">Q", trailer, 24, len(start))
    struct.pack_into(">Q", trailer, 216, len(start) + at)
    (tmp_path / "a").write_bytes(zipped({"in": start + content[:-512] + trailer}))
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
