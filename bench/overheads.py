"""What real runs of `facesieve scan` cost beyond the stages of their files."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from facesieve.bench import timing_messages as wire
from facesieve.bench.timer import Timer
from facesieve.engine.settings import Settings
from facesieve.export.errors import RunError
from facesieve.profiles.planner import scan_options
from facesieve.profiles.profile import Overheads

_BUSY_S = 2.5
_MOST_COPIES = 2000
_TINY_FILES = 4000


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


def measure_overheads(timer: Timer, settings: Settings, workers: int, photo: Path) -> Overheads:
    """From a scan of a few copies of a photo, one of many, and one of many tiny files."""
    timer.ask(wire.Use(settings), wire.Using)
    options = [*scan_options(settings), "--workers", str(workers)]
    with tempfile.TemporaryDirectory() as name:
        few, many, tiny = (Path(name, part) for part in ("few", "many", "tiny"))
        alone = _times_alone(timer, photo)
        rounds = max(1, round(_BUSY_S / statistics.median(alone)))
        count = min(rounds * workers, max(_MOST_COPIES, workers))
        write_copies(few, photo.read_bytes(), 2 * workers)
        write_copies(many, photo.read_bytes(), count, first=2 * workers)
        write_copies(tiny, b"not a picture", _TINY_FILES)
        few_s = timed_scan([few], options)
        many_s = timed_scan([few, many], options)
        each_s = statistics.fmean(alone + _times_alone(timer, photo))
        tiny_s = timed_scan([few, tiny], options)
        few_s = min(few_s, timed_scan([few], options))
    per_file_s = max(0.0, tiny_s - few_s) / _TINY_FILES
    slowdown = max(0.5, ((many_s - few_s) / count - per_file_s) * workers / each_s)
    return Overheads(workers, max(0.0, few_s - 2 * each_s * slowdown), per_file_s, slowdown)


def write_copies(folder: Path, content: bytes, count: int, first: int = 0) -> None:
    """Each ends differently, since identical content is searched only once."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(first, first + count):
        (folder / f"{number}.jpg").write_bytes(content + b"%d" % number)


def _times_alone(timer: Timer, photo: Path) -> list[float]:
    times: list[float] = []
    while sum(times) < 0.3:
        seen = timer.ask(wire.Look(str(photo)), wire.Seen)
        times.append(seen.read + (seen.decode or 0) + seen.find)
    return times
