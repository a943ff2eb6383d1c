"""The GPU's graphs, run by ONNX Runtime inside the double. `-s` shows the figures."""

import pytest

from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.bench.accuracy.detections import detect_dataset
from facesieve.bench.accuracy.metrics import evaluate
from facesieve.engine.settings import Settings


@pytest.mark.slow
@pytest.mark.usefixtures("fake_gpu", "models")
@pytest.mark.parametrize("detector", ["yunet", "scrfd-500m"])
def test_fp16_and_int8_keep_the_ap(detector, data):
    samples = load_dataset(data / "wider-few")

    def ap(backend, precision):
        asked = Settings(detector=detector, backend=backend, precision=precision, single_pass=True)
        return evaluate(samples, detect_dataset(samples, asked)[0], 0.5).ap

    fp32, fp16, int8 = ap("onnxruntime", "fp32"), ap("tensorrt", "fp16"), ap("tensorrt", "int8")
    print(f"\n{detector}: FP32 {fp32:.2f}, FP16 {fp16:.2f}, INT8 {int8:.2f}")
    assert min(fp16, int8) >= fp32 - 0.5
