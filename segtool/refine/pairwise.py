"""The pairwise weights: a contrast-sensitive Potts model on the region graph."""

import numpy as np

from segtool.core.arrays import Floats
from segtool.features.superpixels import Superpixels
from segtool.refine.appearance import TINY, toned
from segtool.refine.weights import Weights


def pairwise_weights(superpixels: Superpixels, contrast: Floats, weights: Weights) -> Floats:
    """Return the cost of a boundary along each border: its length, and less along an edge."""
    flatness = 1 / (1 + (contrast / weights.pairwise_contrast) ** weights.pairwise_power)
    pairwise: Floats = superpixels.lengths * (flatness + weights.pairwise_floor)
    return pairwise


def border_contrast(superpixels: Superpixels, weights: Weights) -> Floats:
    """Return how much each border looks like an object's edge, 1 on average."""
    share = superpixels.lengths / superpixels.lengths.sum()

    def relative(values: Floats) -> Floats:
        ratios: Floats = (values + 1e-3) / np.sum((values + 1e-3) * share)
        return ratios

    colour = across(superpixels, toned(superpixels.colours, weights.edge_lightness, weights))
    context = across(
        superpixels, toned(superpixels.context, weights.edge_context_lightness, weights)
    )
    one, other = (
        superpixels.texture[superpixels.graph.first],
        superpixels.texture[superpixels.graph.second],
    )
    return relative(
        relative(colour) ** weights.edge_colour
        * relative(context) ** weights.edge_context
        * relative(superpixels.steps) ** weights.edge_step
        * np.exp(weights.edge_texture_change * np.abs(one - other))
        / np.exp(weights.edge_texture * (one + other) / 2)  # Amid texture, steps mean little.
    )


def across(superpixels: Superpixels, rows: Floats) -> Floats:
    """Return the distance between the two sides of each border."""
    steps = np.take(rows, superpixels.graph.first, axis=1) - np.take(
        rows, superpixels.graph.second, axis=1
    )
    gaps: Floats = np.sqrt(np.sum(np.square(steps), axis=0) + TINY**2)
    return gaps
