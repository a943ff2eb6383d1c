import random
from contextlib import closing, contextmanager

import pytest

from facesieve.engine.errors import EvidenceError, MissingPart
from support.disk_images import ewf, ex01, spoil
from support.needs import require_module

require_module("pyewf")

from facesieve.engine.containers.disk.ewf import Ewf  # noqa: E402

CHUNK = 32768
# Chunks that compress, chunks that do not, chunks of zeros, and a short one last.
DISK = b"".join(random.Random(n).randbytes(50_000) + bytes([n]) * 52_400 for n in range(30))
DISK = DISK + bytes(3 * CHUNK)
FORMATS = ["encase1", "encase5", "encase6", "ftk", "smart", "linen6", "ex01"]


@pytest.fixture
def make(tmp_path):
    (raw := tmp_path / "raw").write_bytes(DISK)

    def make(format="encase6", compression="fast", segment_bytes=1 << 20):
        if format == "ex01":
            return ex01(raw, tmp_path / "image", compression == "fast")
        return ewf(raw, tmp_path / "image", segment_bytes, compression, format)

    return make


@contextmanager
def opened(path):
    with open(path, "rb") as stream, closing(Ewf(stream, str(path))) as image:
        yield image


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("compression", ["none", "fast"])
def test_every_variant_reads_back_exactly_with_no_help(make, format, compression):
    choose = random.Random(0).randrange
    with opened(make(format, compression)) as image:
        assert image.damage is None
        image.verify(lambda: None)
        for offset, count in [(choose(len(DISK) - 99_999), choose(99_999)) for _ in range(30)]:
            assert image.read_at(offset, count) == DISK[offset : offset + count]
        for number, at in enumerate(range(0, len(DISK), CHUNK)):
            chunk = DISK[at : at + CHUNK]
            assert image._chunks.read(number, len(chunk)) == chunk


@pytest.mark.parametrize("format", ["encase6", "smart", "ex01"])
@pytest.mark.parametrize("compression", ["none", "fast"])
def test_a_bad_chunk_is_an_error_and_never_zeros(make, format, compression):
    path = make(format, compression)
    spoil(path, path.read_bytes()[CHUNK // 2 :][:20])
    with opened(path) as image:
        with pytest.raises(EvidenceError, match="a bad chunk at byte 0 "):
            image.read_at(100, 1)
        with pytest.raises(EvidenceError, match="a bad chunk at byte 0 "):
            image.verify(lambda: None)
        assert image.read_at(CHUNK, len(DISK) - CHUNK) == DISK[CHUNK:]


def test_a_damaged_table_is_read_from_its_copy(make):
    path = make(segment_bytes=1 << 30)
    content = bytearray(path.read_bytes())
    content[content.index(b"table\0") + 100] ^= 1
    path.write_bytes(content)
    with opened(path) as image:
        assert image.read_at(0, len(DISK)) == DISK


@pytest.mark.parametrize("format", ["encase6", "ex01"])
@pytest.mark.parametrize("kept", [None, 0, 500_000])
def test_a_segment_that_is_missing_or_cut_may_yet_come(make, format, kept):
    path = make(format, "none")
    second = path.with_name(path.name[:-1] + "2")
    second.unlink() if kept is None else second.write_bytes(second.read_bytes()[:kept])
    with opened(path) as image:
        assert isinstance(image.damage, MissingPart)
        assert image.read_at(0, 900_000) == DISK[:900_000]
        with pytest.raises(MissingPart):
            image.read_at(1_900_000, 1)
        image.verify(lambda: None)  # it finds no bad chunk
