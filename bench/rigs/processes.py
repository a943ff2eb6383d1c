"""Timing whole processes, ours and others', while watching their memory."""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from facesieve.engine.case import Case
from facesieve.export.errors import RunError

# The coordinator reports its own CPU time, which leaves out its workers'.
_SCAN = (
    "import sys, time; from facesieve.cli import main; "
    "status = main(sys.argv[1:]); print(time.process_time()); sys.exit(status)"
)


@dataclass
class MeasuredScan:
    files: int
    wall_s: float
    coordinator_s: float  # CPU time
    peak_bytes: int  # the coordinator and its workers together


def scan(evidence: Path, options: list[str]) -> MeasuredScan:
    """A whole `facesieve scan`, into a case and JSON Lines."""
    with tempfile.TemporaryDirectory() as folder:
        case, records = Path(folder, "case.sqlite"), Path(folder, "records.jsonl")
        command = [sys.executable, "-c", _SCAN, "scan", str(evidence), "--case", str(case)]
        command += ["--jsonl", str(records), *options]
        wall_s, peak, [cpu_s] = side_by_side([(command, "")], dict(os.environ), Path(folder))
        with Case(case) as results:
            return MeasuredScan(results.totals().files, wall_s, float(cpu_s), peak)


def side_by_side(
    jobs: list[tuple[list[str], str]], environment: dict[str, str], scratch: Path
) -> tuple[float, int, list[str]]:
    """Run commands side by side, each with its input. Gives seconds, memory and their output."""
    for n, (_, text) in enumerate(jobs):
        (scratch / f"{n}.in").write_text(text)
    with ExitStack() as files:
        start = time.perf_counter()
        processes = [
            psutil.Popen(
                arguments,
                stdin=files.enter_context((scratch / f"{n}.in").open()),
                stdout=files.enter_context((scratch / f"{n}.out").open("w")),
                stderr=files.enter_context((scratch / f"{n}.err").open("w")),
                env=environment,
            )
            for n, (arguments, _) in enumerate(jobs)
        ]
        peak = 0
        while running := psutil.wait_procs(processes, timeout=0.2)[1]:
            with suppress(psutil.Error):
                family = [p for parent in running for p in (parent, *parent.children(True))]
                peak = max(peak, sum(process.memory_info().rss for process in family))
        seconds = time.perf_counter() - start
    for n, process in enumerate(processes):
        if process.wait():
            raise RunError(f"{' '.join(jobs[n][0])} failed:\n{(scratch / f'{n}.err').read_text()}")
    outputs = ((scratch / f"{n}.out").read_text() for n in range(len(jobs)))
    return seconds, peak, [line for text in outputs for line in text.splitlines()]
