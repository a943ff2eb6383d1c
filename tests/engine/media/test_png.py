import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facesieve.engine.errors import Refused
from facesieve.engine.media import png
from support.media_files import decode, encode, only_frame


def assemble(width, height, colour, packed):
    header = struct.pack(">IIBB3x", width, height, 8, colour)
    chunks = (b"IHDR" + header, b"IDAT" + packed[:9], b"IDAT" + packed[9:], b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


@given(st.integers(1, 20), st.integers(2, 20), st.sampled_from([(2, 3), (6, 4)]), st.integers(0))
def test_the_fast_route_equals_pillow_for_every_filter(width, height, kind, seed):
    rows = np.random.default_rng(seed).integers(0, 256, (height, 1 + width * kind[1]), np.uint8)
    rows[:, 0] %= 5
    content = assemble(width, height, kind[0], zlib.compress(rows.tobytes()))
    frame = png._decode_plain(content, lambda w, h: 1)
    assert np.array_equal(frame.pixels, Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize("scale", [1, 0.25])
def test_bands_equal_the_whole(portrait, monkeypatch, scale):
    content = encode(portrait[:-1, :-3], "PNG")
    whole = only_frame(content, scale).pixels
    for limit in ("_WHOLE_BYTES", "_BAND_BYTES", "_PIECE_BYTES"):
        monkeypatch.setattr(png, limit, 30_000)
    assert np.array_equal(png._decode_plain(content, lambda w, h: scale).pixels, whole)


def test_a_truncated_file_gives_its_first_rows(portrait):
    content = encode(portrait, "PNG")
    (frame,), error = decode(content[: len(content) // 2])
    assert "truncated" in str(error)
    assert np.array_equal(frame.pixels[:200], portrait[:200])


@pytest.mark.parametrize("colour", [0, 2])
def test_a_size_past_the_limit_is_refused(colour):
    frames, error = decode(assemble(50_000, 50_000, colour, zlib.compress(bytes(99))))
    assert (frames, type(error)) == ([], Refused)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux gives it")
@pytest.mark.parametrize("kind", ["colour png", "grey png", "jpeg"])
def test_a_panorama_of_400_megapixels_takes_bounded_memory(tmp_path, kind):
    path = tmp_path / "panorama"
    if kind == "jpeg":
        Image.new("L", (40_000, 10_000), 90).save(path, "JPEG")
    else:
        colour, channels = (2, 3) if kind == "colour png" else (0, 1)
        packer, row = zlib.compressobj(1), bytes(1 + 40_000 * channels)
        packed = b"".join(packer.compress(row) for _ in range(10_000)) + packer.flush()
        path.write_bytes(assemble(40_000, 10_000, colour, packed))
    code = (
        "import sys; from facesieve.engine import medium; b = open(sys.argv[1], 'rb').read();"
        "(f,) = medium.frames(medium.sniff(b), b, lambda w, h: 0.05);"
        "print(f.width, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    width, peak_kb = map(int, subprocess.check_output([sys.executable, "-c", code, path]).split())
    assert width == 40_000
    assert peak_kb < 600_000
