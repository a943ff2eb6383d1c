"""Measures whether workers can keep a GPU fed. It needs no GPU: inference is left out.

    python -m facesieve.bench.gpu_feeding PHOTOS [--workers N] [--repeats N] [--json]

Workers decode JPEG files and search them through shared memory and a consumer process on the same
cores. It batches the requests, and replays the answers that the network gave on the CPU in an
untimed first round. Each round is paired with one in which the same workers only decode.
"""

import argparse
import json
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import psutil
from msgspec.structs import replace
from tabulate import tabulate

from facesieve.bench.rigs.gpu_feeder import Done, Round
from facesieve.engine.backend import open_backend
from facesieve.engine.backends.tensorrt.driver import Gpu
from facesieve.engine.backends.tensorrt.hosting import hosted
from facesieve.engine.cpu import usable_cores
from facesieve.engine.recipe import prepare, prepare_graphs, second_graph
from facesieve.engine.settings import Settings
from facesieve.export.card import SECOND_NETWORK
from facesieve.export.child import Child
from facesieve.export.errors import RunError

# Whether each makes a single pass, and leaves resizing to the GPU.
MODES = {
    "single pass, CUDA kernel": (True, True),
    "single pass": (True, False),
    "default search": (False, False),
}


class Spent(NamedTuple):
    images_per_s: float
    cpu_s: float
    faces: int


def measure(files: list[str], detector: str, count: int, repeats: int) -> list[dict[str, object]]:
    recipe = prepare(Settings(detector=detector, backend="onnxruntime"))
    graphs = prepare_graphs(recipe.card, backend := open_backend("tensorrt"), "fp32")[0]
    graphs[SECOND_NETWORK] = second_graph(backend, "fp32")[0]
    files = files * count
    with ExitStack() as stack:
        tally = str(Path(stack.enter_context(TemporaryDirectory()), "tally"))
        address = stack.enter_context(hosted([Gpu("idle", 0)], [], "facesieve.bench.rigs.gpu_idle"))
        workers = [
            stack.enter_context(Child("facesieve.bench.rigs.gpu_feeder")) for _ in range(count)
        ]
        recipe = replace(recipe, graphs={k: str(v) for k, v in graphs.items()}, address=address)
        pairs: dict[str, list[tuple[Spent, Spent]]] = {mode: [] for mode in MODES}
        for turn in range(1 + repeats):  # the first warms up, and records the answers
            for mode, (single_pass, device_resizes) in MODES.items():
                settings = replace(recipe.settings, backend="tensorrt", single_pass=single_pass)
                order = Round(
                    replace(recipe, settings=settings), files, tally, True, device_resizes
                )
                spent = {  # the two take turns to go first
                    feeds: _timed(workers, replace(order, feeds=feeds))
                    for feeds in ((True, False) if turn % 2 else (False, True))
                }
                pairs[mode] += [(spent[True], spent[False])] if turn else []
    return [{"mode": mode} | _summary(each, len(files)) for mode, each in pairs.items()]


def _summary(pairs: list[tuple[Spent, Spent]], images: int) -> dict[str, object]:
    low, middle, high = quantiles(
        [100 * fed.images_per_s / bare.images_per_s for fed, bare in pairs]
    )
    return {
        "percent_of_decoding": middle,
        "quartiles": f"{low:.0f} to {high:.0f}",
        "images_per_s": median(fed.images_per_s for fed, _ in pairs),
        "cpu_ms_per_image": 1000 * median(fed.cpu_s for fed, _ in pairs) / images,
        "decoding_cpu_ms": 1000 * median(bare.cpu_s for _, bare in pairs) / images,
        "faces_per_image": pairs[-1][0].faces / images,
    }


def _timed(workers: list[Child], order: Round) -> Spent:
    """For the workers to get through the files between them."""
    Path(order.tally).write_bytes(b"")
    cpu_before, began, faces = _cpu_s(), time.perf_counter(), 0
    for worker in workers:
        worker.send(order)
    for worker in workers:
        if not (body := worker.receive()):
            raise RunError(f"a worker ended: {worker.close()}")
        faces += msgspec.msgpack.decode(body, type=Done).faces
    return Spent(len(order.files) / (time.perf_counter() - began), _cpu_s() - cpu_before, faces)


def _cpu_s() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the feeding of a GPU, without one.")
    parser.add_argument("source", type=Path, metavar="PHOTOS", help="a folder of JPEG photos")
    parser.add_argument("--detector", default="yunet", help="a single-shot detector")
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    if args.repeats < 2:
        parser.error("quartiles take at least two repeats")
    if not (files := sorted(map(str, args.source.rglob("*.jpg")))):
        raise SystemExit(f"{args.source} holds no .jpg files")
    rows = measure(files, args.detector, args.workers, args.repeats)
    print(json.dumps(rows, indent=2) if args.json else tabulate(rows, "keys", floatfmt=".4g"))


if __name__ == "__main__":
    main()
