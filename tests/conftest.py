"""Fixtures for every test: private folders, shared data, and a photo with one face."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from matplotlib import cbook
from PIL import Image

import facesieve  # noqa: F401  (switches telemetry off before a test imports a runtime)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA = Path(os.environ.get("FACESIEVE_DATA", SHARED / "data"))
MODELS = Path(os.environ.get("FACESIEVE_MODELS", SHARED / "models"))


def _shared(folder):
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs the shared folder {folder.name}/ (FACESIEVE_DATA, FACESIEVE_MODELS)")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _private_folders(request, tmp_path_factory):
    """No test sees the user's cases or weights. Compiled engines are kept between runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACESIEVE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("FACESIEVE_CACHE", str(request.config.cache.mkdir("facesieve")))
        patch.delenv("FACESIEVE_MODELS", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public evaluation data."""
    return _shared(DATA)


@pytest.fixture
def models(monkeypatch):
    """Installs the trained weights for one test. Without this fixture only mtcnn and haar run."""
    monkeypatch.setenv("FACESIEVE_MODELS", str(_shared(MODELS)))
    return MODELS


@pytest.fixture(scope="session")
def portrait_file():
    """Matplotlib's 512 x 600 JPEG of Grace Hopper."""
    return Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))


@pytest.fixture(scope="session")
def portrait(portrait_file):
    """That photo as a read-only RGB array."""
    return np.asarray(Image.open(portrait_file).convert("RGB"))
