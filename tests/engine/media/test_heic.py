import numpy as np
import pi_heif
import pytest

from facesieve.engine import medium
from facesieve.engine.media import heic_tiles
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


@pytest.mark.parametrize("transforms", TRANSFORMS, ids=str)
def test_tiles_and_orientation_agree_with_libheif(portrait, transforms):
    content = heic(portrait[100:300, 200:320], transforms, tile=64)
    expected = np.array(pi_heif.open_heif(content))
    for scale in (1, 0.25):
        frame = heic_tiles.decode(content, lambda w, h, scale=scale: scale)
        assert (frame.height, frame.width) == expected.shape[:2]
        assert frame.pixels.shape[0] == frame.height * scale
        assert difference(frame.pixels, expected) < 3
    assert medium.probe("heic", content)[:2] == (frame.width, frame.height)


def test_libheif_takes_what_the_fast_route_declines(portrait, monkeypatch):
    monkeypatch.setattr(heic_tiles, "decode", lambda *_: None)
    frame = only_frame(heic(np.rot90(portrait, -1), [(b"irot", 1)]), 0.5)
    assert (frame.width, frame.height) == (512, 600)
    assert difference(frame.pixels, portrait) < 4
    assert pi_heif.options.DECODE_THREADS == 4


def test_a_truncated_file_fails(portrait):
    frames, error = decode(heic(portrait)[:-200])
    assert not frames
    assert "cannot decode heic" in str(error)


def test_a_phone_s_photo_takes_the_fast_route(data):
    content = (data / "formats/heic/arrow.heic").read_bytes()
    frame = heic_tiles.decode(content, lambda w, h: 0.2)
    assert difference(frame.pixels, np.array(pi_heif.open_heif(content))) < 2
