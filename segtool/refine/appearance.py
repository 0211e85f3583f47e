"""How much regions look alike, and how much their borders look like edges.

benchmarks/fit_weights.py differentiates this module, so it changes no array in place.
"""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.features.superpixels import Regions
from segtool.refine.weights import Weights

TINY = 1e-6
_LANDMARKS = 160


def appearance(regions: Regions, weights: Weights) -> Floats:
    """Return (d, n) features, in which distance follows the chance of being different things."""
    around = _toned(regions.surroundings, weights.surroundings_lightness, weights)
    rows = np.concatenate(
        [
            _toned(regions.colours, weights.lightness, weights),
            weights.surroundings * around,
            weights.texture * regions.texture[None],
        ]
    )
    centred: Floats = rows - np.mean(rows, axis=1, keepdims=True)
    return centred


def border_contrast(regions: Regions, weights: Weights) -> Floats:
    """Return how much each border looks like an object's edge, 1 on average."""
    share = regions.lengths / regions.lengths.sum()

    def relative(values: Floats) -> Floats:
        ratios: Floats = (values + 1e-3) / np.sum((values + 1e-3) * share)
        return ratios

    colour = across(regions, _toned(regions.colours, weights.edge_lightness, weights))
    around = across(regions, _toned(regions.surroundings, weights.edge_around_lightness, weights))
    one, other = regions.texture[regions.mesh.first], regions.texture[regions.mesh.second]
    return relative(
        relative(colour) ** weights.edge_colour
        * relative(around) ** weights.edge_around
        * relative(regions.steps) ** weights.edge_step
        * np.exp(weights.edge_texture_change * np.abs(one - other))
        / np.exp(weights.edge_texture * (one + other) / 2)  # Amid texture, steps mean little.
    )


class Palette:
    """Spreads each region over the landmark regions that it resembles, in place of n x n pairs."""

    def __init__(self, rows: Floats) -> None:
        landmarks = evenly(np.arange(rows.shape[1]), _LANDMARKS)
        self._closeness = np.square(np.square(np.reciprocal(1 + np.abs(squares(rows, landmarks)))))
        self._totals = np.ones(len(landmarks), np.float32) @ self._closeness

    def holdings(self, masses: Floats, fairness: float) -> Floats:
        """Return each class's share of each region's look-alikes. Fairness helps small classes."""
        sizes = np.sum(masses, axis=1, keepdims=True) / np.sum(masses) + 1e-3
        held = (masses / self._totals) @ self._closeness.T / sizes**fairness
        shares: Floats = (held / (np.sum(held, axis=0) + TINY)) @ self._closeness / self._totals
        return shares


def across(regions: Regions, rows: Floats) -> Floats:
    """Return the distance between the two sides of each border."""
    steps = np.take(rows, regions.mesh.first, axis=1) - np.take(rows, regions.mesh.second, axis=1)
    gaps: Floats = np.sqrt(np.sum(np.square(steps), axis=0) + TINY**2)
    return gaps


def evenly(indices: Ints, most: int) -> Ints:
    """Return at most so many of the indices, evenly spaced."""
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(np.intp)]


def squares(rows: Floats, some: Ints) -> Floats:
    """Return (some, n) squared distances between columns, by one matrix product."""
    lengths = np.sum(np.square(rows), axis=0, keepdims=True)
    ones = np.ones((1, rows.shape[1]), np.float32)
    chosen = np.concatenate([-2 * rows, ones, lengths])[:, some]
    products: Floats = chosen.T @ np.concatenate([rows, lengths, ones])
    return products


def _toned(colours: Floats, lightness: float, weights: Weights) -> Floats:
    """Discount what shading does: it scales lightness and chroma together."""
    shade = np.maximum(colours[:1], 0) + weights.shade_floor
    chroma = np.sqrt(np.sum(colours[1:] ** 2, axis=0))
    hues = colours[1:] / (1 + weights.saturation * chroma) / shade**weights.shade_chroma
    return np.concatenate([lightness * shade**weights.shade_power, hues])
