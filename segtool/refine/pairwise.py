"""The pairwise weights: a contrast-sensitive Potts model on the region graph."""

import numpy as np

from segtool.core.arrays import TINY, Floats
from segtool.features.superpixels import Superpixels
from segtool.refine.appearance import without_shading
from segtool.refine.fitted import Weights

# A tenth of a step in CIELAB, which nobody sees. It keeps the contrast of a flat image finite.
_MIN_DIFFERENCE = 1e-3


def pairwise_weights(superpixels: Superpixels, contrast: Floats, weights: Weights) -> Floats:
    """Return the cost of a boundary along each border: its length, and less along an edge."""
    flatness = 1 / (1 + (contrast / weights.pairwise_contrast) ** weights.pairwise_power)
    pairwise: Floats = superpixels.lengths * (flatness + weights.pairwise_floor)
    return pairwise


def conductances(superpixels: Superpixels, contrast: Floats, weights: Weights) -> Floats:
    """Return how readily a random walk crosses each border."""
    resistance = contrast**weights.walk_power + weights.walk_contrast_floor
    conductance: Floats = superpixels.lengths / resistance
    return conductance


def border_contrast(superpixels: Superpixels, weights: Weights) -> Floats:
    """Return how much each border looks like an object's edge, 1 on average."""
    length_shares = superpixels.lengths / superpixels.lengths.sum()

    def over_mean(values: Floats) -> Floats:
        values = values + _MIN_DIFFERENCE
        ratios: Floats = values / np.sum(values * length_shares)
        return ratios

    colours = without_shading(superpixels.colours, weights.edge_lightness, weights)
    context = without_shading(superpixels.context, weights.edge_context_lightness, weights)
    first_texture = superpixels.texture[superpixels.graph.first]
    second_texture = superpixels.texture[superpixels.graph.second]
    return over_mean(
        over_mean(across_borders(superpixels, colours)) ** weights.edge_colour
        * over_mean(across_borders(superpixels, context)) ** weights.edge_context
        * over_mean(superpixels.steps) ** weights.edge_step
        * np.exp(weights.edge_texture_change * np.abs(first_texture - second_texture))
        # Amid texture, a step means little.
        / np.exp(weights.edge_texture * (first_texture + second_texture) / 2)
    )


def across_borders(superpixels: Superpixels, features: Floats) -> Floats:
    """Return the distance between the (d, n) features on the two sides of each border."""
    first = np.take(features, superpixels.graph.first, axis=1)
    second = np.take(features, superpixels.graph.second, axis=1)
    distances: Floats = np.sqrt(np.sum(np.square(first - second), axis=0) + TINY**2)
    return distances
