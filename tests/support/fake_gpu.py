"""Installing the doubles of TensorRT and pycuda, for this process and those that it starts."""

import sys
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from facesieve.engine.backends.tensorrt import driver, runtime
from facesieve.engine.frame import Frame
from facesieve.engine.recipe import prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.errors import FacesieveError
from support import fake_pycuda, fake_tensorrt

_MODULES = ("tensorrt", "tensorrt_rtx", "pycuda", "pycuda.driver")
_DRIVER = """from support.fake_pycuda import *
from facesieve.engine.backends.tensorrt import driver
driver.library = Library
"""


def write_tensorrt(folder):
    for name, version in (("tensorrt", "11.4"), ("tensorrt_rtx", "1.7")):
        (folder / f"{name}.py").write_text("from support.fake_tensorrt import *")
        (info := folder / f"{name}_cu13-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}-cu13\nVersion: {version}\n")


def forget_runtime():
    runtime.flavour.cache_clear()
    runtime.logger.cache_clear()


@contextmanager
def installed(folder):
    """With a cache of its own, since the double's plans are not TensorRT's."""
    (folder / "pycuda").mkdir(parents=True)
    (folder / "pycuda" / "__init__.py").touch()
    (folder / "pycuda" / "driver.py").write_text(_DRIVER)
    write_tensorrt(folder)
    real = {name: sys.modules.pop(name) for name in _MODULES if name in sys.modules}
    for record in (fake_tensorrt.builds, fake_tensorrt.batches, fake_pycuda.live):
        record.clear()
    forget_runtime()
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            patch.setattr(driver, "library", fake_pycuda.Library)
            patch.setenv("FACESIEVE_CACHE", str(folder / "cache"))
            patch.setenv("FAKE_GPU_LOST", str(folder / "lost"))
            patch.delenv("FACESIEVE_KERNEL", raising=False)
            patch.delenv("FACESIEVE_TENSORRT", raising=False)
            yield folder
    finally:
        for name in _MODULES:
            sys.modules.pop(name, None)
        sys.modules.update(real)
        forget_runtime()


@pytest.fixture
def fake_gpu(tmp_path):
    """Gives a folder: `cache` in it is the cache, and making `lost` loses the GPU."""
    with installed(tmp_path / "doubles") as folder:
        yield folder


def recipe_for(backend="tensorrt", detector="mtcnn", precision="fp32", **settings):
    return prepare(Settings(backend=backend, detector=detector, precision=precision, **settings))


def rows_of(finder, pixels):
    """Each face's box, score and landmarks, from left to right and top to bottom."""
    faces = finder.find(Frame(pixels, pixels.shape[1], pixels.shape[0]))
    rows = [[*face.box, face.score, *np.ravel(face.landmarks)] for face in faces]
    return np.array(sorted(rows, key=lambda row: (row[0] // 16, row[1])))


def find_all(recipe, pictures):
    finder = Finder(recipe)
    try:
        return [rows_of(finder, pixels) for pixels in pictures]
    finally:
        finder.close()


def find_in_lanes(recipe, pictures):
    """As a worker does. An error stands in for its picture's rows."""
    backend, found = recipe.backend(), [None] * len(pictures)
    finder, lanes = Finder(recipe, backend=backend), backend.runner(True, pytest.fail)

    def find(index):
        try:
            found[index] = rows_of(finder, pictures[index])
        except FacesieveError as error:
            found[index] = error

    for index, pixels in enumerate(pictures):
        lanes.start(partial(find, index), pixels.nbytes, more_follows=False)
    lanes.finish()
    finder.close()
    return found


def assert_same(found, expected, tolerance=0.05):
    for ours, right in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, right, atol=tolerance)
