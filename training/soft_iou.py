"""Fit a small network so that its masks have a high IoU.

Under cross-entropy, one flooded image outweighs many good ones, and the network grows timid: from
one click it scored 0.1 lower.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam
from autograd.tracer import getval
from numpy.random import Generator

from segtool.core.arrays import TINY, Array
from segtool.learn.network import Network
from training.parallel import parallel_map
from training.perceptron import as_one_network, scaling_of

_ROWS_PER_MASK = 300
_MASKS_PER_BATCH = 24
# Each gets an equal part of the steps.
_LEARNING_RATES = (0.01, 0.005, 0.002, 0.0005)
# The loss is the logarithm of this less the IoU, so that a gain counts for more on a good mask.
_IOU_OFFSET = 1.3
# Some cross-entropy keeps the outputs meaningful as log-odds.
_CROSS_ENTROPY_WEIGHT = 0.17
_WEIGHT_DECAY = 2e-5


class Mask(NamedTuple):
    """Some rows of one example: (n, cues), and the object and the rest that each stands for.

    Both are in units of the object's area.
    """

    cues: Array
    inside: Array
    outside: Array


def sampled_mask(
    cues: Array, inside: Array, outside: Array, interest: Array, rng: Generator
) -> Mask:
    """Draw rows, more of the interesting ones, and weigh them to stand for all."""
    chance = (inside + outside).astype(float) * interest
    chance /= chance.sum()
    drawn = rng.choice(len(chance), _ROWS_PER_MASK, p=chance)
    weights = 1 / (chance[drawn] * _ROWS_PER_MASK * max(inside.sum(), TINY))
    return Mask(
        cues[drawn], np.float32(inside[drawn] * weights), np.float32(outside[drawn] * weights)
    )


def fit_for_iou(
    masks: Sequence[Mask], hidden: tuple[int, ...], members: int, steps: int, rng: Generator
) -> Network:
    """Return the mean of several networks as one."""
    cues, inside, outside = map(np.array, zip(*masks, strict=True))
    mean, scale = scaling_of(cues.reshape(-1, cues.shape[-1]))
    cues -= mean
    cues /= scale
    fit = partial(_fit_member, Mask(cues, inside, outside), steps)
    return as_one_network(parallel_map(fit, [hidden] * members, rng), mean, scale)


def _fit_member(masks: Mask, steps: int, hidden: tuple[int, ...], rng: Generator) -> list[Array]:
    def loss(layers: list[Array], _: int) -> Any:
        batch = rng.integers(len(masks.cues), size=_MASKS_PER_BATCH)
        inside, outside = masks.inside[batch], masks.outside[batch]
        values = masks.cues[batch].reshape(inside.size, -1)
        for layer in layers[:-1]:
            values = anp.dot(values, layer[:-1]) + layer[-1]
            values = values * (values > 0)
        odds = (anp.dot(values, layers[-1][:-1]) + layers[-1][-1]).reshape(inside.shape)
        chance = (1 + anp.tanh(odds / 2)) / 2
        unions = anp.sum(inside + outside * chance, axis=1) + TINY
        ious = anp.sum(inside * chance, axis=1) / unions
        surprise = inside * anp.logaddexp(0, -odds) + outside * anp.logaddexp(0, odds)
        cross_entropy = anp.sum(surprise, axis=1) / getval(unions)
        decay = _WEIGHT_DECAY * sum(anp.sum(layer[:-1] ** 2) for layer in layers)
        return anp.mean(anp.log(_IOU_OFFSET - ious) + _CROSS_ENTROPY_WEIGHT * cross_entropy) + decay

    widths = (masks.cues.shape[-1], *hidden, 1)
    layers = [np.float32(rng.normal(0, n**-0.5, (n + 1, m))) for n, m in pairwise(widths)]
    for rate in _LEARNING_RATES:
        layers = adam(grad(loss), layers, num_iters=steps // len(_LEARNING_RATES), step_size=rate)
    return layers
