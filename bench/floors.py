"""How much speed is left: python -m facesieve.bench.floors DATASET [DETECTOR...]

Each stage of a single pass on one core, beside the least that it could take.
"""

import argparse
import math
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import simplejpeg
from tabulate import tabulate

from facesieve.bench.accuracy.datasets import load_dataset
from facesieve.bench.accuracy.detections import detect_file
from facesieve.engine.backend import Backend, open_backend
from facesieve.engine.recipe import prepare
from facesieve.engine.search.finder import Finder
from facesieve.engine.settings import Settings
from facesieve.export.card import Input
from facesieve.export.graphs.graph import Graph
from facesieve.export.graphs.quantize import quantise, quantised_tensors
from facesieve.export.graphs.rewrite import add_head, take_pixels
from facesieve.export.ranges import Range

DETECTORS = ("yunet-s", "yunet", "scrfd-500m", "scrfd-2.5g")
SHAPE = (1, 448, 640, 3)  # a 3:2 photo at the default size


def operations(path: Path, shape: Sequence[int]) -> int:
    """The multiplications and additions of a graph's convolutions."""
    model = onnx.load(path)
    for dimension, size in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        dimension.dim_value = size
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {v.name: [d.dim_value for d in v.type.tensor_type.shape.dim] for v in graph.value_info}
    shapes |= {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    convs = (node for node in graph.node if node.op_type == "Conv")
    return sum(
        2 * math.prod(shapes[conv.output[0]]) * math.prod(shapes[conv.input[1]][1:])
        for conv in convs
    )


def peak_rate(backend: Backend) -> float:
    """INT8 operations a second on wide dense convolutions, which suit a CPU best."""
    graph, random, shape = Graph(), np.random.default_rng(0), (1, 48, 48, 3)
    x = graph.input
    for inputs in (3, *[128] * 8):
        x = graph.add("Relu", graph.conv(x, random.normal(0, 0.03, (128, inputs, 3, 3))))
    add_head(graph, [graph.conv(x, random.normal(0, 0.03, (8, 128, 1, 1)))])
    take_pixels(graph, Input())
    quantise(
        graph, dict.fromkeys(quantised_tensors(graph), Range(*([v] * 128 for v in (0.0, 9.0, 1.0))))
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "dense.onnx")
        onnx.save(graph.to_model(), path)
        return operations(path, shape) / _network_seconds(backend, path, shape)


def _network_seconds(backend: Backend, path: Path, shape: Sequence[int]) -> float:
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    return statistics.median(_times(partial(backend.load(path).run, pixels), [True] * 50))


def _times(step: Callable[[Any], object], items: Sequence[object]) -> list[float]:
    """The second of two rounds, so that caches are warm."""
    times = []
    for item in (*items, *items):
        start = time.perf_counter()
        step(item)
        times.append(time.perf_counter() - start)
    return times[len(items) :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("detectors", nargs="*", default=DETECTORS)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    paths = [sample.path for sample in load_dataset(args.dataset)]
    decoding = statistics.mean(_times(lambda p: simplejpeg.decode_jpeg(p.read_bytes()), paths))
    rows = []
    for name in args.detectors:
        recipe = prepare(Settings(detector=name, single_pass=True, precision="int8"))
        graph, backend = Path(recipe.graphs["net"]), recipe.backend()
        seconds = {
            "bare decoding": decoding,
            "network at peak rate": operations(graph, SHAPE) / peak_rate(backend),
            "network": _network_seconds(backend, graph, SHAPE),
            "network on OpenVINO": _network_seconds(open_backend("openvino"), graph, SHAPE),
            "file to boxes": statistics.mean(_times(partial(detect_file, Finder(recipe)), paths)),
        }
        rows.append({"ms": name} | {stage: 1000 * value for stage, value in seconds.items()})
    print(tabulate(rows, headers="keys", floatfmt=".2f"))


if __name__ == "__main__":
    main()
