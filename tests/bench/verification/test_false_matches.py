import pytest

from facesieve import Verifier
from facesieve.bench.verification.false_matches import false_matches


@pytest.mark.slow
@pytest.mark.parametrize("embedder", ["sface", "mobilefacenet-112"])
def test_the_stated_rate_holds_between_strangers_of_one_group(models, data, embedder):
    with Verifier(embedder) as verifier:
        counts = false_matches(data / "fairface", verifier)
    pairs, errors = counts["same labelled race and gender"]
    assert pairs > 4000
    assert errors <= verifier.decision.false_match_rate * pairs + 1  # processors round differently
