"""Timing `facesieve scan` as a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from facesieve.engine.case import Case
from facesieve.export.errors import RunError


def timed_scan(paths: Sequence[str | Path], options: Sequence[str]) -> float:
    """The wall time of the command, into a case that is then thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-P", "-m", "facesieve", "scan", *options]
        command += ["--case", os.path.join(folder, "case.sqlite"), "--", *map(str, paths)]
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=False)
        seconds = time.perf_counter() - began
    if done.returncode:
        raise RunError(f"a timed scan failed: {done.stderr.decode(errors='replace').strip()}")
    return seconds


@dataclass
class Run:
    files: int
    wall_s: float
    coordinator_s: float  # CPU time
    peak_bytes: int  # the coordinator and its workers together


def scan(evidence: Path, options: list[str]) -> Run:
    """With JSON Lines too, and watching its memory, which `timed_scan` does not pay for."""
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "case.sqlite")
        # The coordinator reports its own CPU time, which leaves out its workers'.
        program = (
            "import sys, time; from facesieve.cli import main; "
            "status = main(sys.argv[1:]); print(time.process_time()); sys.exit(status)"
        )
        command = [sys.executable, "-c", program, "scan", str(evidence), "--case", str(case)]
        command += ["--jsonl", str(Path(folder, "records.jsonl")), *options]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        while True:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(subprocess.TimeoutExpired):
                printed, errors = process.communicate(timeout=0.2)
                break
        wall_s = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(errors)
        with Case(case) as results:
            return Run(results.totals().files, wall_s, float(printed), peak)
