"""Times a mix of files that is shaped like a seized drive, and each kind's share of that time.

    python -m facesieve.bench.drive_speed DATA [--keep DIR] [--ways] [--ray] [-- SCAN OPTIONS]

DATA holds wider-few/, phone/ and formats/heic/. The programs are this Python's own libraries.
Each figure is from a whole process with warm caches. A kind's share comes from a scan of that kind
alone, less the time to start.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from unittest.mock import patch

from tabulate import tabulate

from facesieve.bench.host_speed import serve
from facesieve.bench.rigs.loopback_cluster import LoopbackCluster
from facesieve.bench.rigs.processes import scan
from facesieve.bench.timing import drive, scenes
from facesieve.bench.timing.workloads import jpegs_in
from facesieve.engine.cpu import cpu_name, usable_cores

_LIBRARY = (
    "import sys, facesieve\nwith facesieve.Scanner() as s: sum(1 for _ in s.scan(sys.argv[1]))"
)
_LARGEST_PROGRAM = 4 << 20


def real_sources(data: Path, scratch: Path) -> drive.Sources:
    libraries = sorted(
        Path(sysconfig.get_path("platlib")).rglob("*.pyd" if os.name == "nt" else "*.so")
    )
    libraries = libraries or sorted(Path(sysconfig.get_path("stdlib")).rglob("*.so"))
    programs = [path for path in libraries if path.stat().st_size < _LARGEST_PROGRAM]
    return drive.Sources(
        photos=[path.read_bytes() for path in jpegs_in(data / "wider-few")],
        phone_jpeg=[path.read_bytes() for path in jpegs_in(data / "phone")],
        phone_heic=[(data / "formats/heic/arrow.heic").read_bytes()],
        programs=[path.read_bytes() for path in programs[:200]],
        clip=scenes.write_clip(scratch / "clip.mp4", (1920, 1080), 250).read_bytes(),
        unallocated_bytes=256 << 20,
    )


def build(data: Path, work: Path) -> None:
    """The drive, and a folder of links for each kind."""
    written = drive.write_drive(work / "drive", real_sources(data, work), drive.FULL)
    for kind, paths in (written | {"start": written["thumbnails"][:1]}).items():
        (work / kind).mkdir()
        for path in paths:
            os.link(path, work / kind / path.name)


def by_kind(work: Path, options: list[str], rounds: int) -> list[dict[str, object]]:
    def seconds(name: str) -> float:
        return median(scan(work / name, options).wall_s for _ in range(rounds))

    start_s = seconds("start")
    times = {kind: max(seconds(kind) - start_s, 0.01) for kind in drive.FULL}
    return [
        {"kind": kind}
        | _amounts(work / kind, each)
        | {"% of time": 100 * each / sum(times.values())}
        for kind, each in times.items()
    ]


def by_way(work: Path, options: list[str], args: argparse.Namespace) -> list[dict[str, object]]:
    folder = work / "drive"
    times = {"scan": median(scan(folder, options).wall_s for _ in range(args.rounds))}
    if args.ways:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-P", "-c", _LIBRARY, folder], check=True)
        times["Scanner"] = time.perf_counter() - began
        times["worker, by path"] = serve(folder, options, by_content=False).wall_s
    if args.ray:
        cores = usable_cores()
        with LoopbackCluster() as cluster, patch.dict(os.environ, cluster.environment):
            address = cluster.add_node(cores - cores // 2).address
            cluster.add_node(cores // 2)
            times["Ray"] = scan(folder, [*options, "--ray", address]).wall_s
    return [{"through": way} | _amounts(folder, each) for way, each in times.items()]


def _amounts(folder: Path, seconds: float) -> dict[str, object]:
    sizes = [path.stat().st_size for path in folder.iterdir()]
    rate = sum(sizes) / 1e9 / (seconds / 3600)
    return {"files": len(sizes), "MB": sum(sizes) / 1e6, "seconds": seconds, "GB an hour": rate}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a mix of files like a seized drive's.")
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("options", nargs="*", help="for `facesieve scan`")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the files here, once")
    parser.add_argument("--rounds", type=int, default=1, help="the median round is reported")
    parser.add_argument("--ways", action="store_true", help="also time Scanner and the worker")
    parser.add_argument("--ray", action="store_true", help="also time a cluster on this machine")
    args = parser.parse_intermixed_args()
    with ExitStack() as stack:
        work = args.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if not (work / "start").exists():
            work.mkdir(exist_ok=True)
            build(args.data, work)
        scan(work / "drive", args.options)  # warms every cache
        print(f"{cpu_name()}, {usable_cores()} cores")
        for rows in (by_kind(work, args.options, args.rounds), by_way(work, args.options, args)):
            print(f"\n{tabulate(rows, 'keys', floatfmt='.1f')}", flush=True)


if __name__ == "__main__":
    main()
