"""Label propagation over a sparse graph.

A sample that no label can reach takes the class of the nearest labelled sample.
"""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from segtool.core.arrays import Bools, Floats, Ints
from segtool.learn.graph import nearest
from segtool.learn.labels import as_probabilities, one_hot

_DIRECT_SIZE = 6000  # A larger kNN graph can fill its factors in until they are nearly dense.
_MAX_STEPS = 5000
# What the iterative solver, and the direct one, still get right.
_FAINT = 1e-4
_VANISHING = 1e-200


def gfhf(samples: Floats, labels: Ints, weights: sparse.csr_array) -> Floats:
    """Harmonic functions: F_U = inv(D_UU - W_UU) W_UL Y_L."""
    scores, free = _with_fallback(samples, labels, weights)
    if free.any():
        system = csgraph.laplacian(weights).tocsr()[free][:, free]
        scores[free] = _solve(system, weights[free] @ one_hot(labels))
    return scores


def lgc(samples: Floats, labels: Ints, weights: sparse.csr_array, alpha: float) -> Floats:
    """Local and global consistency: F = inv(I - alpha D^-1/2 W D^-1/2) Y, rows scaled to 1."""
    scale = sparse.diags_array(weights.sum(axis=1) ** -0.5)
    return spread(samples, labels, (scale @ weights @ scale).tocsr(), alpha)


def spread(samples: Floats, labels: Ints, step: sparse.csr_array, alpha: float) -> Floats:
    """Return the limit of F <- alpha step F + (1 - alpha) Y, with rows scaled to sum to 1."""
    scores, free = _with_fallback(samples, labels, step)
    reached = free | (labels >= 0)
    system = (sparse.eye_array(len(labels)) - alpha * step).tocsr()
    # Scores fall off with every hop, until the solver's error swamps them. So the faint rows are
    # solved again by themselves, from the rows beside them, at a scale of their own.
    rows = np.flatnonzero(reached)
    system = system[rows][:, rows]
    right = one_hot(labels)[rows]
    while len(rows):
        solved = _solve(system, right / (right.max() or 1))
        peaks = solved.max(axis=1)
        clear = peaks >= peaks.max() * (_FAINT if len(rows) > _DIRECT_SIZE else _VANISHING)
        scores[rows[clear]] = as_probabilities(solved[clear])
        right = right[~clear] / (right.max() or 1) - system[~clear][:, clear] @ solved[clear]
        system = system[~clear][:, ~clear]
        rows = rows[~clear]
    return scores


def rmgt(samples: Floats, labels: Ints, weights: sparse.csr_array, priors: Floats) -> Floats:
    """Minimise trace(F' Lap F) with F_L = Y_L, F 1 = 1 and F' 1 = n priors."""
    scores, free = _with_fallback(samples, labels, weights)
    if free.any():
        right = np.column_stack([weights[free] @ one_hot(labels), np.ones(int(free.sum()))])
        solved = _solve(csgraph.laplacian(weights).tocsr()[free][:, free], right)
        scores[free] = solved[:, :-1]
        slack = solved[:, -1]
        scores[free] += np.outer(slack / slack.sum(), len(labels) * priors - scores.sum(axis=0))
    return scores


def _with_fallback(
    samples: Floats, labels: Ints, weights: sparse.csr_array
) -> tuple[Floats, Bools]:
    """Return scores for labelled and unreachable samples, and which are left to solve for."""
    labelled = np.flatnonzero(labels >= 0)
    # Row i listens to its columns, so labels travel along the transpose.
    hops = csgraph.dijkstra(weights.T, indices=labelled, min_only=True, unweighted=True)
    scores = one_hot(labels)
    cut_off = np.isinf(hops)
    if cut_off.any():
        scores[cut_off] = scores[labelled[nearest(samples[labelled], samples[cut_off], 1)[0][:, 0]]]
    return scores, ~cut_off & (labels < 0)


def _solve(system: sparse.csr_array, right: Floats) -> Floats:
    """Solve a diagonally dominant system for each column of `right`."""
    if system.shape[0] <= _DIRECT_SIZE:
        factors = linalg.splu(
            system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
        return np.asarray(factors.solve(right))
    solver = linalg.cg if abs(system - system.T).max() < 1e-12 else linalg.lgmres
    jacobi = sparse.diags_array(1 / system.diagonal())
    runs = [solver(system, column, rtol=1e-10, maxiter=_MAX_STEPS, M=jacobi) for column in right.T]
    if any(status for _, status in runs):
        warnings.warn(
            "Label propagation did not converge; raise graph.sigma or graph.neighbors.",
            RuntimeWarning,
            stacklevel=2,
        )
    return np.column_stack([solution for solution, _ in runs])
