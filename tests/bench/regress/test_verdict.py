from xml.etree import ElementTree

import numpy as np
import pytest

from facesieve.bench.regress import verdict
from facesieve.bench.regress.history import History, PastCheck
from facesieve.bench.regress.latency import Latency
from facesieve.bench.regress.reports import junit, trend_page
from facesieve.bench.regress.verdict import Check
from facesieve.export.errors import ConfigError
from support.made_profiles import XEON, settled


def latency(seed, noise=0.02, machine=1.0, f1=0.9, waiting=0.0, **factors):
    chance = np.random.default_rng(seed)

    def times(seconds):
        return machine * seconds * np.exp(chance.normal(0, noise, 12))

    usual = {"read": 1e-4, "decode": 4e-3, "infer": 6e-3}
    stages = {name: times(seconds * factors.get(name, 1)) for name, seconds in usual.items()}
    stages["total"] = sum(stages.values())
    lists = {name: values.tolist() for name, values in stages.items()}
    return Latency({}, "cpu", f1, lists, times(5e-3).tolist(), waiting)


def failures(checks):
    return [check.name for check in checks if check.outcome == "failed"]


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, []),
        ({"infer": 1.06}, []),
        ({"infer": 0.5}, []),
        ({"read": 1.3}, []),  # of a stage that is a hundredth of the total
        ({"decode": 1.16}, ["decode"]),
        ({"infer": 1.35}, ["infer", "total"]),
        ({"f1": 0.88}, ["f1"]),
    ],
)
@pytest.mark.parametrize("interleaved", [True, False])
def test_the_stage_is_named(changes, failed, interleaved):
    checks = verdict.compare(latency(0), latency(1, **changes), interleaved)
    assert failures(checks) == failed
    assert verdict.outcome_of(checks) == ("failed" if failed else "passed")


def test_a_slower_day_is_not_a_slower_build():
    checks = verdict.compare(latency(0), latency(1, machine=1.25), interleaved=False)
    assert verdict.outcome_of(checks) == "passed"


@pytest.mark.parametrize("changes", [{"noise": 0.5}, {"waiting": 0.5, "infer": 2}, {"machine": 3}])
def test_noise_is_told_apart(changes):
    checks = verdict.compare(latency(0), latency(3, **changes), interleaved=False)
    assert verdict.outcome_of(checks) == "noisy"


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ("failed", "failed", "failed"),
        ("failed", "passed", "passed"),
        ("noisy", "failed", "noisy"),
        ("noisy", "passed", "passed"),
    ],
)
def test_a_failure_needs_its_rerun(first, second, outcome):
    checks = verdict.confirmed([Check("infer", first, "")], [Check("infer", second, "")])
    assert verdict.outcome_of(checks) == outcome


def test_drift_of_one_percent_a_night_is_found():
    creeping = [latency(n, decode=1.01**n, machine=1 + n % 3 / 10) for n in range(30)]
    check = verdict.drift(creeping)
    assert (check.outcome, check.detail.endswith("in decode")) == ("failed", True)
    assert verdict.drift([latency(n) for n in range(30)]).detail == "none over 30 runs"


def test_history_is_kept_apart_by_workload_and_never_replaced(tmp_path):
    history = History(tmp_path, XEON, settled(), [])
    for number, is_baseline in enumerate([True, False, True, False]):
        history.add(PastCheck(label=str(number), is_baseline=is_baseline, latency=latency(number)))
    again = History(tmp_path, XEON, settled(), [])
    assert (len(again.entries), again.baseline().label) == (4, "2")
    assert History(tmp_path, XEON, settled(max_side=320), []).baseline() is None
    next(history.folder.glob("baseline*")).write_text("{")
    with pytest.raises(ConfigError, match="not a baseline"):
        History(tmp_path, XEON, settled(), [])


def test_reports():
    checks = [
        Check("infer", "failed", "+20%"),
        Check("total", "noisy", ""),
        Check("f1", "passed", ""),
    ]
    suite = ElementTree.fromstring(junit(checks))
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("testcase/failure").get("message") == "infer: +20%"
    page = trend_page([PastCheck(label="<script>", latency=latency(0))], "a & b").decode()
    assert "<svg" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
