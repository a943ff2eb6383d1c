"""Our reduced decoder, against libjpeg-turbo. FUZZ_ROUNDS lengthens the fuzzing."""

import io
import os
import random
from functools import partial

import cv2
import numpy as np
import pytest
import simplejpeg
from PIL import Image

from facesieve.engine import medium
from facesieve.engine.errors import EvidenceError
from facesieve.engine.media import jpeg_reduced
from facesieve.engine.media.jpeg_markers import read_layout
from facesieve.kernels.jpeg import huffman, lanes, render
from facesieve.kernels.jpeg.unstuff import GAP, unstuff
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
@pytest.mark.parametrize("factor", [2, 4, 8])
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
        assert difference(path.read_bytes(), 2) < 1.2


@pytest.mark.parametrize("options", [*OPTIONS, {"restart_marker_blocks": 1}])
def test_four_lanes_fall_into_step_and_give_what_one_does(portrait, options, monkeypatch):
    data, read, tried = encoded(cv2.resize(portrait, (1301, 1517)), **options), lanes.read, []
    monkeypatch.setattr(lanes, "read", lambda *given: tried.append(len(given[4])) or read(*given))
    pixels = ours(data, 2)
    monkeypatch.setattr(lanes, "LANES", 1)
    assert np.array_equal(pixels, ours(data, 2))
    assert tried == [4, 1]


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"optimize": True, "mode": "L"}])
def test_a_blank_picture_where_no_lane_can_tell_its_place(options):
    assert difference(encoded(np.full((3001, 3003, 3), 90, np.uint8), **options), 4) == 0


def test_a_restart_in_the_wrong_place_is_left_to_libjpeg(portrait):
    data = encoded(portrait[:64, :64], restart_marker_blocks=6)
    assert ours(data, 2) is not None
    assert ours(data.replace(b"\xff\xdd\0\4\0\6", b"\xff\xdd\0\4\0\7"), 2) is None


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
        copy.flags.writeable = array.flags.writeable
        return copy

    def checked(kernel, *given):
        copies = [placed(a) if isinstance(a, np.ndarray) else a for a in given]
        is_sound = kernel(*copies)
        for array, copy in zip(given, copies, strict=True):
            if isinstance(array, np.ndarray) and array.flags.writeable:
                array[...] = copy
        return is_sound

    def checked_read(bits, ends, *others, read=lanes.read):
        return checked(read, bits[: ends[-1] + GAP + lanes.PADDING], ends, *others)

    monkeypatch.setattr(jpeg_reduced, "unstuff", partial(checked, unstuff))
    monkeypatch.setattr(jpeg_reduced, "render", partial(checked, render.render))
    monkeypatch.setattr(lanes, "read", checked_read)
    rounds, passed = int(os.environ.get("FUZZ_ROUNDS", 2000)), 0
    for _ in range(rounds):
        data = mutated(chance.choice(sound), chance)
        try:
            layout = read_layout(data)
        except Exception:
            continue
        if layout.width and layout.height and ours(data, chance.choice([2, 4, 8])) is not None:
            passed += 1
            try:
                simplejpeg.decode_jpeg(data)
            except ValueError as error:
                assert "JFIF" in str(error)  # noqa: PT017  (which costs no pixel)
    assert 0.02 * rounds < passed < 0.5 * rounds


def test_the_kernels_refuse_arrays_that_are_too_small():
    tables, row = (
        np.zeros((2, huffman.TABLE_SIZE), np.uint32),
        np.array([[0, 1, 1, 1, 2, 0, 0, 2, 2]]),
    )
    bits, ends = np.zeros(44 + GAP + lanes.PADDING, np.uint8), np.array([44])
    outputs, counts = np.zeros((1, lanes.SPARE), np.uint8), np.array([8])
    sound = [bits, ends, tables, row, outputs, counts, counts]
    assert lanes._fits(*sound)
    for place, wrong in enumerate([bits[1:], ends + 1, tables[1:], row + 1, outputs[:, 1:]]):
        assert not lanes._fits(*sound[:place], wrong, *sound[place + 1 :])

    waves, planes = np.zeros((1, 16, 16), np.float32), np.zeros((1, 2, 2), np.uint8)
    assert render._fits(outputs, counts, row, waves, 1, 1, planes)
    assert not render._fits(outputs, 2 * counts, row, waves, 1, 1, planes)
    assert not render._fits(outputs, 2 * counts, row, waves, 2, 1, planes)
    assert not render._fits(outputs, counts, row + 1, waves, 1, 1, planes)
