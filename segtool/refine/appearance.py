"""How much superpixels look alike."""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.features.superpixels import Superpixels
from segtool.refine.weights import Weights

TINY = 1e-6
_LANDMARKS = 160


def appearance(superpixels: Superpixels, weights: Weights) -> Floats:
    """Return (d, n) features, in which distance follows the chance of being different things."""
    context = toned(superpixels.context, weights.context_lightness, weights)
    rows = np.concatenate(
        [
            toned(superpixels.colours, weights.lightness, weights),
            weights.context * context,
            weights.texture * superpixels.texture[None],
        ]
    )
    centred: Floats = rows - np.mean(rows, axis=1, keepdims=True)
    return centred


class Palette:
    """Spreads each superpixel over the landmarks that it resembles, in place of n x n pairs."""

    def __init__(self, rows: Floats) -> None:
        landmarks = evenly(np.arange(rows.shape[1]), _LANDMARKS)
        self._closeness = np.square(np.square(np.reciprocal(1 + np.abs(squares(rows, landmarks)))))
        self._totals = np.ones(len(landmarks), np.float32) @ self._closeness

    def holdings(self, masses: Floats, fairness: float) -> Floats:
        """Return each class's share of every one's look-alikes. Fairness helps small classes."""
        sizes = np.sum(masses, axis=1, keepdims=True) / np.sum(masses) + 1e-3
        held = (masses / self._totals) @ self._closeness.T / sizes**fairness
        spread: Floats = (held / (np.sum(held, axis=0) + TINY)) @ self._closeness / self._totals
        return spread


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


def toned(colours: Floats, lightness: float, weights: Weights) -> Floats:
    """Discount what shading does: it scales lightness and chroma together."""
    shade = np.maximum(colours[:1], 0) + weights.shade_floor
    chroma = np.sqrt(np.sum(colours[1:] ** 2, axis=0))
    hues = colours[1:] / (1 + weights.saturation * chroma) / shade**weights.shade_chroma
    return np.concatenate([lightness * shade**weights.shade_power, hues])


def nearest_squares(rows: Floats, examples: list[Ints]) -> Floats:
    """Return each superpixel's squared distance to the nearest of each class's examples."""
    least: Floats = np.maximum(
        np.stack([np.min(squares(rows, some), axis=0) for some in examples]), 0
    )
    return least
