import re
import struct

import pytest

from support.archives import fuzz, hashes, read


@pytest.fixture
def sample(data):
    return (data / "public-evidence/ad1_test_compressed.ad1").read_bytes()


def test_members_have_the_hashes_that_the_imager_noted(sample, tmp_path):
    (tmp_path / "a").write_bytes(sample)
    sums = {name: record.md5 for name, (record, _) in read(tmp_path / "a").items() if name}
    noted = re.findall(rb"\x01\x50\0\0\x20\0\0\0(\w{32})", sample)
    assert sums == {"doc1.txt": noted[0].decode(), "doc2.txt": noted[1].decode()}


def test_parts(sample, tmp_path):
    for number, body in enumerate((sample[512:1200], sample[1200:]), 1):
        header = sample[:24] + struct.pack("<II", number, 2) + sample[32:512]
        (tmp_path / f"a.ad{number}").write_bytes(header + body)
    assert set(hashes(read(tmp_path / "a.ad1"))) == {"doc1.txt", "doc2.txt"}
    assert read(tmp_path / "a.ad2")[""][0].status == "skipped"
    (tmp_path / "a.ad2").unlink()
    found = read(tmp_path / "a.ad1")
    assert (set(hashes(found)), found[""][0].status, found[""][1]) == (
        {"doc1.txt"},
        "partial",
        True,
    )


def test_fuzz(sample, tmp_path):
    (tmp_path / "a").write_bytes(sample)
    fuzz(tmp_path / "a", 100, [*range(24, 32), *range(512, 760), *range(1200, 1400)])
