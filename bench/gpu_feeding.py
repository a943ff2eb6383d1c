"""Measures whether workers can keep a GPU fed. It needs no GPU: inference is left out.

    python -m facesieve.bench.gpu_feeding PHOTOS [--workers N] [--repeats N] [--json]

Workers decode JPEG files and send them through shared memory to a consumer process on the same
cores, which batches and stages them, and answers that they show no face. The same workers, only
decoding, give the rate to compare with.
"""

import argparse
import json
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from msgspec.structs import replace
from tabulate import tabulate

from facesieve.bench.gpu_feeder import Round
from facesieve.engine.backend import open_backend
from facesieve.engine.cores import usable_cores
from facesieve.engine.gpu.driver import Gpu
from facesieve.engine.gpu.hosting import hosted
from facesieve.engine.pipeline import messages
from facesieve.engine.pipeline.process import start
from facesieve.engine.recipe import prepare, prepare_graphs
from facesieve.engine.settings import Settings
from facesieve.export.errors import RunError

# Whether each feeds, makes a single pass, and leaves resizing to the GPU.
MODES = {
    "decoding alone": (False, True, False),
    "single pass, CUDA kernel": (True, True, True),
    "single pass": (True, True, False),
    "default search": (True, False, False),
}


def measure(files: list[str], detector: str, count: int, repeats: int) -> list[dict[str, object]]:
    recipe = prepare(Settings(detector=detector, backend="onnxruntime"))
    graph = prepare_graphs(recipe.card, open_backend("tensorrt"), "fp32")[0]["net"]
    with ExitStack() as stack:
        address = stack.enter_context(hosted([Gpu("idle", 0)], [], "facesieve.bench.gpu_idle"))
        workers = [stack.enter_context(start("facesieve.bench.gpu_feeder")) for _ in range(count)]
        recipe = replace(recipe, graphs={"net": str(graph)}, address=address)
        times: dict[str, list[tuple[float, float]]] = {mode: [] for mode in MODES}
        for turn in range(1 + repeats):  # the first warms up
            for mode, (feeds, single_pass, device_resizes) in MODES.items():
                settings = replace(recipe.settings, backend="tensorrt", single_pass=single_pass)
                order = Round(replace(recipe, settings=settings), files, feeds, device_resizes)
                spent = _timed(workers, order, greets=not any(times.values()))
                times[mode].append(spent if turn else (float("inf"),) * 2)

    images = len(files) * count
    best = {mode: tuple(map(min, zip(*spent, strict=True))) for mode, spent in times.items()}
    return [
        {
            "mode": mode,
            "images_per_s": images / wall_s,
            "percent_of_decoding": 100 * best["decoding alone"][0] / wall_s,
            "cpu_ms_per_image": 1000 * cpu_s / images,
        }
        for mode, (wall_s, cpu_s) in best.items()
    ]


def _timed(
    workers: list["subprocess.Popen[bytes]"], order: Round, greets: bool
) -> tuple[float, float]:
    """The wall and CPU seconds for every worker to go through all the files."""
    began, cpu_before = time.perf_counter(), _cpu_s()
    for worker in workers:
        assert worker.stdin
        messages.send(worker.stdin, order)
    for worker in workers:
        assert worker.stdout
        assert worker.stderr
        if greets:
            worker.stdout.readline()
        if not messages.receive(worker.stdout):
            raise RunError(worker.stderr.read().decode(errors="replace"))
    return time.perf_counter() - began, _cpu_s() - cpu_before


def _cpu_s() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the feeding of a GPU, without one.")
    parser.add_argument("source", type=Path, metavar="PHOTOS", help="a folder of JPEG photos")
    parser.add_argument("--detector", default="yunet", help="a single-shot detector")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    if not (files := sorted(map(str, args.source.rglob("*.jpg")))):
        raise SystemExit(f"{args.source} holds no .jpg files")
    rows = measure(files, args.detector, args.workers, args.repeats)
    print(json.dumps(rows, indent=2) if args.json else tabulate(rows, "keys", floatfmt=".4g"))


if __name__ == "__main__":
    main()
