"""Average-linkage clustering of unit vectors, along given pairs of neighbours.

The mean cosine between two clusters' members is the product of the clusters' means.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from facesieve.kernels.jit import kernel

_SLACK = 0.002  # a pair that is this near the best is merged, so that few are weighed twice


@kernel
def merge(
    means: NDArray[np.float32],
    sizes: NDArray[np.int64],
    parents: NDArray[np.int64],
    pairs: NDArray[np.int64],
    threshold: float,
) -> None:
    """Merge the most alike first, in place. A cluster's mean and size are at its root."""
    heap = [(0.0, 0, 0)]  # a pair that is skipped, and gives Numba the type
    for a, b in pairs:
        heapq.heappush(heap, (-_product(means, a, b), a, b))
    while heap:
        stale, a, b = heapq.heappop(heap)
        a, b = _root(parents, a), _root(parents, b)
        if a == b:
            continue
        cosine = _product(means, a, b)
        if cosine < threshold:
            continue
        if cosine < -stale - _SLACK:
            heapq.heappush(heap, (-cosine, a, b))
            continue
        a, b = (a, b) if sizes[a] >= sizes[b] else (b, a)
        means[a] += (means[b] - means[a]) * np.float32(sizes[b] / (sizes[a] + sizes[b]))
        sizes[a] += sizes[b]
        parents[b] = a
    for item in range(len(parents)):
        parents[item] = _root(parents, item)


@kernel
def _product(means: NDArray[np.float32], a: int, b: int) -> float:
    total = 0.0
    for column in range(means.shape[1]):
        total += means[a, column] * means[b, column]
    return total


@kernel
def _root(parents: NDArray[np.int64], item: int) -> int:
    while parents[item] != item:
        item = parents[item]
    return item
