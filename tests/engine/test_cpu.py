import os

import pytest

from facesieve.engine import cpu
from support.scans import make_folder

V1 = {"cpu,cpuacct/cpu.cfs_period_us": b"100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        (b"0::/\n", {"cpu.max": b"400000 100000\n"}, 4),
        (b"0::/\n", {"cpu.max": b"max 100000\n"}, None),
        (b"0::/a/b\n", {"a/cpu.max": b"150000 100000\n", "a/b/cpu.max": b"800000 100000\n"}, 2),
        (b"3:cpu,cpuacct:/docker/1\n", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": b"300000\n"}, 3),
        (b"3:cpu,cpuacct:/\n", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": b"-1\n"}, None),
    ],
)
def test_quotas(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    make_folder(tmp_path, files | {"proc/self/cgroup": groups})
    assert cpu.cgroup_quota(tmp_path) == expected


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
@pytest.mark.parametrize(("quota", "expected"), [(4, 4), (None, 64), (100, 64)])
def test_a_small_container_on_a_large_host(monkeypatch, quota, expected):
    monkeypatch.setattr(os, "cpu_count", lambda: 128)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    monkeypatch.setattr(cpu, "cgroup_quota", lambda: quota)
    assert cpu.usable_cores() == expected
