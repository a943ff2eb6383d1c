"""Run with `pytest -m gpu`."""

import numpy as np
import pytest

from facesieve import Scanner
from facesieve.engine.backends.tensorrt.driver import usable_gpus
from facesieve.engine.selftest import backends as selftest
from facesieve.export.errors import ConfigError

pytestmark = [pytest.mark.gpu, pytest.mark.slow]


@pytest.fixture(autouse=True)
def _a_gpu():
    try:
        usable_gpus()
    except ConfigError as error:
        pytest.skip(f"needs a GPU: {error}")


def boxes(faces):
    return np.array([(*face.box, face.score) for face in faces], np.float32).reshape(-1, 5)


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize("detector", ["yunet", "scrfd-500m", "mtcnn"])
def test_every_precision_passes_the_selftest(detector):
    checks = list(selftest.validate(detector, "tensorrt", None))
    assert [(check.result, check.cause) for check in checks] == [("pass", None)] * 4


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize("folder", ["fddb", "wider-crowds", "camera"])
def test_a_scan_finds_what_the_cpu_finds(folder, data):
    def scan(backend):
        with Scanner("yunet", threshold=0.4, backend=backend, precision="fp32") as scanner:
            return list(scanner.scan([data / folder]))

    expected = scan("onnxruntime")
    assert any(record.faces for record in expected)
    for ours, right in zip(scan("tensorrt"), expected, strict=True):
        assert (ours.path, ours.status) == (right.path, right.status)
        outcome = selftest.compare(boxes(ours.faces), boxes(right.faces), 0.6)
        assert outcome.least_iou > 0.6, ours.path
        assert outcome.most_score_change < 0.03, ours.path


def test_an_array_runs_in_this_process(portrait):
    with Scanner("mtcnn", backend="tensorrt") as gpu, Scanner("mtcnn", precision="fp32") as cpu:
        outcome = selftest.compare(boxes(gpu.detect(portrait)), boxes(cpu.detect(portrait)), 0.7)
    assert outcome.faces == 1
    assert outcome.least_iou > 0.6
