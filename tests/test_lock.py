"""requirements-lock.txt is in step with pyproject.toml. If not, run .ci/lock."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
LOCK = (ROOT / "requirements-lock.txt").read_text("utf-8")
ENTRIES = re.split(r"\n(?=\w)", LOCK)[1:]
PYTHONS = re.findall(r"Python :: (3\.\d+)", "\n".join(PROJECT["classifiers"]))


def applying(lines, python, platform):
    machine = {"python_version": python, "python_full_version": f"{python}.0"}
    machine["sys_platform"] = platform
    return {
        canonicalize_name(each.name): each.specifier
        for each in map(Requirement, lines)
        if not each.marker or each.marker.evaluate(machine)
    }


@pytest.mark.parametrize("platform", ["linux", "win32"])
@pytest.mark.parametrize("python", PYTHONS)
def test_it_pins_what_the_project_asks_for(python, platform):
    extras = PROJECT["optional-dependencies"]
    asked = applying([*PROJECT["dependencies"], *extras["disk"], *extras["raw"]], python, platform)
    direct = [entry.partition(" \\")[0] for entry in ENTRIES if "(pyproject.toml)" in entry]
    pinned = applying(direct, python, platform)
    assert pinned.keys() == asked.keys()
    for name, (pin,) in pinned.items():
        assert pin.version in asked[name], name


def test_every_pin_has_hashes_and_names_no_place():
    assert all(re.match(r"\S+==.* \\\n +--hash=sha256:", entry) for entry in ENTRIES)
    assert not re.search(r"(?m)://|^-", LOCK)
