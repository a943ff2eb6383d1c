"""The CUDA kernel's per-pixel function, compiled for the host. ctest runs this file too."""

import ctypes
import os

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from facesieve.engine.backends.tensorrt import resizer
from facesieve.engine.backends.tensorrt.jobs import GpuJob, GpuRequest
from support import stand_in

CANVAS = (160, 96)
SOURCES = st.tuples(st.integers(1, 300), st.integers(1, 300))
SIZES = st.tuples(st.integers(1, CANVAS[0]), st.integers(1, CANVAS[1]))


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    built = os.environ.get("FACESIEVE_HOST_KERNEL") or stand_in.library(
        tmp_path_factory.mktemp("kernel") / "host.so", stand_in.NATIVE / "resize_pad_host.cpp"
    )
    return ctypes.CDLL(str(built)).resize_pad_host


@given(pictures=st.lists(st.tuples(SOURCES, SIZES), min_size=1, max_size=4))
@example(pictures=[(CANVAS, CANVAS), ((320, 192), CANVAS), ((1, 1), (9, 9))])
def test_a_batch_of_unlike_pictures_matches_opencv(kernel, pictures):
    random = np.random.default_rng(0)
    jobs = []
    for (width, height), size in pictures:
        pixels = random.integers(0, 256, (1, height, width, 3), np.uint8)
        jobs.append(GpuJob(GpuRequest("", pixels.shape, size, CANVAS), pixels))
    packed = np.concatenate([resizer.table(jobs), *(job.pixels for job in jobs)], axis=None)
    batch = np.full((len(jobs), CANVAS[1], CANVAS[0], 3), 7, np.uint8)
    kernel(packed.ctypes, batch.ctypes, *CANVAS, len(jobs))

    for canvas, job in zip(batch, jobs, strict=True):
        width, height = job.request.size
        expected = cv2.resize(job.pixels[0], (width, height), interpolation=cv2.INTER_LINEAR)
        slack = 0 if job.pixels.shape[1:3] == (height, width) else 1
        assert np.abs(canvas[:height, :width] - expected.astype(int)).max() <= slack
        assert not canvas[height:].any()
        assert not canvas[:, width:].any()
