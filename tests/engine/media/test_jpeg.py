import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.errors import Refused
from facesieve.engine.media import jpeg_markers
from support.media_files import decode, difference, encode, only_frame


@pytest.fixture(scope="module")
def photo(portrait):
    return encode(portrait, "JPEG", quality=90)


@pytest.mark.parametrize(("scale", "width"), [(1, 512), (0.51, 512), (0.5, 256), (0.2, 128)])
def test_reduced_decoding(photo, portrait, scale, width):
    frame = only_frame(photo, scale)
    assert (frame.width, frame.pixels.shape[1]) == (512, width)
    assert difference(frame.pixels, portrait) < 3


@pytest.mark.parametrize("progressive", [False, True])
def test_a_truncated_photo_gives_what_survives(portrait, progressive):
    content = encode(portrait, "JPEG", progressive=progressive)
    (frame,), error = decode(content[: len(content) * 2 // 3], 0.25)
    assert "Premature end" in str(error)
    assert difference(frame.pixels[:50], portrait[:200]) < 5


@pytest.mark.parametrize("kept", [3, 100, 623])
def test_a_photo_with_no_surviving_pixels_fails(photo, kept):
    frames, error = decode(photo[:kept])
    assert not frames
    assert "damaged JPEG" in str(error)


def test_stray_bytes_in_the_header(photo):
    (frame,), error = decode(photo[:20] + b"stray" + photo[20:])
    assert "extraneous bytes" in str(error)
    assert np.array_equal(frame.pixels, only_frame(photo).pixels)


@pytest.mark.parametrize("stray", [b"\xff\x23ab", b"\xff\xd8\xff\xe0", b"\xff\xc4\0\1", bytes(999)])
@pytest.mark.parametrize("progressive", [False, True])
def test_stray_bytes_in_the_picture(portrait, stray, progressive):
    content = encode(portrait, "JPEG", progressive=progressive)
    at = len(content) * 3 // 4
    (frame,), error = decode(content[:at] + stray + content[at:])
    assert error
    assert difference(frame.pixels[:200], portrait[:200]) < 6


def test_a_damaged_cmyk_photo_shows_nothing_of_the_one_before(portrait):
    def saved(pixels):
        Image.fromarray(pixels).convert("CMYK").save(file := io.BytesIO(), "JPEG", progressive=True)
        return file.getvalue()

    small = portrait[::5, ::5]
    content, earlier = saved(small), saved(small[::-1])
    frames = []
    for at in range(len(content) // 2, len(content), 97):
        decode(earlier)
        frames += decode(content[:at] + b"\xff\x23ab" + content[at:])[0]
    assert len(frames) > 20
    assert max(difference(frame.pixels, small) for frame in frames) < 12


def test_a_carved_photo_with_trailing_bytes_is_whole(photo):
    assert np.array_equal(only_frame(photo + b"\xff\xd8junk" * 99).pixels, only_frame(photo).pixels)


def test_a_camera_s_harmless_header_fault_is_not_damage(photo):
    at = jpeg_markers.read_layout(photo).first_scan + 12  # the last coefficient, given as 0
    faulty = photo[:at] + b"\0" + photo[at + 1 :]
    assert np.array_equal(only_frame(faulty).pixels, only_frame(photo).pixels)


def test_a_rare_sampling_pattern():
    content = bytearray(encode(np.full((16, 48, 3), 128, np.uint8), "JPEG", subsampling=0))
    layout = jpeg_markers.read_layout(content)
    content[content.index(b"\xff\xc0") + 11] = 0x32  # two units of six luma and two chroma blocks
    bits = ("001010" * 6 + "0000" * 2) * 2
    content[layout.first_scan + 14 :] = int(bits, 2).to_bytes(11) + jpeg_markers.END
    assert (only_frame(bytes(content)).pixels == 128).all()


@given(changes=st.lists(st.tuples(st.integers(3, 1500), st.integers(0, 255)), max_size=6))
def test_damage_gives_the_same_answer_each_time(portrait, changes):
    content = bytearray(encode(portrait[::8, ::8], "JPEG"))
    for at, value in changes:
        content[at] = value
    (first, error), (second, again) = decode(bytes(content), 0.1), decode(bytes(content), 0.1)
    assert str(error) == str(again)
    assert all(np.array_equal(a.pixels, b.pixels) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("progressive", [False, True])
def test_probe_tells_a_progressive_photo(portrait, progressive):
    content = encode(portrait, "JPEG", progressive=progressive, icc_profile=bytes(200_000))
    assert medium.probe("jpeg", content) == medium.Header(512, 600, progressive)


def test_every_view_of_an_mpo(portrait):
    frames, error = decode(encode(portrait * 0, "MPO", more=[portrait]))
    assert ([frame.index for frame in frames], error) == ([0, 1], None)
    assert difference(frames[1].pixels, portrait) < 5


def test_an_mpo_whose_other_views_were_stripped_is_whole(portrait):
    content = encode(portrait, "MPO", more=[portrait])
    assert only_frame(content[: content.rindex(b"\xff\xd8\xff")]).index == 0


def test_a_size_past_the_limit_is_refused(photo):
    at = photo.index(b"\xff\xc0") + 5
    frames, error = decode(photo[:at] + struct.pack(">HH", 65000, 65000) + photo[at + 4 :])
    assert (frames, type(error)) == ([], Refused)
    assert "500 megapixels" in str(error)
