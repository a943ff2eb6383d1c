import random

import pytest

from support.disk_images import ewf

pytest.importorskip("pytsk3")
pytest.importorskip("pyewf")

from facesieve.engine.sources import disk_image, ewf_chunks

CHUNK = 32768
# Chunks that compress and chunks that do not, and a short one last.
DISK = b"".join(random.Random(n).randbytes(50_000) + bytes([n]) * 52_400 for n in range(30))


@pytest.fixture
def raw(tmp_path):
    (tmp_path / "raw").write_bytes(DISK)
    return tmp_path / "raw"


def read(path, spans):
    with open(path, "rb") as stream:
        image = disk_image.open_ewf(stream, str(path))
        try:
            return [image.read(offset, count) for offset, count in spans]
        finally:
            image.release()


@pytest.mark.parametrize("format", ["encase1", "encase5", "encase6", "ftk", "smart", "linen6"])
@pytest.mark.parametrize("segment_bytes", [1 << 20, 1 << 30])
def test_every_variant_reads_back_exactly(raw, tmp_path, format, segment_bytes):
    path = ewf(raw, tmp_path / "image", segment_bytes, "fast", format)
    choose = random.Random(0).randrange
    spans = [(0, len(DISK))] + [(choose(len(DISK)), choose(99_999)) for _ in range(30)]
    assert read(path, spans) == [DISK[offset : offset + count] for offset, count in spans]


@pytest.mark.parametrize("compression", ["none", "fast"])
def test_an_ordinary_split_image_needs_no_help(raw, tmp_path, compression):
    first = ewf(raw, tmp_path / "image", 1 << 20, compression)
    with open(first, "rb") as stream:
        segments = disk_image._Segments(stream, disk_image._ewf_segments(str(first))[1:])
        chunks = ewf_chunks.Chunks(segments.read_at, segments.starts, CHUNK)
        size = len(DISK) // CHUNK * CHUNK
        assert len(segments.starts) > 2
        assert chunks.read_at(0, size) == DISK[:size]
        segments.close()


def test_a_damaged_table_is_left_to_libewf_which_has_a_copy(raw, tmp_path):
    path = ewf(raw, tmp_path / "image", compression="fast")
    content = bytearray(path.read_bytes())
    entries = content.index(b"table\0") + 100
    content[entries : entries + 8] = content[entries + 4 : entries + 12]
    path.write_bytes(content)
    assert read(path, [(0, CHUNK)]) == [DISK[:CHUNK]]
