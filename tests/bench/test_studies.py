"""The trade-off study, the eager peer and synthetic timing, on one picture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from facesieve import Scanner
from facesieve.bench import tradeoff
from facesieve.bench.accuracy.detections import detect_file
from facesieve.bench.rigs.synthetic import SYNTHETIC, timing_recipe
from facesieve.engine.recipe import prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.card import load_card
from facesieve.export.errors import ConfigError
from facesieve.export.store import find_weights
from support import synthetic


def test_only_the_marked_table_is_refilled():
    page = "<!-- table: a -->\n| old |\n\n| other |\n"
    filled = tradeoff.fill_page(page, {"a": [{"Our mAP": 12.345, "Impv F1": 1.26}]})
    assert filled.split()[-8:] == ["|", "12.3", "|", "1.3", "|", "|", "other", "|"]
    assert "old" not in filled


@pytest.mark.slow
def test_the_study_sets_our_figures_beside_the_papers(tmp_path, portrait_file, capsys):
    shutil.copy(portrait_file, tmp_path / "a.jpg")
    (tmp_path / "my_bbx_gt.txt").write_text("a.jpg\n1\n172 115 178 220\n")
    options = ["--detectors", "mtcnn", "yunet", "--timed", "1", "--plots", str(tmp_path), "--json"]
    assert tradeoff.main([str(tmp_path), *options]) == 0
    tables = json.loads(capsys.readouterr().out)
    assert len(tables["accuracy"]) == 4  # and none of yunet, which is not installed
    ours, papers, *_ = tables["seconds"]
    assert ours["Impv 25%"] == pytest.approx(100 - 100 * ours["Seconds 25%"] / ours["Seconds 100%"])
    assert (papers["Seconds 100%"], papers["Impv 50%"]) == pytest.approx((0.2, 61))
    assert (tables["paper"][0]["Paper mAP"], tables["paper"][0]["Our mAP"]) == (56.1, 100)
    assert [len(tables[name]) for name in ("cascades", "scale-factor", "haar-seconds")] == [
        7,
        6,
        13,
    ]
    assert {path.name for path in tmp_path.glob("*.png")} == {
        "precision-recall.png",
        "tradeoff.png",
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dsfd-light", "pyramidbox-lite"])
def test_the_eager_peer_finds_the_same_boxes(models, portrait, tmp_path, name):
    pytest.importorskip("torch", reason="needs the export extra")
    from PIL import Image

    from facesieve.bench.rigs.eager import EagerDetector

    path = tmp_path / "a.png"
    Image.fromarray(portrait[:576:2, ::2]).save(path)  # needs no padding, and no resizing
    settings = Settings(
        detector=name, single_pass=True, resize=100, precision="fp32", threshold=0.2
    )
    ours = detect_file(Finder(prepare(settings)), path)
    card = load_card(name)
    assert len(ours)
    theirs = EagerDetector(card, find_weights(card), 640).detect_file(path, 0.2)
    np.testing.assert_allclose(ours, theirs, atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dsfd", "dsfd-vgg", "pyramidbox"])
def test_synthetic_weights_are_timed_but_never_scan(portrait_file, name, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs the export extra")
    from facesieve.bench.rigs.eager import EagerDetector
    from facesieve.export.importers.shared.ssd import SYNTHETIC_WEIGHTS

    monkeypatch.setenv("FACESIEVE_CACHE", str(tmp_path / "cache"))
    recipe = timing_recipe(Settings(detector=name, resize=20))
    assert recipe.model_sha256 == SYNTHETIC
    assert len(detect_file(Finder(recipe), portrait_file)) == 0
    with pytest.raises(ConfigError, match="not installed"):
        Scanner(name)

    # OpenVINO runs the graph that PyTorch does.
    pixels = (127 * synthetic.synthetic_input((1, 96, 160, 3)) + 128).astype(np.uint8)
    (graph,) = recipe.graphs.values()
    network = recipe.backend().load(Path(graph))
    ours = network.run(pixels)
    spec = recipe.card.input
    ordered = pixels[..., ::-1] if spec.channels == "bgr" else pixels
    x = torch.tensor((ordered - np.float32(spec.mean)) * spec.scale).permute(0, 3, 1, 2)
    for level, head in enumerate(EagerDetector(recipe.card, SYNTHETIC_WEIGHTS, 640).network(x)):
        np.testing.assert_allclose(ours[f"head{level}"], head, atol=1e-3)
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
