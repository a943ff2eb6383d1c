"""Regenerates the shipped F1 tables: python -m facesieve.bench.accuracy_tables DATASET"""

import argparse
import sys
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from facesieve.bench.accuracy import metrics
from facesieve.bench.accuracy.datasets import Sample, load_dataset
from facesieve.bench.accuracy.detections import detect_file
from facesieve.engine.backend import Backend, Network
from facesieve.engine.cpu import usable_cores
from facesieve.engine.frame import Pixels
from facesieve.engine.recipe import Recipe, prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.profiles.accuracy import SHIPPED, Curve, Tables, shipped_curves
from facesieve.profiles.machine import installed_detectors

if TYPE_CHECKING:
    from facesieve.engine.backend import Outputs

SIDES = (128, 160, 208, 272, 352, 480, 640, 1024)
THRESHOLDS = tuple(step / 20 for step in range(4, 20))


class _Shared(Backend):
    """Lets the two searches of one picture share their main pass, and builds no engine for each
    shape, which would take longer than it saves."""

    def __init__(self, real: Backend) -> None:
        super().__init__()
        self._real = real
        self._networks: dict[Path, Network] = {}
        self.outputs: dict[object, Outputs] = {}

    def load(self, graph: Path) -> Network:
        if graph not in self._networks:
            self._networks[graph] = _Remembering(self._real.load(graph), self)
        return self._networks[graph]


class _Remembering(Network):
    def __init__(self, real: Network, backend: _Shared) -> None:
        self._real, self._backend = real, backend

    def run(self, pixels: Pixels, recurring: bool = False) -> "Outputs":
        known, key = self._backend.outputs, (id(self), pixels.shape, zlib.crc32(pixels.data))
        if key not in known:
            known[key] = {name: head.copy() for name, head in self._real.run(pixels).items()}
        return known[key]


def measure_curves(
    samples: Sequence[Sample], settings: Settings, data: str, sides: Sequence[int] = SIDES
) -> list[Curve]:
    """For the default search and for a single pass."""
    recipe = prepare(settings)
    thresholds = sorted({*THRESHOLDS, recipe.settings.threshold or 0})
    with ThreadPoolExecutor(usable_cores()) as pool:
        largest_first = pool.map(lambda s: _at_side(samples, recipe, s, thresholds), sides[::-1])
        by_side = list(largest_first)[::-1]
    name, precision = recipe.card.name, str(recipe.settings.precision)
    return [
        Curve(
            name, precision, single, data, list(sides), thresholds, [f1[single] for f1 in by_side]
        )
        for single in (False, True)
    ]


def _at_side(
    samples: Sequence[Sample], recipe: Recipe, side: int, thresholds: Sequence[float]
) -> list[list[float]]:
    backend = _Shared(recipe.backend())
    lowered = replace(recipe.settings, max_side=side, threshold=thresholds[0])
    finders = [
        Finder(replace(recipe, settings=replace(lowered, single_pass=single)), backend=backend)
        for single in (False, True)
    ]
    # The engine for any shape is slow to change shape, so like shapes go together.
    matches: list[list[metrics.Match]] = [[], []]
    for sample in sorted(samples, key=_size):
        backend.outputs.clear()
        for finder, found in zip(finders, matches, strict=True):
            found.append(metrics.match(sample, detect_file(finder, sample.path)))
    rankings = map(metrics.Ranking, matches)
    return [[round(ranking.accuracy(t).f1, 4) for t in thresholds] for ranking in rankings]


def _size(sample: Sample) -> tuple[int, int]:
    from PIL import Image

    with Image.open(sample.path) as image:
        return image.size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="WIDER FACE's validation set, or a part of it")
    parser.add_argument("--detector", nargs="+", help="default: all installed; others' are kept")
    args = parser.parse_args()
    samples = load_dataset(args.dataset, max_faces=4)
    data = f"{len(samples)} WIDER FACE validation images with 1 to 4 faces"
    for name in args.detector or installed_detectors():
        curves = measure_curves(samples, Settings(detector=name), data)
        curves += [curve for curve in shipped_curves() if curve.detector != curves[0].detector]
        curves.sort(key=lambda curve: (curve.detector, curve.single_pass))
        text = msgspec.json.encode(Tables(curves=curves))
        SHIPPED.write_bytes(text.replace(b'{"detector"', b'\n{"detector"') + b"\n")
        print(f"{name} done", file=sys.stderr)


if __name__ == "__main__":
    main()
