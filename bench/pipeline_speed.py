"""Measures the pipeline's own costs: archives, small files, memory growth and the coordinator.

    python -m facesieve.bench.pipeline_speed PHOTOS [--photos N] [--files N] [--json]

Each figure comes from a whole `facesieve scan` process with a case file and warm caches.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

from facesieve.bench.rigs.processes import MeasuredScan, scan
from facesieve.bench.timing.workloads import make_photos, make_small_files


def best_of(repeats: int, evidence: list[Path], options: list[str]) -> list[MeasuredScan]:
    """Taking turns, so that a change in the machine's load falls on all alike."""
    rounds = [[scan(each, options) for each in evidence] for _ in range(repeats)]
    return [min(runs, key=lambda run: run.wall_s) for runs in zip(*rounds, strict=True)]


# Run in a process of its own, as it wraps the back end. The array needs no resizing.
DETECT_OVERHEAD = """
import sys, time
import numpy as np
from PIL import Image
from facesieve import Scanner
from facesieve.engine.backends.native import Native

def load(self, graph, real=Native.load):
    network = real(self, graph)

    def timed(*args, run=network.run, **keywords):
        global inferring
        began = time.thread_time()
        outputs = run(*args, **keywords)
        inferring += time.thread_time() - began
        return outputs

    network.run = timed
    return network

Native.load = load
photo = Image.open(sys.argv[1]).convert("RGB")
photo.thumbnail((640, 640))
pixels, overheads = np.asarray(photo), []
with Scanner(sys.argv[2], single_pass=True, workers=1) as scanner:
    for _ in range(100):
        began, inferring = time.thread_time(), 0.0
        scanner.detect(pixels)
        overheads.append(time.thread_time() - began - inferring)
print(1000 * np.median(overheads))
"""


def measure(args: argparse.Namespace, work: Path) -> list[dict[str, object]]:
    options = ["--detector", args.detector]
    photos = make_photos(args.source, args.photos, work)
    scan(photos[0], options)  # compiles every shape
    [one] = best_of(args.repeats, [photos[0] / "000000.jpg"], options)
    folder, stored, compressed = best_of(args.repeats, photos, options)
    small = [make_small_files(count, work / str(count)) for count in (args.files // 10, args.files)]
    few, many = best_of(args.repeats, small, options)

    command = [sys.executable, "-c", DETECT_OVERHEAD, str(photos[0] / "000000.jpg"), args.detector]
    detect_ms = float(subprocess.check_output(command))

    def coordinator_ms(run: MeasuredScan) -> float:
        return 1000 * (run.coordinator_s - one.coordinator_s) / run.files

    rows = [
        ("one photo, s", one.wall_s, "< 1.5"),
        ("photos in a folder, a second", folder.files / folder.wall_s, ""),
        ("stored ZIP, % of the folder's rate", 100 * folder.wall_s / stored.wall_s, ">= 90"),
        ("TAR.GZ, % of the folder's rate", 100 * folder.wall_s / compressed.wall_s, ""),
        (f"{few.files:,} small files, a second", few.files / few.wall_s, ">= 5000"),
        (f"{many.files:,} small files, a second", many.files / many.wall_s, ">= 5000"),
        (f"peak memory at {few.files:,} files, MB", few.peak_bytes / 1e6, ""),
        (
            f"growth at {many.files:,} files, %",
            100 * (many.peak_bytes / few.peak_bytes - 1),
            "< 10",
        ),
        ("coordinator CPU for a small file, ms", coordinator_ms(many), "< 0.15"),
        ("coordinator CPU for a photo, ms", coordinator_ms(folder), "< 0.15"),
        ("detect on an array, beyond inference, ms", detect_ms, "<= 1"),
    ]
    return [dict(zip(("measure", "value", "target"), row, strict=True)) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the pipeline's own costs.")
    parser.add_argument("source", type=Path, metavar="PHOTOS", help="a folder of JPEG photos")
    parser.add_argument("--photos", type=int, default=1500, help="how many copies to scan")
    parser.add_argument("--files", type=int, default=200_000, help="how many small files")
    parser.add_argument("--detector", default="yunet")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        rows = measure(args, Path(work))
    print(json.dumps(rows, indent=2) if args.json else tabulate(rows, "keys", floatfmt=".5g"))


if __name__ == "__main__":
    main()
