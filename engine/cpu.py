"""The processor: its name, and how many cores are the one budget for every worker and library."""

import math
import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def usable_cores() -> int:
    """The least of the machine's cores, the process's affinity and its container's quota."""
    cores = os.cpu_count() or 1
    if sys.platform == "linux":
        cores = min(len(os.sched_getaffinity(0)), cgroup_quota() or cores)
    elif sys.platform == "win32":
        import psutil

        allowed = len(psutil.Process().cpu_affinity())
        cores = allowed if 0 < allowed < min(cores, 64) else cores  # a mask covers only 64
    return cores


def cgroup_quota(root: Path = Path("/")) -> int | None:
    """The tightest CPU quota on our control group or any above it, in cores, rounded up."""
    quotas = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
            group = PurePosixPath(name.lstrip("/"))
            for level in (group, *group.parents):
                folder = root / "sys/fs/cgroup" / controllers / level
                with suppress(OSError, ValueError):  # absent, or "max"
                    words = " ".join((folder / file).read_text() for file in files).split()
                    quota, period = map(int, words)
                    if quota > 0:
                        quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


@cache
def cpu_name() -> str:
    if sys.platform == "linux":
        with Path("/proc/cpuinfo").open() as file:
            if found := re.search(r"model name\s*: (.+)", file.read(4096)):
                return found[1]
    return platform.processor() or platform.machine()
