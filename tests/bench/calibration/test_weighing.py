import numpy as np
import pytest
from msgspec.structs import astuple
from scipy.special import expit, logit

from facesieve.bench.calibration.weighing import FLAGGED, UNCHANGED, Examined, fit
from facesieve.export.card import Weighing


def test_the_fit_trusts_what_tells_and_keeps_the_scale_of_scores():
    chance, names = np.random.default_rng(0), Weighing.__struct_fields__
    is_face = np.arange(2000) % 2 == 0
    facts = np.zeros((len(is_face), len(names)), np.float32)
    facts[:, names.index("bias")] = 1
    for name, gap in (("proposal", 1.5), ("second", 3), ("study", 0)):
        facts[:, names.index(name)] = chance.normal(gap * is_face)
    photos = [
        Examined(f[None], np.array([y], "f4"), UNCHANGED, y)
        for f, y in zip(facts, is_face, strict=True)
    ]
    weighing = fit(photos, 0.6)
    assert weighing.second > weighing.proposal > 3 * weighing.study
    logits = facts @ astuple(weighing)
    assert np.median(logits[is_face]) == pytest.approx(1.5, abs=0.1)
    assert np.mean(logits[~is_face] >= logit(0.6)) == pytest.approx(FLAGGED, abs=0.02)
    assert np.mean(expit(logits[is_face]) >= 0.6) > 0.9
