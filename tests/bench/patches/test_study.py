from pathlib import Path

import numpy as np
import pytest

from facesieve.bench.accuracy.datasets import Sample, load_dataset
from facesieve.bench.patches.proposals import label, shrunk


def test_proposals_are_labelled_by_overlap():
    faces = np.array([[0, 0, 10, 10], [50, 0, 60, 10]], np.float32)
    sample = Sample("", Path(), faces, np.array([False, True]))
    boxes = [[0, 0, 10, 6, 1], [0, 0, 10, 4, 2], [0, 0, 10, 2, 3], [50, 0, 60, 10, 4]]
    proposals = label(sample, np.array(boxes, np.float32))
    assert proposals.boxes[:, 4].tolist() == [1, 3]
    assert proposals.is_face.tolist() == [True, False]


@pytest.mark.parametrize("side", [24, 32])
def test_shrinking_keeps_patches_apart(side):
    shades = (np.arange(700) % 2 * 255).astype(np.uint8).reshape(-1, 1, 1, 1)
    assert (shrunk(np.tile(shades, (1, 48, 48, 3)), side) == shades).all()


@pytest.mark.slow
def test_every_method_beats_chance(models, data):
    for package in ("skimage", "sklearn", "torch"):
        pytest.importorskip(package, reason="needs the studies extra")
    from facesieve.bench.patches.study import halves, run_study

    samples = load_dataset(data / "wider-few")[::20]
    first, second = ({sample.name for sample in half} for half in halves(samples))
    assert (len(first), len(second), first & second) == (9, 9, set())
    study = run_study(samples, "yunet", steps=60)
    assert 280 <= study.counts["proposals"] / len(samples) <= 300
    areas = {row["method"]: row["auc"] for row in study.table()}
    assert len(areas) == 11
    assert min(areas.values()) > 0.6
    assert areas["MTCNN's R-Net and O-Net"] > 0.85
