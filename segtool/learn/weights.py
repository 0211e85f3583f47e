"""Graphs whose weights are learned: LNP's reconstructions and RMGT's balanced matrix."""

import numpy as np
from scipy import sparse

from segtool.core.arrays import Floats
from segtool.learn.graph import directed_graph, from_rows, neighbors_of

_SELF_WEIGHT = 1e-2  # A positive diagonal guarantees that the scaling below exists.
# Scaling stops once every row sums to 1 within this, or after so many steps.
_TOLERANCE = 1e-9
_MAX_STEPS = 2000


def reconstruction_graph(samples: Floats, neighbors: int, ridge: float) -> sparse.csr_array:
    """Write each sample as a convex mix of its neighbours: min w'G w, sum(w) = 1, w >= 0."""
    from scipy.optimize import nnls  # Slow to import, and no other method needs it.

    indices, _ = neighbors_of(samples, neighbors)
    identity = np.eye(indices.shape[1])
    ones = np.ones(indices.shape[1])
    weights = np.empty(indices.shape)
    for row, around in enumerate(indices):
        offsets = samples[around] - samples[row]
        gram = offsets @ offsets.T
        # With G = R'R, the problem is non-negative least squares for R v = inv(R') 1.
        lower = np.linalg.cholesky(gram / (gram.trace() or 1.0) + ridge * identity)
        mix = nnls(lower.T, np.linalg.solve(lower, ones))[0]
        weights[row] = mix / mix.sum()
    graph = from_rows(indices, weights)
    graph.eliminate_zeros()  # A neighbour with no weight carries no label.
    return graph


def doubly_stochastic_graph(samples: Floats, neighbors: int, sigma: float) -> sparse.csr_array:
    """Scale A + A', in which mutual neighbours count twice, so that every row sums to 1.

    Liu and Chang project onto the doubly stochastic matrices, which makes the graph dense.
    Scaling rows and columns keeps it sparse.
    """
    directed = directed_graph(samples, neighbors, sigma)
    start = directed + directed.T
    start = start + sparse.diags_array(_SELF_WEIGHT * start.sum(axis=1))
    scale = np.ones(len(samples))
    for _ in range(_MAX_STEPS):
        sums = scale * (start @ scale)
        if np.abs(sums - 1).max() < _TOLERANCE:
            break
        scale /= np.sqrt(sums)
    return (sparse.diags_array(scale) @ start @ sparse.diags_array(scale)).tocsr()
