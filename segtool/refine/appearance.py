"""How much superpixels look alike."""

import numpy as np

from segtool.core.arrays import TINY, Floats, Ints, evenly_spaced
from segtool.features.superpixels import Superpixels
from segtool.refine.fitted import Weights

# Superpixels of a set that every other one is compared with. More cost time, and change little.
MAX_EXAMPLES = 100
# Superpixels that stand for all in an appearance model, about one in sixteen.
_LANDMARKS = 160
# Added to a class's share of the image, so that a class that has vanished divides nothing by zero.
_MIN_CLASS_SHARE = 1e-3


def appearance_of(superpixels: Superpixels, weights: Weights) -> Floats:
    """Return (d, n) features, in which distance follows the chance of being different things."""
    colours = without_shading(superpixels.colours, weights.lightness, weights)
    context = without_shading(superpixels.context, weights.context_lightness, weights)
    texture = superpixels.texture[None]
    features = np.concatenate([colours, weights.context * context, weights.texture * texture])
    centred: Floats = features - np.mean(features, axis=1, keepdims=True)
    return centred


def without_shading(colours: Floats, lightness: float, weights: Weights) -> Floats:
    """Discount what shading does: it scales lightness and chroma together."""
    shade = np.maximum(colours[:1], 0) + weights.shading_floor
    chroma = np.sqrt(np.sum(colours[1:] ** 2, axis=0))
    hues = colours[1:] / (1 + weights.saturation * chroma) / shade**weights.shading_chroma
    return np.concatenate([lightness * shade**weights.shading_power, hues])


class AppearanceModel:
    """A kernel density model of colour and position, which does the job of GrabCut's mixtures.

    Each superpixel is spread over the landmarks that it resembles, in place of n x n pairs.
    """

    def __init__(self, features: Floats) -> None:
        """`features` is (d, n), in units of the kernel's width."""
        landmarks = evenly_spaced(np.arange(features.shape[1]), _LANDMARKS)
        squares = np.abs(squared_distances(features, landmarks))
        self._kernel = np.square(np.square(np.reciprocal(1 + squares)))
        self._totals = np.ones(len(landmarks), np.float32) @ self._kernel

    def class_shares(self, areas: Floats, balance: float = 0) -> Floats:
        """Return each class's share of each superpixel's look-alikes, given (classes, n) areas.

        At a `balance` of 1, a small class counts as much as a large one.
        """
        sizes = np.sum(areas, axis=1, keepdims=True) / np.sum(areas) + _MIN_CLASS_SHARE
        at_landmarks = (areas / self._totals) @ self._kernel.T / sizes**balance
        at_landmarks = at_landmarks / (np.sum(at_landmarks, axis=0) + TINY)
        shares: Floats = at_landmarks @ self._kernel / self._totals
        return shares


def examples_of(members: Floats) -> Ints:
    """Return a few of the superpixels whose value is not zero."""
    return evenly_spaced(np.flatnonzero(members), MAX_EXAMPLES)


def squared_distances(features: Floats, examples: Ints) -> Floats:
    """Return (examples, n) squared distances between columns, by one matrix product."""
    lengths = np.sum(np.square(features), axis=0, keepdims=True)
    ones = np.ones((1, features.shape[1]), np.float32)
    left = np.concatenate([-2 * features, ones, lengths])[:, examples]
    products: Floats = left.T @ np.concatenate([features, lengths, ones])
    return products


def nearest_squared_distances(features: Floats, examples: list[Ints]) -> Floats:
    """Return each superpixel's squared distance to the nearest of each class's examples."""
    nearest = [np.min(squared_distances(features, indices), axis=0) for indices in examples]
    squares: Floats = np.maximum(np.stack(nearest), 0)
    return squares
