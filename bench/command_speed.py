"""Times whole commands: python -m facesieve.bench.command_speed DATA

DATA holds wider-few/ and lfw/. It needs the weights of yunet, sface and fsanet.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from facesieve.bench.timing.workloads import jpegs_in, write_copies


def measure(data: Path, work: Path, count: int) -> Iterator[tuple[str, float]]:
    def timed(*arguments: object, installation: str = "yunet") -> float:
        """Each installation starts with no profile, graph, engine or Numba kernel."""
        names = ("FACESIEVE_HOME", "FACESIEVE_CACHE", "NUMBA_CACHE_DIR")
        environment = os.environ | {name: str(work / installation / name) for name in names}
        command = [sys.executable, "-m", "facesieve", *map(str, arguments)]
        began = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - began

    wider, faces = data / "wider-few", jpegs_in(data / "lfw")
    photo, thumbnails = jpegs_in(wider)[0], work / "thumbnails"
    for name in ("yunet", "mtcnn"):
        yield f"first scan, {name}", timed("scan", photo, "--detector", name, installation=name)
    write_copies(thumbnails, faces, count)
    yield "first estimate, with its calibration", timed("estimate", wider)
    yield "first plan, with its calibration", timed("plan", wider, "--deadline", "1h")
    yield f"estimate, {count:,} thumbnails", timed("estimate", thumbnails)
    yield f"plan, {count:,} thumbnails", timed("plan", thumbnails, "--deadline", "1h")
    yield f"scan, {count:,} thumbnails", timed("scan", thumbnails)
    yield f"eval, {len(jpegs_in(wider))} photos", timed("eval", wider)
    for label in ("first verify", "verify"):
        yield label, timed("verify", *faces[:2], "--embedder", "sface")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--thumbnails", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        rows = list(measure(args.data, Path(work), args.thumbnails))
    print(tabulate(rows, ("command", "seconds"), floatfmt=".1f"))


if __name__ == "__main__":
    main()
