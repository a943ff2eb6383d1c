"""OIHW weights and their factors, in the order in which the kernels read them."""

import numpy as np

from facesieve.export.graphs.graph import Array
from facesieve.kernels.int8.calls import CELL


def dense(weight: Array, group: int) -> bytes:
    whole = _padded(_padded(weight, 0), 1)
    cells = whole.reshape(-1, group * CELL, whole.shape[1] // CELL, CELL, weight[0, 0].size)
    return cells.transpose(0, 2, 4, 1, 3).tobytes()


def depthwise(weight: Array) -> bytes:
    columns = _padded(_padded(weight[:, 0], 0), 1).reshape(-1, CELL, CELL, 3).transpose(0, 3, 1, 2)
    return np.stack([columns // 2, columns - columns // 2], axis=1).tobytes()


def factors(scale: Array, bias: Array, slope: Array | None) -> bytes:
    rows = np.stack(np.broadcast_arrays(scale, bias, 1 if slope is None else slope.ravel()))
    return _padded(rows, 1).reshape(3, -1, CELL).transpose(1, 0, 2).astype(np.float32).tobytes()


def _padded(values: Array, axis: int) -> Array:
    """With zeros, to whole cells."""
    widths = [(0, -size % CELL * (index == axis)) for index, size in enumerate(values.shape)]
    return np.pad(values, widths)
