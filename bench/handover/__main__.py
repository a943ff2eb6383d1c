"""Times `extract` and `report`: python -m facesieve.bench.handover PHOTOS

PHOTOS is a folder of JPEG files with faces, such as LFW's. Distinct copies of them are scanned
into a small case and a large one. Half lie in a folder, and half in a compressed TAR.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from facesieve.bench.timing.workloads import jpegs_in, write_copies
from facesieve.engine.case import Case

COMMANDS = (
    "extract --to",
    "extract --crops --to",
    "report -o",
    "report --thumbnails -o",
    "report --picture-folder -o",
)


def run(*arguments: object) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "facesieve", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def make_case(photos: list[Path], faces: int, work: Path) -> tuple[Path, int, int]:
    """The case, and how many files and faces it has."""
    case, files, found = work / "case.sqlite", 0, 0
    while found < faces:
        count = (faces - found) * files // found // 2 + 1 if files else min(faces // 4 + 1, 100)
        batch = work / "evidence" / str(files)
        write_copies(batch, photos, count, files)
        with tarfile.open(batch / "more.tar.gz", "w:gz", compresslevel=1) as tar:
            for copy in write_copies(work / "packing", photos, count, files + count):
                tar.add(copy, copy.name)
                copy.unlink()
        run("scan", batch, "--case", case)
        with Case(case) as opened:
            files, found = files + 2 * count, opened.totals().faces
        if not found:
            raise SystemExit("the photos show no face")
    return case, files, found


def measure(photos: list[Path], faces: int) -> Iterator[tuple[str, int, int, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        case, files, found = make_case(photos, faces, Path(folder))
        for command in COMMANDS:
            (output := Path(folder, "output")).mkdir()
            name, *options = command.split()
            seconds = run(name, case, *options, output / "out")
            size = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
            shutil.rmtree(output)
            yield command.rpartition(" ")[0], files, found, seconds, size / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--faces", type=int, nargs="+", default=[100, 100_000])
    args = parser.parse_args()
    rows = [row for faces in args.faces for row in measure(jpegs_in(args.photos), faces)]
    print(
        tabulate(rows, ("command", "files", "faces", "seconds", "MB"), floatfmt=".1f", intfmt=",")
    )


if __name__ == "__main__":
    main()
