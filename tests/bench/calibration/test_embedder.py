import pytest

from facesieve.bench.calibration import embedder
from facesieve.export.errors import RunError


@pytest.mark.slow
def test_ranges_are_kept_only_if_int8_agrees(models, data, tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path))
    photos = sorted((data / "calibration").iterdir())[:14]
    with monkeypatch.context() as patch:
        patch.setattr(embedder, "LEAST_COSINE", 1)
        with pytest.raises(RunError, match="not kept"):
            embedder.calibrate_embedder("mobilefacenet-112", photos)
    assert not list(tmp_path.rglob("*.json"))
    path, cosine = embedder.calibrate_embedder("mobilefacenet-112", photos)
    assert (path.parent, 0.98 < cosine < 1) == (tmp_path / "models", True)
