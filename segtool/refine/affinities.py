"""What an image alone says about its superpixels, as the fitted networks measure it."""

import numpy as np

from segtool.core.arrays import Array, Bools, Floats
from segtool.features.superpixels import Superpixels
from segtool.refine.appearance import TINY, appearance, evenly, nearest_squares
from segtool.refine.pairwise import across, border_contrast, pairwise_weights
from segtool.refine.solvers import Solvers
from segtool.refine.weights import Weights

_MOST_EXAMPLES = 100
_PULL = 1e3
_FAR = 1e3  # For the distance to nothing.


class Affinities:
    """Distances from sets of superpixels. A set is (n,) booleans, and each result is (n,)."""

    def __init__(self, superpixels: Superpixels, weights: Weights) -> None:
        self.superpixels, self.solvers = superpixels, Solvers(superpixels.graph)
        self.looks = appearance(superpixels, weights)
        contrast, spans = (
            border_contrast(superpixels, weights),
            across(superpixels, superpixels.positions),
        )
        self.pairwise = pairwise_weights(superpixels, contrast, weights)
        self._costs = contrast**weights.path_power + weights.path_span * spans
        self._conductances = superpixels.lengths / (
            contrast**weights.walk_power + weights.walk_floor
        )

    def paths(self, *sets: Bools) -> Floats:
        """Return the logarithm of the geodesic distance from each set."""
        found = self.solvers.geodesic_distances(self._costs, np.where(sets, TINY, np.inf))
        return np.asarray(np.log(np.minimum(found, _FAR) + 0.1))

    def gap(self, members: Bools) -> Floats:
        """Return the logarithm of the distance in the image."""
        return _nearest(self.superpixels.positions, members, 0.01)

    def unlikeness(self, members: Bools) -> Floats:
        """Return the logarithm of the distance in appearance."""
        return _nearest(self.looks, members, 0.01)

    def walk(self, own: Array, rivals: Array, pull: float = _PULL) -> Floats:
        """Return the log-odds that a random walk ends in the first of two sets, soft or not."""
        sources = pull * np.array([own, rivals], np.float32) + TINY
        return log_odds(self.solvers.random_walk(self._conductances, sources)[0])

    def rim(self, members: Bools) -> Bools:
        """Return the members that touch any other superpixel."""
        return members & self.superpixels.graph.grown(~members)

    def cut(self, margins: Floats, smoothness: float) -> Floats:
        """Return (rows, n) log-odds, smoothed. Two rows are taken as each other's negative."""
        return self.solvers.relaxed_cut(self.superpixels.areas, smoothness * self.pairwise, margins)


def log_odds(chances: Floats) -> Floats:
    """Return log(p / (1 - p)), within about 7 of zero."""
    chances = np.clip(chances, 1e-3, 1 - 1e-3)
    return np.asarray(np.log(chances / (1 - chances)))


def _nearest(rows: Floats, members: Bools, floor: float) -> Floats:
    if not members.any():
        return np.zeros(len(members), np.float32)
    least = nearest_squares(rows, [evenly(np.flatnonzero(members), _MOST_EXAMPLES)])[0]
    return np.asarray(np.log(least + floor**2) / 2)
