"""MTCNN's three networks, from the lists of Keras arrays in the `mtcnn` package.

Each ends in one head: the logits of background and face, four box shifts, and for O-Net five x and
five y.
"""

import io
from collections.abc import Iterator
from pathlib import Path

import joblib
import lz4.frame
import numpy as np

from facesieve.export.card import Card
from facesieve.export.graphs.graph import Array, Graph
from facesieve.export.graphs.rewrite import add_head

# For each hidden layer, the size of the max-pool after it, or 0.
_POOLS = {"pnet": [2, 0, 0], "rnet": [3, 3, 0, 0], "onet": [3, 3, 2, 0, 0]}


def build(card: Card, path: Path) -> dict[str, Graph]:
    return {
        name: _network(iter(_load(path / f"{name}.lz4")), pools) for name, pools in _POOLS.items()
    }


def _load(path: Path) -> list[Array]:
    """Given the compressed file, joblib leaves its reader open."""
    arrays: list[Array] = joblib.load(io.BytesIO(lz4.frame.decompress(path.read_bytes())))
    return arrays


def _network(arrays: Iterator[Array], pools: list[int]) -> Graph:
    graph = Graph()
    x, channels = graph.input, 3
    for pool in pools:
        weight = _as_conv(next(arrays), channels)
        x = graph.conv(x, weight, next(arrays), pad=0)
        x = graph.add("PRelu", x, next(arrays).reshape(-1, 1, 1))
        if pool:
            x = graph.add("MaxPool", x, kernel_shape=[pool] * 2, strides=[2, 2], ceil_mode=1)
        channels = len(weight)
    *shifts, scores = (graph.conv(x, _as_conv(w, channels), next(arrays)) for w in arrays)
    add_head(graph, [scores, *shifts])
    return graph


def _as_conv(weight: Array, channels: int) -> Array:
    """OIHW from HWIO, or from a dense layer that reads its map column by column."""
    if weight.ndim == 4:
        return weight.transpose(3, 2, 0, 1)
    side = int(np.sqrt(len(weight) // channels))
    return weight.reshape(side, side, channels, -1).transpose(3, 2, 1, 0)
