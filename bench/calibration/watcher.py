"""Measuring INT8 ranges: run a model as a scan would, and watch the tensors inside it."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from facesieve.engine.backend import Network
from facesieve.engine.backends.onnxruntime import OnnxRuntime, OnnxRuntimeNetwork
from facesieve.engine.frame import Pixels
from facesieve.export.build import float_graphs
from facesieve.export.card import Card
from facesieve.export.graphs.graph import Array, Graph
from facesieve.export.graphs.quantize import quantised_tensors
from facesieve.export.ranges import Range, Ranges
from facesieve.export.store import checked_weights

# A channel's range covers its extremes in this share of the runs. Rarer peaks are cut.
COVERAGE = 0.95
CASCADE_COVERAGE = 0.99  # most of a cascade's runs see no face


class Watcher(OnnxRuntime):
    """A back end that runs a card's FP32 graphs and keeps each channel's extremes and mean."""

    def __init__(self, card: Card, graph_files: dict[str, str], threads: int = 1) -> None:
        super().__init__(threads)
        weights, self._sha256 = checked_weights(card)
        graphs = float_graphs(card, weights, exact_border=False)
        self._networks = {name: _Watched(graph, threads) for name, graph in graphs.items()}
        self._names = {Path(path): name for name, path in graph_files.items()}

    def load(self, graph: Path) -> Network:
        return self._networks[self._names[graph]]

    def ranges(self, images: int) -> Ranges:
        coverage = CASCADE_COVERAGE if len(self._networks) > 1 else COVERAGE
        networks = {name: network.ranges(coverage) for name, network in self._networks.items()}
        measured = {name: ranges for name, ranges in networks.items() if ranges}
        return Ranges(weights_sha256=self._sha256, images=images, networks=measured)


class _Watched(Network):
    def __init__(self, graph: Graph, threads: int) -> None:
        self._public = list(graph.outputs)
        self._tensors = quantised_tensors(graph)
        graph.outputs |= {f"watched {name}": name for name in self._tensors}
        self._network = OnnxRuntimeNetwork(graph.to_model().SerializeToString(), threads)
        self._seen: dict[str, list[Array]] = defaultdict(list)

    def run(self, pixels: Pixels, recurring: bool = False) -> dict[str, Array]:
        outputs = self._network.run(pixels)
        for name in self._tensors:
            values = outputs[f"watched {name}"]
            axes = (0, *range(2, values.ndim))
            self._seen[name].append(np.stack([f(values, axes) for f in (np.min, np.max, np.mean)]))
        return {name: outputs[name] for name in self._public}

    def ranges(self, coverage: float = COVERAGE) -> dict[str, Range]:
        return {name: _summary(np.stack(runs), coverage) for name, runs in self._seen.items()}


def _summary(runs: Array, coverage: float) -> Range:
    low = np.quantile(runs[:, 0], 1 - coverage, axis=0)
    high = np.quantile(runs[:, 1], coverage, axis=0)
    fields = (low, high, runs[:, 2].mean(axis=0))
    return Range(*([float(f"{value:.3g}") for value in field] for field in fields))
