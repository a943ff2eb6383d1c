"""Our reduced decoder, against libjpeg-turbo. FUZZ_ROUNDS lengthens the fuzzing."""

import io
import os
import random
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import simplejpeg
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError
from facesieve.engine.media import jpeg_reduced
from facesieve.engine.media.jpeg_markers import read_layout
from facesieve.kernels.jpeg import blocks
from facesieve.kernels.jpeg.unstuff import unstuff
from support.guarded import guarded, needs_guard_pages

OPTIONS = [
    {"subsampling": "4:2:0"},
    {"subsampling": "4:2:2", "restart_marker_rows": 1},
    {"subsampling": "4:4:4", "quality": 100},
    {"optimize": True, "quality": 98, "restart_marker_blocks": 3},
    {"quality": 30, "mode": "L"},
]


def encoded(pixels, mode="RGB", **options):
    Image.fromarray(pixels).convert(mode).save(buffer := io.BytesIO(), "JPEG", **options)
    return buffer.getvalue()


def ours(data, factor):
    return jpeg_reduced.decode(data, read_layout(data), factor)


def difference(data, factor):
    pixels, layout = ours(data, factor), read_layout(data)
    size = {"min_width": -(-layout.width // factor), "min_height": -(-layout.height // factor)}
    reference = simplejpeg.decode_jpeg(data, **size)
    assert pixels.shape[:2] == reference.shape[:2]
    return np.abs(np.atleast_3d(pixels).astype(int) - reference).mean()


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("factor", [4, 8])
def test_the_pixels_are_close_to_libjpegs(portrait, options, factor):
    assert difference(encoded(cv2.resize(portrait, (1301, 1517)), **options), factor) < 1.2


def test_blocks_that_use_every_coefficient_and_the_longest_codes():
    noise = np.random.default_rng(0).integers(0, 2, (83, 131, 3), np.uint8) * 255
    assert difference(encoded(noise, quality=100, subsampling="4:4:4"), 8) < 0.5


def test_colour_that_is_halved_only_downwards(portrait):
    sampling = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440]
    assert difference(cv2.imencode(".jpg", portrait, sampling)[1].tobytes(), 8) < 1.5


def test_what_phones_write(data):
    for path in (data / "phone").glob("*.jpg"):
        assert difference(path.read_bytes(), 4) < 2


@pytest.mark.parametrize("options", [{"progressive": True}, {"mode": "CMYK"}, {"keep_rgb": True}])
def test_other_kinds_are_left_to_libjpeg(portrait, options):
    assert ours(encoded(portrait, **options), 4) is None


def test_a_scan_uses_it_and_still_hears_of_damage(portrait, monkeypatch):
    data = encoded(cv2.resize(portrait, (1600, 1800)))
    with pytest.raises(EvidenceError, match="damaged JPEG"):
        list(medium.frames("jpeg", data[:30_000] + data[40_000:], lambda *size: 0.25))
    monkeypatch.setattr(simplejpeg, "decode_jpeg", None)
    [frame] = medium.frames("jpeg", data, lambda *size: 0.25)
    assert frame.pixels.shape == (450, 400, 3)


def mutated(data, chance):
    data, scan = bytearray(data), read_layout(data).first_scan
    for _ in range(chance.choice([1, 1, 2, 9])):
        at = chance.randrange(2, min(scan + 16, len(data)) if chance.random() < 0.4 else len(data))
        run = chance.choice([1, 1, 3, 300])
        match chance.randrange(5):
            case 0:
                data[at] ^= 1 << chance.randrange(8)
            case 1:
                data[at : at + run] = chance.randbytes(run)
            case 2:
                data[at : at + run] = chance.choice([b"\0", b"\xfe", b"\xff\0"]) * run
            case 3 if len(data) > run + 9:
                del data[at : at + run]
            case _:
                data[at + 1 :] = chance.choice([b"", b"\xff", b"\xff\xd9"])
    return bytes(data)


@needs_guard_pages
def test_damage_strays_nowhere_and_passes_only_if_libjpeg_passes_it(portrait, monkeypatch):
    chance, sound = random.Random(0), [encoded(portrait[200:271, 200:290], **o) for o in OPTIONS]

    def placed(array):
        copy = guarded(array.shape, array.dtype, at_end=chance.random() < 0.7)
        copy[...] = array
        return copy

    def checked_unstuff(scan, bits, ends):
        given = placed(scan), placed(bits), placed(ends)
        given[0].flags.writeable = False
        is_sound = unstuff(*given)
        bits[:], ends[:] = given[1:]
        return is_sound

    def checked_decode(bits, ends, *others):
        arguments = [bits[: ends[-1] + blocks.PADDING], ends, *others]
        return blocks.decode(*(placed(a) if isinstance(a, np.ndarray) else a for a in arguments))

    monkeypatch.setattr(jpeg_reduced, "unstuff", checked_unstuff)
    checked = SimpleNamespace(**vars(blocks) | {"decode": checked_decode})
    monkeypatch.setattr(jpeg_reduced, "blocks", checked)
    rounds, passed = int(os.environ.get("FUZZ_ROUNDS", 2000)), 0
    for _ in range(rounds):
        data = mutated(chance.choice(sound), chance)
        try:
            layout = read_layout(data)
        except Exception:
            continue
        if layout.width and layout.height and ours(data, chance.choice([4, 8])) is not None:
            passed += 1
            try:
                simplejpeg.decode_jpeg(data)
            except ValueError as error:
                assert "JFIF" in str(error)  # noqa: PT017  (which costs no pixel)
    assert 0.02 * rounds < passed < 0.5 * rounds


def test_the_kernel_refuses_arrays_that_are_too_small():
    table = np.zeros(2 * blocks.TABLE_SIZE, np.uint32)
    row = np.array([[0, 0, 0, 2, 2, 2, 1, 1, 1, 1]])
    bits, ends, planes = np.zeros(300, np.uint8), np.array([44]), np.zeros((1, 2, 2), np.uint8)
    assert blocks._fits(bits, ends, 1, table, row, 1, 1, planes)
    assert not blocks._fits(bits, ends + 1, 1, table, row, 1, 1, planes)
    assert not blocks._fits(bits, ends, 1, table[1:], row, 1, 1, planes)
    assert not blocks._fits(bits, ends, 1, table, row, 2, 1, planes)
    assert not blocks._fits(bits, ends, 1, table, row + 1, 1, 1, planes)
