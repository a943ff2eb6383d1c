"""Clustering embeddings by average linkage, with FAISS to find which pairs are worth weighing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facesieve.engine.recognition.embedder import Vectors
from facesieve.kernels.linkage import merge

NEIGHBOURS = 16
MOST_EXACT = 250_000  # among more clusters than this, each is compared with its part of the space
_COMPARED = 30_000  # about how many others that is
_QUERIES = 4096

Indexes = NDArray[np.int64]


def cluster(
    vectors: Vectors, threshold: float, threads: int, progress: Callable[[int], object]
) -> Indexes:
    """A label for each vector. Clusters merge while their mean cosine reaches the threshold.

    Equal vectors count once. `progress` is told each number of vectors that has been looked up.
    """
    import faiss

    faiss.omp_set_num_threads(threads)
    as_bytes = np.ascontiguousarray(vectors).view(f"V{vectors[0].nbytes}").ravel()
    _, firsts, copies = np.unique(as_bytes, return_index=True, return_inverse=True)
    means = vectors[firsts]
    sizes, parents = np.ones(len(means), np.int64), np.arange(len(means))
    # A burst of photos fills its members' neighbours, so a cluster that has grown looks again.
    roots = grown = parents.copy()
    while len(grown) and len(roots) > 1:
        pairs = _neighbours(means, roots, grown, threshold, progress)
        before = sizes.copy()
        merge(means, sizes, parents, pairs, threshold)
        roots = np.unique(parents)
        grown = roots[sizes[roots] > before[roots]]
    labels: Indexes = parents[copies]
    return labels


def _neighbours(
    means: Vectors, among: Indexes, of: Indexes, least: float, progress: Callable[[int], object]
) -> Indexes:
    index, found = _index(means[among]), []
    for start in range(0, len(of), _QUERIES):
        some = of[start : start + _QUERIES]
        cosines, nearest = index.search(means[some], NEIGHBOURS + 1)
        rows, columns = np.nonzero((cosines >= least) & (nearest >= 0))
        found.append(np.stack([some[rows], among[nearest[rows, columns]]], axis=1))
        progress(len(some))
    pairs = np.concatenate(found)
    different: Indexes = pairs[pairs[:, 0] != pairs[:, 1]]
    return different


def _index(means: Vectors) -> Any:
    import faiss

    count, width = means.shape
    index: Any = faiss.IndexFlatIP(width)
    if count > MOST_EXACT:
        parts = round(math.sqrt(count))
        index = faiss.IndexIVFFlat(index, width, parts, faiss.METRIC_INNER_PRODUCT)
        index.nprobe = math.ceil(parts * _COMPARED / count)
        index.train(means)
    index.add(means)
    return index
