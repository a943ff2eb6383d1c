import struct
from unittest.mock import Mock

import av
import numpy as np
import pi_heif
import pytest

from facesieve.engine import medium
from facesieve.engine.media import heic as heic_module
from facesieve.engine.media import heic_tiles
from facesieve.engine.media.ffmpeg_damage import erase, has_gap
from facesieve.engine.media.heic_items import read_items
from support.media_files import decode, difference, heic, only_frame

TRANSFORMS = [
    [],
    [(b"irot", 1)],
    [(b"irot", 2)],
    [(b"irot", 3)],
    [(b"imir", 0)],
    [(b"imir", 1)],
    [(b"irot", 1), (b"imir", 0)],
    [(b"irot", 1), (b"imir", 1)],
    [(b"imir", 1), (b"irot", 1)],
]


@pytest.fixture
def no_libheif(monkeypatch):
    monkeypatch.setattr(heic_module, "_unusual", None)


@pytest.mark.parametrize("transforms", TRANSFORMS, ids=str)
def test_tiles_and_orientation_agree_with_libheif(portrait, transforms, no_libheif):
    content = heic(portrait[100:300, 200:320], transforms, tile=64)
    expected = np.array(pi_heif.open_heif(content))
    for scale in (1, 0.25):
        frame = only_frame(content, scale)
        assert (frame.height, frame.width) == expected.shape[:2]
        assert frame.pixels.shape[0] == frame.height * scale
        assert difference(frame.pixels, expected) < 3
    assert medium.probe("heic", content)[:2] == (frame.width, frame.height)


def test_libheif_takes_what_the_fast_route_declines(portrait, monkeypatch):
    monkeypatch.setattr(heic_tiles, "decode", Mock(side_effect=heic_tiles.Unusual))
    frame = only_frame(heic(np.rot90(portrait, -1), [(b"irot", 1)]), 0.5)
    assert (frame.width, frame.height) == (512, 600)
    assert difference(frame.pixels, portrait) < 4
    assert pi_heif.options.DECODE_THREADS == 4


def test_a_truncated_file_fails(portrait):
    frames, error = decode(heic(portrait)[:-200])
    assert not frames
    assert "damaged HEIC" in str(error)


def test_a_phone_s_photo_takes_the_fast_route(data, no_libheif):
    content = (data / "formats/heic/arrow.heic").read_bytes()
    frame = only_frame(content, 0.2)
    assert difference(frame.pixels, np.array(pi_heif.open_heif(content))) < 2


def crop(width, height, dx=0, dy=0):
    return b"clap", struct.pack(">4IiIiI", width, 1, height, 1, dx, 1, dy, 1)


@pytest.mark.parametrize(
    "transforms",
    [[crop(100, 180)], [crop(80, 120, -20, 12), (b"irot", 1)], [(b"irot", 1), crop(120, 100)]],
)
def test_a_crop_agrees_with_libheif(portrait, transforms):
    content = heic(portrait[100:300, 200:320], transforms, tile=64)
    expected = np.array(pi_heif.open_heif(content))
    frame = only_frame(content)
    assert frame.pixels.shape == expected.shape
    assert difference(frame.pixels, expected) < 3


@pytest.mark.parametrize("composed", [False, True])
def test_a_damaged_tile_is_reported_and_hides_no_other(portrait, composed):
    photo = portrait[100:228, 200:328]
    content = heic(photo, [(b"irot", 0), crop(128, 128)] if composed else [], tile=64)
    tile = bytes(read_items(content)[1][5].content)
    frames, error = decode(content.replace(tile, b"\xff" + tile[1:]))
    assert "damaged HEIC" in str(error)
    assert difference(frames[0].pixels[:64, :64], photo[:64, :64]) < 4


@pytest.mark.slow
def test_a_tile_that_ends_early_is_reported(portrait, monkeypatch):
    """FFmpeg takes a false end of the data for the true one, and says nothing."""
    content = heic(portrait[100:228, 200:264], tile=64)
    tile = bytes(read_items(content)[1][3].content)
    for at in range(len(tile) // 2, len(tile)):
        damaged = content.replace(tile, tile[:at] + bytes([tile[at] ^ 1]) + tile[at + 1 :])
        with monkeypatch.context() as patch:
            patch.setattr(heic_tiles, "has_gap", lambda picture: False)
            (frame,), error = decode(damaged)
        red, green, blue = frame.pixels[-1, -1]
        if not error and red == blue == 0 < green:
            assert "damaged HEIC" in str(decode(damaged)[1])
            return
    pytest.fail("no flipped bit ended the tile early")


def test_a_gap_is_told_from_black():
    black = av.VideoFrame.from_ndarray(np.zeros((40, 70, 3), np.uint8), "rgb24")
    for format in ("yuv420p", "yuvj422p", "yuv444p10le"):
        picture = black.reformat(format=format)
        picture.colorspace = 1
        assert not has_gap(picture)
        erase(picture)
        assert has_gap(picture)


@pytest.mark.parametrize(
    ("name", "sizes"), [("C013.heic", [(300, 300), (300, 300)]), ("MIAF007.heic", [(360, 640)])]
)
def test_cropped_conformance_files_decode_whole(data, name, sizes):
    frames, error = decode((data / "public-evidence" / name).read_bytes())
    assert ([(frame.width, frame.height) for frame in frames], error) == (sizes, None)
