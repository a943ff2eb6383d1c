"""What a damaged file shows depends on its own bytes alone."""

import os
import random
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

from facesieve.engine.media.heic_items import read_items
from support import rare_files
from support.media_files import encode, heic, video

SCRIPT = Path(__file__).parents[2] / "support" / "damaged_media.py"
X265 = {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}


def every_format(photo):
    clip = [np.roll(photo, 4 * step, 0) for step in range(4)]
    yield "mp4", video(clip, "mp4", "libx264")
    yield "mp4", video(clip, "mp4", "libx265", **X265)
    yield "matroska", video(clip, "webm", "libvpx-vp9")
    yield "mpeg", video(clip, "mpeg", "mpeg2video")
    yield from (("avi", video(clip, "avi", codec)) for codec in ("mjpeg", "mpeg4"))
    yield "heic", heic(photo, tile=64)
    yield "jxl", imagecodecs.jpegxl_encode(photo)
    yield from (("tiff", encode(photo, "TIFF", compression=kind)) for kind in ("jpeg", "tiff_lzw"))
    for format in ("avif", "bmp", "gif", "jpeg", "jpeg2000", "pcx", "png", "qoi", "sgi", "webp"):
        yield format, encode(photo, format)
    yield from rare_files.every_kind(photo).values()


def flipped_bits(photo):
    flips = random.Random(1)
    for format, sound in every_format(photo):
        for _ in range(60):
            content = bytearray(sound)
            content[flips.randrange(len(content))] ^= 1 << flips.randrange(8)
            yield format, content


def cut_tiles(photo):
    """The decoder runs out of data before the picture ends."""
    sound = heic(photo, tile=128)
    tile = bytes(read_items(sound)[1][2].content)
    last = 0  # the tile is a row of units, each after its size
    while (end := last + 4 + int.from_bytes(tile[last : last + 4])) < len(tile):
        last = end
    for size in range(len(tile) - 40, len(tile)):
        cut = tile[:last] + (size - last - 4).to_bytes(4) + tile[last + 4 :]
        content = sound.replace(tile, cut)
        yield "heic", content[:-4] + size.to_bytes(4)  # the file ends with the tile's size


@pytest.mark.parametrize(
    "kind", ["cut tiles", pytest.param("flipped bits", marks=pytest.mark.slow)]
)
def test_no_decoder_shows_other_memory(tmp_path, portrait, kind):
    photo = np.ascontiguousarray(portrait[100:228, 200:328])
    files = cut_tiles(photo) if kind == "cut tiles" else flipped_bits(photo)
    for number, (format, content) in enumerate(files):
        (tmp_path / f"{number}.{format}").write_bytes(content)
    # glibc fills new and freed memory with the given byte, so a leak changes the pixels.
    children = [
        subprocess.Popen(
            [sys.executable, SCRIPT, tmp_path, order],
            env=os.environ | {"MALLOC_PERTURB_": filler, "PYTHONMALLOC": "malloc"},
            stdout=subprocess.PIPE,
        )
        for order, filler in (("forwards", "60"), ("backwards", "200"))
    ]
    first, second = (sorted(child.communicate()[0].splitlines()) for child in children)
    assert len(first) == len(list(tmp_path.iterdir()))
    assert any(line.split()[1].isdigit() for line in first)
    assert first == second
