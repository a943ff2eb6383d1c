"""What real runs of `facesieve scan` cost beyond the stages of their files."""

import math
import statistics
import tempfile
from pathlib import Path

from facesieve.bench import timing_messages as wire
from facesieve.bench.timer import Timer
from facesieve.bench.whole_scan import timed_scan
from facesieve.bench.workloads import write_copies
from facesieve.engine.settings import Settings
from facesieve.profiles.planner import scan_options
from facesieve.profiles.profile import Overheads

_ROUNDS, _ALONE_S, _BUSY_S = 6, 0.15, 0.35
_MOST_COPIES = 2000
_TINY_FILES = 6000


def measure_overheads(timer: Timer, settings: Settings, workers: int, photo: Path) -> Overheads:
    """From scans of a few copies of a photo and of many tiny files, and from busy workers."""
    timer.ask(wire.Use(settings), wire.Using)
    options = [*scan_options(settings), "--workers", str(workers)]
    with tempfile.TemporaryDirectory() as name:
        few, many, tiny = (Path(name, part) for part in ("few", "many", "tiny"))
        alone_s, busy_s = _alone_and_busy(timer, photo, workers, many)
        write_copies(few, [photo], 2 * workers)
        one = write_copies(tiny, [b"not a picture"], _TINY_FILES)[0]
        few_s = statistics.fmean(timed_scan([few], options) for _ in range(2))
        # With no photo, or these would be read while another worker loads the detector.
        tiny_s = (timed_scan([tiny], options) - timed_scan([one], options)) / _TINY_FILES
        per_file_s = max(0.0, tiny_s - _time_alone(timer, one, 0.002) / workers)
    slowdown = max(0.5, (busy_s - per_file_s * workers) / alone_s)
    return Overheads(workers, max(0.0, few_s - 2 * busy_s), per_file_s, slowdown)


def _alone_and_busy(timer: Timer, photo: Path, workers: int, folder: Path) -> tuple[float, float]:
    """The photo's time on an idle machine and in one of many workers, taken in short turns."""
    alone = [_time_alone(timer, photo, _ALONE_S)]
    count = min(workers * math.ceil(_BUSY_S / alone[0]), max(_MOST_COPIES, workers))
    write_copies(folder, [photo], count)
    scan = wire.Scan([str(folder)], 0, workers)
    timer.ask(scan, wire.Timed)  # starts the workers
    busy = []
    for _ in range(max(1, round(_ROUNDS * min(1, _BUSY_S / alone[0])))):
        busy.append(timer.ask(scan, wire.Timed).seconds / count * workers)
        alone.append(_time_alone(timer, photo, _ALONE_S))
    return statistics.fmean(alone), statistics.fmean(busy)


def _time_alone(timer: Timer, file: Path, least_s: float) -> float:
    times: list[float] = []
    while sum(times) < least_s:
        seen = timer.ask(wire.Look(str(file)), wire.Seen)
        times.append(seen.read + (seen.decode or 0) + seen.find)
    return statistics.fmean(times)
