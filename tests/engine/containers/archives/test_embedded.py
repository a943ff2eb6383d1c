import io
import struct

import pytest
from PIL import Image

from facesieve.engine.containers.opener import Opener
from support.archives import FILES, expected, fuzz, hashes, packed_by, rar, read
from support.scans import zipped

RAR4_END = b"\xc4\x3d\x7b\0\x40\x07\0"  # WinRAR writes it, and this writer does not
MAKERS = {
    "7z": lambda target: packed_by(
        "7z", target.with_suffix(".7z"), FILES, "a", "-mx1"
    ).read_bytes(),
    "rar4": lambda target: rar(target, FILES, format="rar29", store=True).read_bytes() + RAR4_END,
    "rar5": lambda target: rar(target, FILES).read_bytes(),
    "cab": lambda target: packed_by("gcab", target, FILES, "-cz").read_bytes(),
    "zip": lambda target: zipped(FILES),
}


def program(size):
    """Of one section, which holds an icon and the signatures that an unpacker looks for."""
    Image.radial_gradient("L").save(icon := io.BytesIO(), "PNG")
    headers = struct.pack("<2s58xI4s2xH16x16xII16x", b"MZ", 64, b"PE\0\0", 1, size - 512, 512)
    signatures = b"Rar!\x1a\x07\0Rar!\x1a\x07\x01\x007z\xbc\xaf\x27\x1cMSCF\0\0\0\0"
    return (headers + signatures + icon.getvalue()).ljust(size, b"\x90")


@pytest.mark.parametrize("kind", MAKERS)
def test_an_archive_between_a_program_and_its_signature(tmp_path, kind):
    (tmp_path / "made").mkdir()
    archive = MAKERS[kind](tmp_path / "made" / "a")
    (path := tmp_path / "setup.exe").write_bytes(program(3 << 20) + archive + b"signed" * 999)
    found = read(path)
    assert (found[""][0].status, hashes(found).items() > expected(FILES).items()) == (
        "container",
        1,
    )
    assert [record.format for record, _ in found.values() if record.carved] == ["png"]
    with Opener() as opener, opener.reopen(found["last.bin"][0].locator) as stream:
        assert stream.read() == FILES["last.bin"]


def test_a_program_that_is_a_first_part(tmp_path):
    rar(tmp_path / "a.part1.rar", FILES, volume_size=50_000)
    first, second, *_ = sorted(tmp_path.iterdir())
    (path := first.with_suffix(".exe")).write_bytes(program(1 << 16) + first.read_bytes())
    first.unlink()
    assert hashes(read(path)).items() > expected(FILES).items()
    assert read(second)[""][0].status == "skipped"


def test_a_plain_program_is_no_archive(tmp_path):
    (path := tmp_path / "a.exe").write_bytes(program(1 << 14))
    assert read(path)[""][0].format is None
    fuzz(path, 40, range(2, 170))
