"""Choose the few unlabelled samples that are worth labelling through the graph."""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.learn.graph import squared_distances


def border_samples(samples: Floats, centres: Floats, count: int) -> Ints:
    """Return samples that are both far from their own centre and near another.

    The paper intersects two sorted lists. Scoring each sample by the worse of its two ranks is
    the same, with the lists as long as it takes to find `count`.
    """
    squares = squared_distances(samples, centres)
    to_nearest, other = np.partition(squares, 1, axis=1)[:, :2].T
    chosen = []
    for members, share in _clusters(squares, count):
        worse_rank = np.maximum(_ranks(-to_nearest[members]), _ranks(other[members]))
        chosen.append(members[np.argsort(worse_rank, kind="stable")[:share]])
    return np.concatenate(chosen)


def centre_samples(samples: Floats, centres: Floats, count: int) -> Ints:
    """Return the samples nearest to each centre."""
    squares = squared_distances(samples, centres)
    to_nearest = squares.min(axis=1)
    return np.concatenate(
        [
            members[np.argsort(to_nearest[members], kind="stable")[:share]]
            for members, share in _clusters(squares, count)
        ]
    )


def _clusters(squares: Floats, count: int) -> list[tuple[Ints, int]]:
    """Return each cluster's members and its even share of `count`, so that no side is left out."""
    owner = squares.argmin(axis=1)
    clusters = squares.shape[1]
    return [(np.flatnonzero(owner == k), (count + k) // clusters) for k in range(clusters)]


def _ranks(values: Floats) -> Ints:
    ranks = np.empty(len(values), np.intp)
    ranks[np.argsort(values, kind="stable")] = np.arange(len(values))
    return ranks
