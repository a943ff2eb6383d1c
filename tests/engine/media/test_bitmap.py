import numpy as np
import pytest
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.errors import Refused
from facesieve.engine.media import bitmap
from support.media_files import decode, encode, only_frame

ANIMATED = ["GIF", "PNG", "WEBP", "AVIF"]


def greys(count):
    return [np.full((16, 16, 3), 10 + 4 * number, np.uint8) for number in range(count)]


def animation(format, count, duration):
    first, *more = greys(count)
    return encode(first, format, more=more, duration=duration, lossless=True, quality=100)


@pytest.mark.parametrize("format", ANIMATED)
def test_a_short_animation_has_every_frame_scanned(format):
    frames, error = decode(animation(format, 5, 40))
    assert error is None
    assert [(f.index, f.time_s) for f in frames] == [(n, round(n * 0.04, 3)) for n in range(5)]
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([10, 14, 18, 22, 26], abs=1)


@pytest.mark.parametrize("format", ANIMATED)
def test_a_long_animation_is_sampled_each_second_and_at_its_end(format):
    content = animation(format, 60, 500)
    assert [frame.index for frame in decode(content)[0]] == [*range(0, 60, 2), 59]
    assert medium.probe(format.lower(), content).frames == 60


def test_a_frame_that_stays_in_view_is_scanned_wherever_it_starts():
    frames, _ = decode(animation("GIF", 40, [1000] * 7 + [20, 1000] + [20] * 31))
    assert (8, 7.02) in [(frame.index, frame.time_s) for frame in frames]


@pytest.mark.parametrize("format", ["GIF", "PNG"])
def test_a_truncated_animation_keeps_its_first_frames(portrait, format):
    content = encode(portrait[::4, ::4], format, more=[~portrait[::4, ::4], portrait[::-4, ::4]])
    frames, error = decode(content[:-3000])
    assert [frame.index for frame in frames][:2] == [0, 1]
    assert error


def test_every_page_of_a_tiff_with_its_own_size(portrait):
    frames, error = decode(encode(portrait[:9], "TIFF", more=[portrait[:, :7]] * 30))
    assert (len(frames), error) == (31, None)
    assert (frames[30].index, frames[30].width, frames[30].time_s) == (30, 7, None)


def test_a_damaged_page_does_not_hide_the_next(portrait):
    content = bytearray(encode(portrait, "TIFF", more=[portrait], compression="tiff_adobe_deflate"))
    content[8:2000] = bytes(1992)
    frames, error = decode(bytes(content))
    assert np.array_equal(frames[-1].pixels, portrait)
    assert "page 0" in str(error)


def test_bands_equal_the_whole(portrait, monkeypatch):
    content = encode(portrait[:-1], "BMP")
    whole = only_frame(content, 0.25).pixels
    monkeypatch.setattr(bitmap, "_BAND_PIXELS", 20_000)
    assert np.array_equal(only_frame(content, 0.25).pixels, whole)


def test_the_host_s_pillow_limit_neither_applies_nor_changes(portrait, monkeypatch):
    content = encode(portrait, "TIFF", compression="tiff_lzw")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert only_frame(content).width == 512
    assert Image.MAX_IMAGE_PIXELS == 100


def test_a_size_past_the_limit_is_refused():
    content = encode(greys(1)[0], "GIF")
    frames, error = decode(content[:6] + b"\xff" * 4 + content[10:])
    assert (frames, type(error)) == ([], Refused)


def test_a_pcx_need_not_start_at_the_origin(portrait):
    content = encode(portrait[:20, :30], "PCX")
    moved = content[:4] + bytes([1, 0, 1, 0, 30, 0, 20, 0]) + content[12:]
    assert np.array_equal(only_frame(moved).pixels, portrait[:20, :30])


@pytest.mark.parametrize("format", ["BMP", "GIF", "PCX", "PPM", "TIFF"])
def test_a_truncated_picture_gives_the_rows_that_survive(portrait, format):
    content = encode(portrait, format)
    [whole], _ = decode(content)
    [frame], error = decode(content[: len(content) * 2 // 3])
    assert "truncated" in str(error)
    assert np.array_equal(frame.pixels[296], whole.pixels[296])  # a GIF is interlaced
