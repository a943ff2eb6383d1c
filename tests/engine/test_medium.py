import io
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError, MissingExtra
from support.media_files import STORED, decode, difference, dng, encode, exif_with, only_frame
from support.needs import require_module

WRITTEN_BY_PILLOW = {
    "avif": "AVIF",
    "bmp": "BMP",
    "dds": "DDS",
    "gif": "GIF",
    "jpeg": "JPEG",
    "jpeg2000": "JPEG2000",
    "pcx": "PCX",
    "png": "PNG",
    "pnm": "PPM",
    "qoi": "QOI",
    "tiff": "TIFF",
    "webp": "WEBP",
}


@pytest.fixture(scope="module")
def small(portrait):
    return np.asarray(Image.fromarray(portrait).resize((128, 152)))


@pytest.mark.parametrize("format", WRITTEN_BY_PILLOW)
def test_each_format_is_sniffed_probed_and_decoded(small, format):
    content = encode(small, WRITTEN_BY_PILLOW[format])
    assert medium.sniff(content[: medium.HEAD_BYTES]) == format
    assert medium.probe(format, content) == medium.Header(128, 152)
    assert difference(only_frame(content).pixels, small) < 7
    (streamed,) = medium.frames(format, io.BytesIO(content), medium.full_size)
    assert np.array_equal(streamed.pixels, only_frame(content).pixels)


@pytest.mark.parametrize("format", WRITTEN_BY_PILLOW.values())
def test_a_truncated_file_never_passes_as_whole(small, format):
    content = encode(small, format)
    assert isinstance(decode(content[: len(content) * 2 // 3])[1], EvidenceError)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_orientation_is_applied_exactly_once(small, format, orientation):
    content = encode(STORED[orientation](small), format, exif=exif_with(orientation))
    frame = only_frame(content, scale=0.5)
    assert (frame.width, frame.height, frame.pixels.shape) == (128, 152, (76, 64, 3))
    assert difference(frame.pixels, small) < 7
    assert medium.probe(format.lower(), content)[:2] == (128, 152)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        ("JPEG", "CMYK"),
        ("JPEG", "L"),
        ("TIFF", "CMYK"),
        ("TIFF", "YCbCr"),
        ("TIFF", "LAB"),
        ("PNG", "P"),
        ("PNG", "LA"),
        ("PNG", "RGBA"),
        ("WEBP", "RGBA"),
    ],
)
def test_every_kind_of_pixel_gives_the_rgb_copy(small, format, mode):
    expected = Image.fromarray(small).convert(mode if mode in ("L", "LA", "P") else "RGB")
    pixels = only_frame(encode(small, format, mode)).pixels
    assert difference(pixels, np.asarray(expected.convert("RGB"))) < 6


@pytest.mark.parametrize("encoder", ["png", "tiff", "jpegxl", "jpeg2k"])
@pytest.mark.parametrize("channels", [slice(None), 1], ids=["colour", "grey"])
def test_sixteen_bits_give_the_eight_bit_copy(small, encoder, channels):
    deep = small[..., channels].astype(np.uint16) * 257
    pixels = only_frame(bytes(getattr(imagecodecs, f"{encoder}_encode")(deep))).pixels
    assert np.abs(pixels[..., channels].astype(int) - small[..., channels]).mean() < 2


def test_floating_point_samples(small):
    pixels = only_frame(encode(small[..., 1].astype(np.float32) / 255, "TIFF")).pixels
    assert np.array_equal(pixels[..., 0], small[..., 1])


def test_transparency_hides_nothing(small):
    hidden = np.dstack([small, np.zeros_like(small[..., 0])])
    assert np.array_equal(only_frame(encode(hidden, "PNG")).pixels, small)
    drawn_by_alpha = np.dstack([np.zeros_like(small), ~small[..., 1]])
    assert np.array_equal(only_frame(encode(drawn_by_alpha, "PNG")).pixels[..., 0], small[..., 1])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP"])
@given(width=st.integers(1, 90), height=st.integers(1, 90), scale=st.floats(0.001, 1))
def test_pixels_are_never_below_the_scale_needed(format, width, height, scale):
    frame = only_frame(encode(np.zeros((height, width, 3), np.uint8), format), scale)
    assert (frame.width, frame.height) == (width, height)
    assert height * scale <= frame.pixels.shape[0] <= height
    assert width * scale <= frame.pixels.shape[1] <= width


@pytest.mark.parametrize("size", [(8, 8), (48, 64), (300, 17), (90, 160), (700, 1)])
@pytest.mark.parametrize("boxed", [False, True])
def test_jpeg_xl_sizes(size, boxed):
    content = imagecodecs.jpegxl_encode(np.zeros((*size, 3), np.uint8), usecontainer=boxed)
    assert medium.probe("jxl", content)[:2] == size[::-1]
    assert only_frame(content).pixels.shape == (*size, 3)


@pytest.mark.parametrize("orientation", STORED)
def test_camera_raw(portrait, orientation):
    require_module("rawpy")
    content = dng(STORED[orientation](portrait), orientation)
    assert medium.sniff(content) == "raw"
    frame = only_frame(content, scale=0.25)
    assert (frame.width, frame.height, frame.pixels.shape) == (512, 600, (150, 128, 3))
    assert np.corrcoef(frame.pixels[..., 1].flat, portrait[2::4, 2::4, 1].flat)[0, 1] > 0.9


def test_a_raw_file_s_preview_is_used_only_if_it_is_large_enough(portrait):
    require_module("rawpy")
    stored = STORED[6](portrait)
    content = dng(stored, 6, preview=~stored[::2, ::2])  # a negative, to tell the two apart
    frame = only_frame(content, scale=0.25)
    assert (frame.width, frame.height, frame.pixels.shape) == (512, 600, (150, 128, 3))
    assert difference(frame.pixels, ~portrait) < 8
    assert only_frame(content, scale=0.6).pixels.shape == (600, 512, 3)


def test_a_tiff_that_only_looks_like_raw_is_still_scanned(small):
    require_module("rawpy")
    (frame,), error = decode(encode(small[:12, :12], "TIFF", tiffinfo={50706: b"\1\4\0\0"}))
    assert np.array_equal(frame.pixels, small[:12, :12])
    assert "LibRaw" in str(error)


def test_camera_raw_without_its_extra_says_what_to_install(small, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    _, error = decode(dng(small))
    assert isinstance(error, MissingExtra)
    assert "facesieve[raw]" in str(error)


def test_media_with_no_decoder_fails():
    frames, error = decode(b"gimp xcf v011\0" + bytes(99))
    assert (frames, str(error)) == ([], "there is no decoder for xcf pictures")


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"\xff\xd8",
        b"BMW parts list, 2019\n" * 9,
        b"P1 is the first port",
        b"The free software\n",
        b"G" * 2000,
        bytes(2000),
        b"\0\0\0\x18ftypM4A \0\0\0\0M4A isom",
        b"RIFF\0\0\0\0WAVEfmt ",
        b"OggS\0\x02" + bytes(22) + b"\x01vorbis",
        b"#EXTM3U\n#EXTINF:1,\nclip.ts\n",
        b"ffconcat version 1.0\nfile clip.mp4\n",
    ],
    ids=lambda head: repr(head[:12]),
)
def test_other_files_are_not_media(head):
    assert medium.sniff(head) is None


def test_the_content_decides_not_the_extension(small, tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode(small, "PNG"))
    assert np.array_equal(medium.read_picture(tmp_path / "a.jpg").pixels, small)
    (tmp_path / "b.jpg").write_text("words")
    with pytest.raises(EvidenceError, match="not a picture"):
        medium.read_picture(tmp_path / "b.jpg")


def test_sniffing_imports_no_decoder():
    code = (
        "import sys; from facesieve.engine import medium; medium.sniff(b'II*\\0');"
        "print(*{'numpy', 'PIL', 'cv2', 'av'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_every_public_sample_decodes_whole(data):
    paths = [path for path in (data / "formats").glob("*/*") if path.suffix not in ("", ".E01")]
    assert len(paths) > 50
    for path in paths:
        content = path.read_bytes()
        frames, error = decode(content, scale=0.5)
        assert error is None, path
        assert medium.probe(medium.sniff(content), content)[:2] == (
            frames[0].width,
            frames[0].height,
        )
