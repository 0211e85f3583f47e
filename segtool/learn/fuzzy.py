"""Fuzzy C-means with fuzzifier 2, and its two semi-supervised forms.

Arrays are (clusters, n) inside, so that every sum over clusters runs along contiguous rows.
"""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.learn.graph import squared_distances
from segtool.learn.labels import one_hot

_MIN_SQUARE = 1e-20  # For a sample that lies on a centre.
# In standard deviations: how far starting centres are moved apart, in case two are equal.
_JITTER = 0.01


@dataclass(frozen=True)
class Clustering:
    """Centres (clusters, d), memberships (n, clusters), and J = sum of u^2 d^2."""

    centres: Floats
    memberships: Floats
    objective: float
    iterations: int


def memberships_of(samples: Floats, centres: Floats) -> Floats:
    """Return u_ij = d_ij^-2 / sum_k d_kj^-2, shaped (n, clusters)."""
    closeness = 1 / np.maximum(squared_distances(centres, samples), _MIN_SQUARE)
    memberships: Floats = closeness / closeness.sum(axis=0)
    return memberships.T


@dataclass(frozen=True)
class Memberships:
    """A clustering as a scorer."""

    centres: Floats

    def __call__(self, queries: Floats) -> Floats:
        return memberships_of(queries, self.centres)


def fcm(
    samples: Floats,
    clusters: int,
    rng: np.random.Generator,
    *,
    restarts: int,
    tolerance: float,
    iterations: int,
) -> Clustering:
    """Cluster from `restarts` random starts, and keep the run with the lowest objective."""
    runs = []
    for _ in range(restarts):
        # Means of a few samples, so that two starts rarely coincide where many samples do.
        centres = samples[rng.integers(len(samples), size=(clusters, 3))].mean(axis=1)
        centres += rng.normal(size=centres.shape) * _JITTER * samples.std(axis=0)
        runs.append(_alternate(samples, centres, None, 0.0, 0.0, tolerance, iterations))
    return min(runs, key=lambda run: run.objective)


def supervised_fcm(
    samples: Floats,
    labels: Ints,
    *,
    alpha: float,
    centre_alpha: float,
    tolerance: float,
    iterations: int,
) -> Clustering:
    """Cluster with one centre a class, started at the mean of its labelled samples.

    A labelled sample's memberships are (g + alpha f) / (1 + alpha), and it weighs
    1 + centre_alpha in the centres. Both zero is FCM; centre_alpha = 0 is SFCM; both equal is
    SSFCM, as reconstructed from its paper's prose.
    """
    targets = one_hot(labels).T
    centres = targets @ samples / targets.sum(axis=1, keepdims=True)
    return _alternate(samples, centres, targets, alpha, centre_alpha, tolerance, iterations)


def _alternate(
    samples: Floats,
    centres: Floats,
    targets: Floats | None,
    alpha: float,
    centre_alpha: float,
    tolerance: float,
    iterations: int,
) -> Clustering:
    origin = samples.mean(axis=0)
    columns = np.ascontiguousarray((samples - origin).T)
    lengths = np.einsum("ij,ij->j", columns, columns)
    centres = centres - origin
    labelled = 0.0 if targets is None else targets.sum(axis=0)

    def assign(centres: Floats) -> tuple[Floats, Floats]:
        squares = (-2 * centres) @ columns + lengths
        squares += (centres * centres).sum(axis=1, keepdims=True)
        memberships = 1 / np.maximum(squares, _MIN_SQUARE, out=squares)
        memberships /= memberships.sum(axis=0)
        if targets is not None:
            memberships = (memberships + alpha * targets) / (1 + alpha * labelled)
        return memberships, squares

    steps = 0
    moved = np.inf
    while steps < iterations and moved > tolerance:
        weights = assign(centres)[0] ** 2 * (1 + centre_alpha * labelled)
        updated = weights @ columns.T / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        steps = steps + 1
        moved = np.abs(updated - centres).max()
        centres = updated
    memberships, squares = assign(centres)
    return Clustering(
        centres + origin, memberships.T, float((memberships**2 * squares).sum()), steps
    )
