"""Timing `facesieve scan` as a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from facesieve.export.errors import RunError


def timed_scan(
    paths: Sequence[str | Path], options: Sequence[str], python: str | None = None
) -> float:
    """The wall time of the command, into a case that is then thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python or sys.executable, "-P", "-m", "facesieve", "scan", *options]
        command += ["--case", os.path.join(folder, "case.sqlite"), "--", *map(str, paths)]
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=False)
        seconds = time.perf_counter() - began
    if done.returncode:
        raise RunError(f"a timed scan failed: {done.stderr.decode(errors='replace').strip()}")
    return seconds
