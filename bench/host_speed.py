"""Measures `facesieve worker` and `scan --ray` against a plain scan, on the same cores.

    python -m facesieve.bench.host_speed PHOTOS [--photos N] [--files N] [--no-ray] [--json]

Each figure comes from a whole process with warm caches. A steady rate leaves out the time that the
same command takes on a few files. The cluster has two nodes on loopback, and is already running.
"""

import argparse
import base64
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

from tabulate import tabulate

from facesieve.bench.rigs.loopback_cluster import LoopbackCluster
from facesieve.bench.rigs.processes import MeasuredScan, scan
from facesieve.bench.timing.workloads import jpegs_in, make_small_files, write_copies
from facesieve.engine.cpu import usable_cores

Row = tuple[str, float, str]
Way = Callable[[Path], MeasuredScan]


def serve(folder: Path, options: list[str], by_content: bool) -> MeasuredScan:
    """The requests are written beforehand, so that no host takes a share of the cores."""
    paths = sorted(folder.iterdir())
    with tempfile.TemporaryFile("w+") as requests:
        for number, path in enumerate(paths):
            value = base64.b64encode(path.read_bytes()).decode() if by_content else str(path)
            field = "base64" if by_content else "path"
            print(json.dumps({"id": number, field: value}), file=requests)
        requests.seek(0)
        command = [sys.executable, "-m", "facesieve", "worker", *options]
        began = time.perf_counter()
        printed = subprocess.check_output(command, stdin=requests)
        wall_s = time.perf_counter() - began
    return MeasuredScan(
        sum(len(json.loads(r)["records"]) for r in printed.splitlines()[1:]), wall_s, 0, 0
    )


def compare(
    ways: dict[str, Way], many: Path, repeats: int
) -> dict[str, tuple[MeasuredScan, MeasuredScan]]:
    """Each way's best run on a few files and on many. They take turns."""
    few = many.with_name(f"few-{many.name}")
    if not few.exists():
        few.mkdir()
        for path in sorted(many.iterdir())[: 4 * usable_cores()]:
            shutil.copy(path, few)
    rounds = [{name: (way(few), way(many)) for name, way in ways.items()} for _ in range(repeats)]

    def best(name: str, size: int) -> MeasuredScan:
        return min((each[name][size] for each in rounds), key=lambda run: run.wall_s)

    return {name: (best(name, 0), best(name, 1)) for name in ways}


def steady_rate(few: MeasuredScan, many: MeasuredScan) -> float:
    return (many.files - few.files) / (many.wall_s - few.wall_s)


def shares(runs: dict[str, tuple[MeasuredScan, MeasuredScan]], kind: str, target: str) -> list[Row]:
    """The first way is the plain scan."""
    (_, plain), *others = runs.items()
    rows = [(f"scan: {kind} a second, steady", steady_rate(*plain), "")]
    for name, (few, many) in others:
        if many.files != plain[1].files:
            raise SystemExit(f"{name} gave {many.files} records, not {plain[1].files}")
        steady = steady_rate(few, many) / steady_rate(*plain)
        rows += [
            (f"{name}: {kind}, % of scan's steady rate", 100 * steady, target),
            (f"{name}: {kind}, % with start-up", 100 * plain[1].wall_s / many.wall_s, ""),
        ]
    return rows


def on_ray(args: argparse.Namespace, plain: Way, photos: Path, small: Path) -> list[Row]:
    cores, rows = usable_cores(), []
    with LoopbackCluster() as cluster, patch.dict(os.environ, cluster.environment):
        address = cluster.add_node(cores - cores // 2).address
        cluster.add_node(cores // 2)
        options = ["--detector", args.detector, "--ray", address]
        ways: dict[str, Way] = {"scan": plain, "Ray": partial(scan, options=options)}
        for kind, folder, target in (("photos", photos, ">= 80"), ("small files", small, "")):
            runs = compare(ways, folder, args.repeats)
            few, many = runs["Ray"]
            each_ms = 1000 * (many.coordinator_s - few.coordinator_s) / (many.files - few.files)
            core_hours = cores * 1e8 / steady_rate(few, many) / 3600
            rows += [
                *shares(runs, kind, target)[1:],
                (f"Ray: {kind}, coordinator CPU for each, ms", each_ms, ""),
                (f"Ray: 100 million {kind}, coordinator hours", each_ms * 1e5 / 3600, ""),
                (f"Ray: 100 million {kind}, core-hours in all", core_hours, ""),
            ]
        return [*rows, ("Ray: start-up, s", few.wall_s, "")]


def measure(args: argparse.Namespace, work: Path) -> list[Row]:
    options = ["--detector", args.detector]
    photos = work / "photos"
    write_copies(photos, jpegs_in(args.source), args.photos)
    small = make_small_files(args.files, work / "small")
    plain = partial(scan, options=options)
    plain(photos)  # compiles every shape
    ways: dict[str, Way] = {
        "scan": plain,
        "worker, by path": partial(serve, options=options, by_content=False),
        "worker, by content": partial(serve, options=options, by_content=True),
    }
    rows = shares(compare(ways, photos, args.repeats), "photos", ">= 90")
    del ways["worker, by content"]
    rows += shares(compare(ways, small, args.repeats), "small files", "")
    return rows if args.no_ray else rows + on_ray(args, plain, photos, small)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the worker and Ray against a scan.")
    parser.add_argument("source", type=Path, metavar="PHOTOS", help="a folder of JPEG photos")
    parser.add_argument("--photos", type=int, default=3000, help="how many copies to scan")
    parser.add_argument("--files", type=int, default=50_000, help="how many small files")
    parser.add_argument("--detector", default="yunet")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--no-ray", action="store_true", help="measure only the worker")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        found = measure(args, Path(work))
    rows = [dict(zip(("measure", "value", "target"), row, strict=True)) for row in found]
    print(json.dumps(rows, indent=2) if args.json else tabulate(rows, "keys", floatfmt=".4g"))


if __name__ == "__main__":
    main()
