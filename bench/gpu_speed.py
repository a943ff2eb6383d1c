"""Times a GPU from file to boxes: whole scans at long side 640, once the engines are warm.

    python -m facesieve.bench.gpu_speed PHOTOS [--images N] [--detector NAME] [--json]

Reading, hashing and decoding are timed too. The goal is 1,640 images a second with 16 cores.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from facesieve.bench.timing.workloads import jpegs_in, write_copies
from facesieve.engine.coordinator.pool import Limits
from facesieve.engine.coordinator.session import Session
from facesieve.engine.cpu import usable_cores
from facesieve.engine.medium import DEFAULT_FPS
from facesieve.engine.settings import PRECISIONS, Settings
from facesieve.export.errors import FacesieveError


def measure(settings: Settings, workers: int, warm_up: Path, timed: Path) -> dict[str, object]:
    session = Session(settings, workers=workers, fps=DEFAULT_FPS, limits=Limits())
    try:
        for folder in (warm_up, timed):
            began = time.perf_counter()
            scanned = [r for batch in session.scan([folder]) for r in batch if r.status == "ok"]
            seconds = time.perf_counter() - began
    finally:
        session.close()
    return {
        "device": session.recipe.device,
        "precision": settings.precision,
        "search": "single pass" if settings.single_pass else "default",
        "workers": workers,
        "images": len(scanned),
        "faces": sum(len(record.faces) for record in scanned),
        "images_per_s": len(scanned) / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a GPU from file to boxes.")
    parser.add_argument("source", type=Path, metavar="PHOTOS", help="a folder of JPEG photos")
    parser.add_argument("--images", type=int, default=20_000, help="how many copies to time")
    parser.add_argument("--detector", default="yunet")
    parser.add_argument("--precision", action="append", choices=PRECISIONS, help="default: fp16")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    originals = jpegs_in(args.source)
    runs = [
        Settings(detector=args.detector, backend="tensorrt", precision=precision, single_pass=one)
        for precision in args.precision or ["fp16"]
        for one in (True, False)
    ]
    with tempfile.TemporaryDirectory() as work:
        warm_up, timed = Path(work, "warm-up"), Path(work, "timed")
        write_copies(warm_up, originals, args.images // 4, first=args.images)
        write_copies(timed, originals, args.images)
        try:
            rows = [measure(settings, args.workers, warm_up, timed) for settings in runs]
        except FacesieveError as error:
            raise SystemExit(str(error)) from error
    print(json.dumps(rows, indent=2) if args.json else tabulate(rows, "keys", floatfmt=".0f"))


if __name__ == "__main__":
    main()
