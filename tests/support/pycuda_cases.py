"""Cases for the real pycuda on the stand-in driver. Each needs a process of its own."""

import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from facesieve import Scanner
from facesieve.engine.sample_pictures import portrait
from facesieve.engine.search.finder import Finder
from facesieve.export.errors import RunError
from support.fake_gpu import assert_same, find_all, recipe_for, rows_of
from support.media_files import encode

# At this size the kernel resizes the first two, and the third is too large for it.
SETTINGS = {"detector": "yunet", "max_side": 320, "single_pass": True}
PICTURES = [portrait(), portrait()[:, 40:], np.tile(portrait(), (2, 2, 1))] * 3


def live_objects():
    return ctypes.CDLL("libcuda.so.1").stand_in_live_objects()


def _matches_the_cpu(recipe):
    finder = Finder(recipe)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda pixels: rows_of(finder, pixels), PICTURES))
        pool.submit(finder.close).result()
    assert [len(rows) for rows in found[:3]] == [1, 1, 4]
    assert_same(found, find_all(recipe_for("onnxruntime", **SETTINGS), PICTURES), tolerance=0.5)


def threads():
    _matches_the_cpu(recipe_for(**SETTINGS))
    assert live_objects() == 0


def hosted():
    with recipe_for(**SETTINGS).hosted() as recipe:
        _matches_the_cpu(recipe)


def scan():
    """Here the kernel reads JPEG files from where they were decoded."""
    files = [encode(pixels, "JPEG", quality=70 + n) for n, pixels in enumerate(PICTURES)]

    def boxes(backend):
        with Scanner(backend=backend, precision="fp32", workers=1, **SETTINGS) as scanner:
            return [
                np.sort([face.box for face in record.faces], 0) for record in scanner.scan(files)
            ]

    found = boxes("tensorrt")
    assert [len(rows) for rows in found[:3]] == [1, 1, 4]
    assert_same(found, boxes("onnxruntime"), tolerance=1)


def out_of_memory():
    recipe = recipe_for()
    network = recipe.backend().load(Path(recipe.graphs["onet"]))
    os.environ["STAND_IN_LARGEST"] = str(3 << 20)
    assert len(network.run(np.zeros((200, 48, 48, 3), np.uint8))["head0"]) == 200
    network.close()
    assert live_objects() == 0


def lost():
    finder = Finder(recipe_for(**SETTINGS))
    rows_of(finder, portrait())
    os.environ["STAND_IN_LOST"] = "1"
    with pytest.raises(RunError, match="the Stand-in GPU failed"):
        rows_of(finder, portrait())
    finder.close()
    assert live_objects() == 0


def never_closed():
    assert len(rows_of(Finder(recipe_for(**SETTINGS)), portrait())) == 1
    assert live_objects() > 0


if __name__ == "__main__":
    globals()[sys.argv[1]]()
