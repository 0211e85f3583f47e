"""Distances from sets of superpixels, which the foreground and correction networks take as cues."""

from functools import cached_property

import numpy as np

from segtool.core.arrays import TINY, Array, Bools, Floats
from segtool.core.scores import log_odds
from segtool.features.cache import ImageFeatures
from segtool.features.superpixels import Superpixels
from segtool.refine.appearance import (
    AppearanceModel,
    appearance_of,
    examples_of,
    nearest_squared_distances,
)
from segtool.refine.fitted import WEIGHTS
from segtool.refine.pairwise import across_borders, border_contrast, conductances, pairwise_weights
from segtool.refine.solvers import ABSORBING, Solvers

# Geodesic distances count borders of average contrast. These bound them before the logarithm.
_MIN_GEODESIC = 0.1
_MAX_GEODESIC = 1e3
# Likewise: a hundredth of the image's side or, in appearance, about the noise of a photo.
_MIN_DISTANCE = 0.01
# The kernel widths, in appearance and in image sides, of a global model and of a local one.
_MODEL_WIDTHS = ((0.004, 2), (0.012, 0.1))


class Distances:
    """They depend on the image alone. A set is (n,) booleans, and each result is (n,)."""

    def __init__(self, superpixels: Superpixels) -> None:
        self.superpixels = superpixels
        self.solvers = Solvers(superpixels.graph)
        self.appearance = appearance_of(superpixels, WEIGHTS)
        contrast = border_contrast(superpixels, WEIGHTS)
        spatial_step = across_borders(superpixels, superpixels.positions)
        self._pairwise = pairwise_weights(superpixels, contrast, WEIGHTS)
        self._costs = contrast**WEIGHTS.geodesic_power + WEIGHTS.geodesic_distance * spatial_step
        self._conductances = conductances(superpixels, contrast, WEIGHTS)

    @cached_property
    def appearance_models(self) -> list[AppearanceModel]:
        """Return a model of the whole image, and a local one."""
        positions = self.superpixels.positions
        return [
            AppearanceModel(np.concatenate([self.appearance / colour, positions / spatial]))
            for colour, spatial in _MODEL_WIDTHS
        ]

    def geodesic(self, *sets: Bools) -> Floats:
        """Return (sets, n), the logarithm of the geodesic distance from each set."""
        distances = self.solvers.geodesic_distances(self._costs, np.where(sets, TINY, np.inf))
        return np.asarray(np.log(np.minimum(distances, _MAX_GEODESIC) + _MIN_GEODESIC))

    def in_space(self, members: Bools) -> Floats:
        """Return the logarithm of the distance to the nearest member."""
        return _log_nearest(self.superpixels.positions, members)

    def in_appearance(self, members: Bools) -> Floats:
        """Return the logarithm of the distance to the member that looks most alike."""
        return _log_nearest(self.appearance, members)

    def random_walk(self, members: Array, rivals: Array, strength: float = ABSORBING) -> Floats:
        """Return the log-odds that a random walk ends in the first of two sets, soft or not."""
        sinks = strength * np.array([members, rivals], np.float32) + TINY
        return log_odds(self.solvers.random_walk(self._conductances, sinks)[0])

    def diffused(self, sources: Floats, decay: float) -> Floats:
        """Spread (rows, n) amounts within like areas. A row of the areas themselves gives 1."""
        solve = self.solvers.factored(self._conductances, decay * self.superpixels.areas)
        return np.asarray(solve(decay * sources.T.astype(np.float64)).T, np.float32)

    def smoothed(self, odds: Floats, smoothness: float) -> Floats:
        """Return log-odds after a graph cut."""
        pairwise = smoothness * self._pairwise
        return np.asarray(self.solvers.relaxed_cut(self.superpixels.areas, pairwise, odds[None])[0])


def distances_of(features: ImageFeatures) -> Distances:
    """Return an image's distances, which are made once."""
    return features.cached("distances", lambda: Distances(features.superpixels()))


def _log_nearest(features: Floats, members: Array) -> Floats:
    if not members.any():
        return np.zeros(len(members), np.float32)
    (squares,) = nearest_squared_distances(features, [examples_of(members)])
    return np.asarray(np.log(squares + _MIN_DISTANCE**2) / 2)
