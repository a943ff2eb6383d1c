"""Times `find` and `people`: python -m facesieve.bench.people_speed LFW

LFW holds images/, with a folder for each person. It needs the weights of yunet and sface. The large
cases with stored embeddings hold made-up vectors, of people who appear from once to 2,000 times.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, permutations
from pathlib import Path

import numpy as np
import psutil
from msgspec.structs import replace
from tabulate import tabulate

from facesieve.bench.timing.workloads import jpegs_in, write_copies
from facesieve.engine.case import Case
from facesieve.engine.case.writer import CaseWriter, stored_manifest
from facesieve.engine.task import CaseRow

LIKENESS = 0.65  # the mean cosine of one made-up person's faces, about as on LFW
COLUMNS = ("command", "case", "seconds", "CPU seconds", "peak MB", "precision", "recall")


def run(*arguments: object) -> tuple[tuple[float, float, float], bytes]:
    """The seconds, CPU seconds and peak MB of a command with its workers; and what it printed."""
    command = [sys.executable, "-m", "facesieve", *map(str, arguments)]
    with tempfile.TemporaryFile() as output:
        began, before, peak = time.perf_counter(), psutil.Process().cpu_times(), 0
        with psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                time.sleep(0.02)
        seconds, after = time.perf_counter() - began, psutil.Process().cpu_times()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return (seconds, sum(after[2:4]) - sum(before[2:4]), peak / 1e6), output.read()


def write_made_case(path: Path, like: Path, count: int) -> list[str]:
    """Copies of one record of a case, each with a made-up embedding. Gives their paths."""
    with Case(like) as case:
        record = next(record for record in case.records() if len(record.faces) == 1)
    face, chance, paths = record.faces[0], np.random.default_rng(0), list[str]()

    def units(number: int) -> np.ndarray:
        vectors = chance.normal(size=(number, len(face.embedding or ())))
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    with CaseWriter(path, stored_manifest(like) or {}, {"evidence": []}) as writer:
        while (left := count - len(paths)) > 0:
            number, person = min(chance.zipf(2), 2000, left), len(paths)
            vectors = LIKENESS**0.5 * units(1) + (1 - LIKENESS) ** 0.5 * units(number)
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            for vector in vectors.round(5).tolist():
                paths.append(name := f"/{person}/{len(paths)}.jpg")
                faces, sha256 = [replace(face, embedding=vector)], f"{len(paths):064x}"
                made = replace(record, path=name, locator=name, sha256=sha256, faces=faces)
                writer.write([CaseRow(made, None, False)])
        writer.finish()
    return paths


def pairwise(groups: Sequence[Sequence[str]], paths: Sequence[str]) -> tuple[float, float]:
    """Precision and recall over pairs of files. A file's folder says who is in it."""

    def true_pairs(files: Sequence[str]) -> int:
        return sum(n * (n - 1) for n in Counter(Path(file).parent for file in files).values())

    right, given = sum(map(true_pairs, groups)), sum(len(g) * (len(g) - 1) for g in groups)
    # Two files may share several groups, and are still one pair.
    counts = Counter(chain(*groups))
    shared = ([file for file in files if counts[file] > 1] for files in groups)
    for pair, count in Counter(pair for files in shared for pair in permutations(files, 2)).items():
        right, given = right - (count - 1) * true_pairs(pair) // 2, given - (count - 1)
    return right / given, right / true_pairs(paths)


def measure(args: argparse.Namespace, work: Path) -> Iterator[tuple[object, ...]]:
    photos = jpegs_in(args.lfw)
    reference = f"{photos[0]}#central"

    def find(case: Path, label: str) -> tuple[object, ...]:
        return "find", label, *run("find", case, reference, "--json")[0]

    def people(case: Path, label: str, paths: Sequence[str] = ()) -> tuple[object, ...]:
        costs, printed = run("people", case, "--json")
        groups = [group["files"] for group in json.loads(printed)]
        return "people", label, *costs, *(pairwise(groups, paths) if paths else ())

    for name, options in (("stored", ["--store-embeddings"]), ("reopened", [])):
        run("scan", args.lfw / "images", "--case", work / name, *options)
        run("find", work / name, reference)  # which builds the engines
        yield find(work / name, f"{len(photos)} photos, {name}")
        yield people(work / name, f"{len(photos)} photos, {name}", list(map(str, photos)))
    for count in sorted({*args.find, *args.people}):
        paths = write_made_case(case := work / "made", work / "stored", count)
        if count in args.find:
            yield find(case, f"{count:,} faces, stored")
        if count in args.people:
            yield people(case, f"{count:,} faces, stored", paths)
        case.unlink()
    if args.reopened:
        write_copies(work / "copies", photos, args.reopened)
        run("scan", work / "copies", "--case", work / "large")
        for command in (find, people):
            yield command(work / "large", f"{args.reopened:,} photos, reopened")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    for name, counts in (("find", [100_000, 1_000_000]), ("people", [100_000, 200_000])):
        parser.add_argument(f"--{name}", type=int, nargs="*", default=counts, metavar="FACES")
    parser.add_argument(
        "--reopened", type=int, default=0, metavar="N", help="also scan N copies of the photos"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print(tabulate(list(measure(args, Path(work))), COLUMNS, floatfmt=".4g"))


if __name__ == "__main__":
    main()
