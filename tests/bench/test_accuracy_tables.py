import pytest

from facesieve.bench.accuracy import metrics
from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.bench.accuracy.detections import detect_dataset
from facesieve.bench.accuracy_tables import measure_curves
from facesieve.engine.settings import Settings


@pytest.mark.slow
def test_a_table_holds_what_a_plain_evaluation_gives(data, models):
    samples = load_dataset(data / "wider-few")[:20]
    for curve in measure_curves(samples, Settings(detector="yunet"), "a few", sides=(160, 208)):
        asked = Settings(detector="yunet", max_side=160, single_pass=curve.single_pass)
        found, settled = detect_dataset(samples, asked)
        expected = metrics.evaluate(samples, found, settled.threshold).f1
        assert curve.at(160, settled.threshold) == pytest.approx(expected, abs=1e-3)
