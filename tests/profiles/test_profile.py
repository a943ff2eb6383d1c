import json

import msgspec
import pytest

from facesieve.export.errors import ConfigError
from facesieve.profiles.machine import Machine
from facesieve.profiles.profile import read_profile, save_profile, stored_profiles
from facesieve.profiles.target import load_target
from support.made_profiles import XEON, made_profile

FORMAT_1 = """{"format": 1, "created": "2027-01-01T00:00:00Z", "data": "generated",
"machine": {"cpu": "x", "cores": 2, "memory_gb": 8, "system": "Linux x86_64"}, "versions": {},
"images": [{"format": "jpeg", "size": 100, "width": 4, "height": 3}],
"runs": [{"settings": {"detector": "yunet", "max_side": 640}, "model_sha256": "0",
"rows": [{"image": 0, "scale": 1, "canvases": [12], "read": 1, "decode": 2, "infer": 4}],
"p50": 7, "p95": 7, "p99": 7}]}"""


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    monkeypatch.setenv("FACESIEVE_HOME", str(tmp_path))


def test_saving_never_replaces_and_files_by_machine():
    profile = made_profile()
    paths = {save_profile(profile) for _ in range(3)}
    assert {path.parent.name for path in paths} == {XEON.fingerprint}
    assert stored_profiles() == [profile] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_first_format_still_opens(tmp_path, encoding):
    (tmp_path / "old.json").write_text(FORMAT_1, encoding)
    assert read_profile(tmp_path / "old.json").runs[0].mean_s == 7


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "later facesieve"), ({"images": []}, "not listed"), ({"runs": 1}, "runs")],
)
def test_a_bad_profile_names_the_cause(tmp_path, change, cause):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(FORMAT_1) | change))
    with pytest.raises(ConfigError, match=cause):
        read_profile(tmp_path / "bad.json")


def test_a_damaged_profile_is_passed_over_and_kept(caplog):
    damaged = save_profile(made_profile()).with_name("cut.json")
    damaged.write_text(FORMAT_1[:50])
    assert len(stored_profiles()) == 1
    assert "cut.json" in caplog.text
    assert damaged.read_text() == FORMAT_1[:50]


def test_a_profile_is_a_targets_only_by_the_hardware_that_ran_it():
    assert made_profile().is_of(load_target("xeon-e5"))
    assert not made_profile(Machine("AMD EPYC", 2, 8, "Linux")).is_of(load_target("xeon-e5"))
    on_gpu = made_profile(msgspec.structs.replace(XEON, gpu="NVIDIA GeForce RTX 2070"))
    assert on_gpu.is_of(load_target("rtx-2070"))
    assert not on_gpu.is_of(load_target("xeon-e5"))
