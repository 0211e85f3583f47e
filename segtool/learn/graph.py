"""Nearest neighbours and the sparse graphs built from them."""

import numpy as np
from scipy import sparse

from segtool.core.arrays import Floats, Ints

BLOCK_ENTRIES = 1 << 17  # A block of distances this large stays in the processor's cache.
_TREE_DIMENSIONS = 10  # Past this a k-d tree visits most of its leaves anyway.
_TREE_PAIRS = 2_000_000  # Below this, comparing all pairs is quicker than building a tree.
_MIN_WEIGHT = 1e-10  # An edge that underflowed to zero would cut the graph.
_MIN_BLOCK_ROWS = 64  # With fewer, Python's own overhead outweighs the cache.
_GAP_SAMPLES = 1000  # So many labelled samples are enough to measure the gap between classes.


def squared_distances(rows: Floats, columns: Floats) -> Floats:
    """Return |row - column|^2 for every pair, by one matrix product."""
    squares: Floats = rows @ (-2 * columns.T)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", columns, columns)
    np.maximum(squares, 0, out=squares)
    return squares


def nearest(samples: Floats, queries: Floats, count: int) -> tuple[Ints, Floats]:
    """Return each query's `count` nearest samples and their squared distances, nearest first."""
    if samples.shape[1] <= _TREE_DIMENSIONS and len(samples) * len(queries) > _TREE_PAIRS:
        from scipy.spatial import KDTree  # Slow to import, and the default never gets here.

        distances, neighbors = KDTree(samples).query(queries, k=count)
        return neighbors.reshape(-1, count), distances.reshape(-1, count) ** 2
    indices = np.empty((len(queries), count), np.intp)
    squares = np.empty((len(queries), count))
    # Far from the origin, the matrix product would lose small distances to rounding.
    centre = samples.mean(axis=0)
    columns = samples - centre
    lengths = np.einsum("ij,ij->i", columns, columns)
    columns *= -2
    step = max(BLOCK_ENTRIES // len(samples), _MIN_BLOCK_ROWS)
    for start in range(0, len(queries), step):
        rows = queries[start : start + step] - centre
        block = rows @ columns.T
        block += lengths
        each = np.arange(len(rows))
        for rank in range(count):  # For a few neighbours, this beats a partial sort.
            best = block.argmin(axis=1)
            indices[start : start + step, rank] = best
            squares[start : start + step, rank] = block[each, best]
            block[each, best] = np.inf
        squares[start : start + step] += np.einsum("ij,ij->i", rows, rows)[:, None]
    return indices, np.maximum(squares, 0)


def neighbors_of(samples: Floats, count: int) -> tuple[Ints, Floats]:
    """Return each sample's nearest other samples: `count` of them, or all if there are fewer."""
    count = min(count, len(samples) - 1)
    indices, squares = nearest(samples, samples, count + 1)
    # Among identical samples, a sample need not come first in its own list, or be in it at all.
    dropped = indices == np.arange(len(samples))[:, None]
    dropped[~dropped.any(axis=1), -1] = True
    return indices[~dropped].reshape(-1, count), squares[~dropped].reshape(-1, count)


def from_rows(indices: Ints, weights: Floats) -> sparse.csr_array:
    """Return the (n, n) matrix whose row i holds weights[i] in the columns indices[i]."""
    size, count = indices.shape
    starts = np.arange(size + 1) * count
    return sparse.csr_array((weights.ravel(), indices.ravel(), starts), shape=(size, size))


def directed_graph(samples: Floats, neighbors: int, sigma: float) -> sparse.csr_array:
    """Return exp(-|xi - xj|^2 / sigma^2) for each j among i's neighbours."""
    indices, squares = neighbors_of(samples, neighbors)
    return from_rows(indices, np.maximum(np.exp(-squares / sigma**2), _MIN_WEIGHT))


def knn_graph(samples: Floats, neighbors: int, sigma: float) -> sparse.csr_array:
    """Join two samples if either is the other's neighbour. An infinite sigma gives 0/1 weights."""
    directed = directed_graph(samples, neighbors, sigma)
    return directed.maximum(directed.T).tocsr()


def mean_distance(samples: Floats) -> float:
    """Return the mean distance between samples, from at most 500 of them, evenly spaced."""
    some = samples[:: -(-len(samples) // 500)]
    some = some - some.mean(axis=0)
    mean = np.sqrt(squared_distances(some, some)).sum() / (len(some) * (len(some) - 1))
    return float(mean) or 1.0  # Identical samples: any bandwidth gives the same graph.


def class_gap(samples: Floats, labels: Ints) -> float:
    """Return how far a typical class reaches from all other classes, by some of its labels."""
    rows = [np.flatnonzero(labels == k) for k in range(int(labels.max()) + 1)]
    some = np.concatenate(
        [members[:: len(members) * len(rows) // _GAP_SAMPLES + 1] for members in rows]
    )
    centred = samples[some] - samples[some].mean(axis=0)
    owners = labels[some]
    gaps = np.where(owners[:, None] == owners, np.inf, squared_distances(centred, centred)).min(
        axis=1
    )
    return float(np.median([gaps[owners == k].max() for k in range(len(rows))]) ** 0.5)
