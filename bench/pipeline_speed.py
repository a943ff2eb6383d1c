"""Measures the pipeline's own costs: archives, small files, memory growth and the coordinator.

    python -m facesieve.bench.pipeline_speed PHOTOS [--photos N] [--files N] [--json]

Each figure comes from a whole `facesieve scan` process with a case file and warm caches.
"""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil
from tabulate import tabulate

from facesieve.engine.case import Case


@dataclass
class Run:
    files: int
    wall_s: float
    coordinator_s: float  # CPU time
    peak_bytes: int  # the coordinator and its workers together


def scan(evidence: Path, options: list[str]) -> Run:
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


def best_of(repeats: int, evidence: list[Path], options: list[str]) -> list[Run]:
    """Taking turns, so that a change in the machine's load falls on all alike."""
    rounds = [[scan(each, options) for each in evidence] for _ in range(repeats)]
    return [min(runs, key=lambda run: run.wall_s) for runs in zip(*rounds, strict=True)]


def make_photos(source: Path, count: int, work: Path) -> list[Path]:
    """A folder, a stored ZIP and a compressed TAR of the same photos, no two with one hash."""
    originals = sorted(source.rglob("*.jpg"))
    if not originals:
        raise SystemExit(f"{source} holds no .jpg files")
    folder, stored, compressed = work / "photos", work / "photos.zip", work / "photos.tar.gz"
    folder.mkdir()
    with (
        zipfile.ZipFile(stored, "w") as zip,
        tarfile.open(compressed, "w:gz", compresslevel=1) as tar,
    ):
        for number, original in enumerate(islice(cycle(originals), count)):
            copy = folder / f"{number:06}.jpg"
            copy.write_bytes(original.read_bytes() + b"%d" % number)
            zip.write(copy, copy.name)
            tar.add(copy, copy.name)
    return [folder, stored, compressed]


def make_small_files(count: int, folder: Path) -> Path:
    """All in one folder, which is the hardest case for a stable order in flat memory."""
    folder.mkdir()
    for number in range(count):
        (folder / f"note-{number}.txt").write_bytes(b"line %d\n" % number * 100)
    return folder


# Run in a process of its own, as it wraps the back end. The array needs no resizing.
DETECT_OVERHEAD = """
import sys, time
import numpy as np
from PIL import Image
from facesieve import Scanner
from facesieve.engine.backends.openvino import OpenVinoNetwork

def timed(*args, run=OpenVinoNetwork.run, **keywords):
    global inferring
    began = time.thread_time()
    outputs = run(*args, **keywords)
    inferring += time.thread_time() - began
    return outputs

OpenVinoNetwork.run = timed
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

    def coordinator_ms(run: Run) -> float:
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
