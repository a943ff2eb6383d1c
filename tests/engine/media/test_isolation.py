"""What a damaged file shows depends on its own bytes alone."""

import os
import random
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

from support.media_files import encode, heic, video

SCRIPT = Path(__file__).parents[2] / "support" / "damaged_media.py"
X265 = {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}


def other_formats(photo):
    clip = [np.roll(photo, 4 * step, 0) for step in range(4)]
    yield "mp4", video(clip, "mp4", "libx264")
    yield "mp4", video(clip, "mp4", "libx265", **X265)
    yield "matroska", video(clip, "webm", "libvpx-vp9")
    yield "mpeg", video(clip, "mpeg", "mpeg2video")
    yield from (("avi", video(clip, "avi", codec)) for codec in ("mjpeg", "mpeg4"))
    yield "jxl", imagecodecs.jpegxl_encode(photo)
    yield from (("tiff", encode(photo, "TIFF", compression=kind)) for kind in ("jpeg", "tiff_lzw"))
    for format in ("avif", "gif", "jpeg", "jpeg2000", "png", "webp"):
        yield format, encode(photo, format)


@pytest.mark.parametrize("kind", ["heic", pytest.param("others", marks=pytest.mark.slow)])
def test_no_decoder_shows_other_memory(tmp_path, portrait, kind):
    photo, flips = np.ascontiguousarray(portrait[100:228, 200:328]), random.Random(1)
    files = [("heic", heic(photo, tile=64))] if kind == "heic" else other_formats(photo)
    for number, (format, sound) in enumerate(files):
        for copy in range(60):
            content = bytearray(sound)
            content[flips.randrange(len(content))] ^= 1 << flips.randrange(8)
            (tmp_path / f"{number}-{copy}.{format}").write_bytes(content)
    # glibc fills new and freed memory with the given byte, so a leak changes the pixels.
    children = [
        subprocess.Popen(
            [sys.executable, SCRIPT, tmp_path, order],
            env=os.environ | {"MALLOC_PERTURB_": filler},
            stdout=subprocess.PIPE,
        )
        for order, filler in (("forwards", "60"), ("backwards", "200"))
    ]
    first, second = (sorted(child.communicate()[0].splitlines()) for child in children)
    assert len(first) == len(list(tmp_path.iterdir()))
    assert first == second
