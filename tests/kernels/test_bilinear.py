import hashlib
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.engine.resize import resize_into
from facesieve.kernels.bilinear import suits
from facesieve.kernels.pixel_runs import USABLE

sides = st.integers(1, 90)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(sides, sides, sides, sides)
def test_it_is_within_two_levels_of_opencv_and_keeps_to_its_target(rows, columns, height, width):
    source = np.random.default_rng(0).integers(0, 256, (100, 100, 3), np.uint8)[:rows, -columns:]
    canvas = np.full((height + 2, width + 2, 3), 7, np.uint8)
    resize_into(source, canvas[1:-1, 1:-1], smooth=False)
    expected = cv2.resize(source, (width, height), interpolation=cv2.INTER_LINEAR)
    assert np.abs(canvas[1:-1, 1:-1].astype(int) - expected).max() <= 2
    canvas[1:-1, 1:-1] = 7
    assert (canvas == 7).all()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(sides, sides, sides, sides, st.booleans())
def test_padding_is_black_and_leaves_the_picture_as_it_is(columns, width, right, below, smooth):
    source = np.random.default_rng(0).integers(0, 256, (30, columns, 3), np.uint8)
    found = np.full((20 + below // 9, width + right // 2, 3), 7, np.uint8)
    expected = np.zeros_like(found)
    resize_into(source, found, smooth, (width, 20))
    resize_into(source, expected[:20, :width], smooth)
    assert np.array_equal(found, expected)


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (np.s_[::-2], True),
        (np.s_[..., ::-1], False),
        (np.s_[:, ::2], False),
        (np.s_[:, :21], False),
    ],
)
def test_a_view_gives_its_copys_result(view, expected, portrait):
    source, results = portrait[view], np.empty((2, 40, 30, 3), np.uint8)
    assert suits(source, results[0]) == (expected and USABLE)
    resize_into(source, results[0], smooth=False)
    resize_into(source.copy(), results[1], smooth=False)
    assert np.abs(np.diff(results.astype(int), axis=0)).max() <= 2


def digest():
    source, found = np.random.default_rng(0).integers(0, 256, (90, 300, 3), np.uint8), hashlib.md5()
    for width in range(1, 400, 3):
        resize_into(source, target := np.empty((40, width, 3), np.uint8), smooth=False)
        found.update(target)
    return found.hexdigest()


@pytest.mark.skipif(not USABLE, reason="needs AVX2")
def test_a_cpu_with_only_avx2_gives_the_same_bytes(tmp_path):
    script = f"import runpy; print(runpy.run_path({__file__!r})['digest']())"
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}
    environment = os.environ | older | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()
        == digest()
    )
