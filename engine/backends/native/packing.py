"""OIHW weights and their factors, in the order in which the kernels read them."""

import numpy as np

from facesieve.export.graphs.graph import Array
from facesieve.kernels.int8.calls import CELL, CHAIN_STRIDE, TAP_PAIRS

_SUM_SPAN = 2**16 // 255  # the magnitudes of weights whose products with bytes fit in 16 bits
_LONGEST_CHAIN = 64  # steps


def dense(weight: Array, group: int) -> bytes:
    return _steps(weight, group).tobytes()


def chained(weight: Array, group: int) -> bytes:
    """Each chain is as long as it can be, and starts from whatever centres its sums in 16 bits."""
    packed = []
    for steps in _padded(_steps(weight, group), 1, CHAIN_STRIDE):
        pairs = steps.reshape(len(steps), -1, 2).astype(np.int64)
        spans = np.abs(pairs).sum(2).cumsum(0)
        chains, start, biases = [], 0, np.zeros(pairs.shape[1], np.int64)
        while start < len(steps):
            before = spans[start - 1] if start else 0
            fitting = int(
                ((spans[start : start + _LONGEST_CHAIN] - before).max(1) <= _SUM_SPAN).sum()
            )
            end = start + fitting // CHAIN_STRIDE * CHAIN_STRIDE
            bias = -(2**15) - 255 * pairs[start:end].clip(max=0).sum((0, 2))
            chains += [np.int64(8 * end), bias.astype(np.int16), steps[start:end]]
            start, biases = end, biases + bias
        packed += [-biases.reshape(-1, 2).sum(1).astype(np.int32), *chains]
    return b"".join(part.tobytes() for part in packed)


def depthwise(weight: Array, vnni: bool) -> bytes:
    kernels = _padded(weight[:, 0], 0).reshape(-1, CELL, 3, 3)
    if vnni:
        return _padded(kernels, 2).transpose(0, 3, 1, 2).tobytes()
    pairs = kernels.reshape(-1, CELL, 9)[..., TAP_PAIRS].astype(np.int16)
    pairs[..., -1, 0] = 0
    return pairs.transpose(0, 2, 1, 3).tobytes()


def flattened(weight: Array) -> Array:
    """As the weights of a window of one, for a source that `moves.flatten` has made."""
    cells = _padded(weight, 1).reshape(len(weight), -1, CELL, weight[0, 0].size)
    return cells.transpose(0, 1, 3, 2).reshape(len(weight), -1, 1, 1)


def factors(scale: Array, bias: Array, slope: Array | None) -> bytes:
    rows = np.stack(np.broadcast_arrays(scale, bias, 1 if slope is None else slope.ravel()))
    return _padded(rows, 1).reshape(3, -1, CELL).transpose(1, 0, 2).astype(np.float32).tobytes()


def _steps(weight: Array, group: int) -> Array:
    """By group, step and channel: a cell of weights. A step is one tap of one source plane."""
    whole = _padded(_padded(weight, 0), 1)
    cells = whole.reshape(-1, group * CELL, whole.shape[1] // CELL, CELL, weight[0, 0].size)
    return cells.transpose(0, 2, 4, 1, 3).reshape(len(cells), -1, group * CELL, CELL)


def _padded(values: Array, axis: int, multiple: int = CELL) -> Array:
    """With zeros."""
    widths = [(0, -size % multiple * (index == axis)) for index, size in enumerate(values.shape)]
    return np.pad(values, widths)
