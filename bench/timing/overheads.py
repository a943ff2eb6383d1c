"""What real runs of `facesieve scan` cost beyond the stages of their files."""

import statistics
import tempfile
from pathlib import Path

from facesieve.bench.timing import messages as wire
from facesieve.bench.timing.client import Timer
from facesieve.bench.timing.whole_scan import timed_scan
from facesieve.bench.timing.workloads import write_copies
from facesieve.engine.settings import Settings
from facesieve.profiles.planner import scan_options
from facesieve.profiles.profile import Overheads

_BUSY_S, _ALONE_S = 2.5, 0.6
_MOST_COPIES = 2000
_TINY_FILES = 4000


def measure_overheads(timer: Timer, settings: Settings, workers: int, photo: Path) -> Overheads:
    """From a scan of a few copies of a photo, one of many, and one of many tiny files."""
    timer.ask(wire.Use(settings), wire.Using)
    options = [*scan_options(settings), "--workers", str(workers)]
    with tempfile.TemporaryDirectory() as name:
        few, many, tiny = (Path(name, part) for part in ("few", "many", "tiny"))
        rounds = max(1, round(_BUSY_S / statistics.median(_times_alone(timer, photo, 0.05))))
        count = min(rounds * workers, max(_MOST_COPIES, workers))
        write_copies(few, [photo], 2 * workers)
        write_copies(many, [photo], count, first=2 * workers)
        one = write_copies(tiny, [b"not a picture"], _TINY_FILES)[0]
        few_s = timed_scan([few], options)
        alone = _times_alone(timer, photo)
        many_s = timed_scan([few, many], options)
        each_s = statistics.fmean(alone + _times_alone(timer, photo))
        few_s = (few_s + timed_scan([few], options)) / 2
        # With no photo, or these would be read while another worker loads the detector.
        tiny_s = (timed_scan([tiny], options) - timed_scan([one], options)) / _TINY_FILES
        read_s = statistics.median(_times_alone(timer, one, 0.002))  # a stage, so no overhead
    per_file_s = max(0.0, tiny_s - read_s / workers)
    slowdown = max(0.5, ((many_s - few_s) / count - per_file_s) * workers / each_s)
    return Overheads(workers, max(0.0, few_s - 2 * each_s * slowdown), per_file_s, slowdown)


def _times_alone(timer: Timer, file: Path, least_s: float = _ALONE_S) -> list[float]:
    times: list[float] = []
    while sum(times) < least_s:
        seen = timer.ask(wire.Look(str(file)), wire.Seen)
        times.append(seen.read + (seen.decode or 0) + seen.find)
    return times
