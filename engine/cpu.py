"""The processor's name."""

import platform
import re
import sys
from functools import cache
from pathlib import Path


@cache
def cpu_name() -> str:
    if sys.platform == "linux":
        with Path("/proc/cpuinfo").open() as file:
            if found := re.search(r"model name\s*: (.+)", file.read(4096)):
                return found[1]
    return platform.processor() or platform.machine()
