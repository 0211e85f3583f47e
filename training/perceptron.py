"""Fit a small network to weighted rows of cues."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg
from sklearn.neural_network import MLPClassifier

from segtool.core.arrays import Array
from segtool.learn.network import Network
from training.parallel import parallel_map
from training.storing import DECIMALS

ROWS_PER_PASS = 500_000
# Each rate gets one pass over rows that are drawn afresh.
_LEARNING_RATES = np.geomspace(0.008, 0.0003, 12)
_BATCH_SIZE = 1024
_L2_PENALTY = 0.01
# Rows are drawn by their weight to this power, and the loss carries the rest of it.
_DRAWING_POWER = 0.75
# Added to each cue's standard deviation, since some are constant.
_MIN_SCALE = 1e-3


class Rows(NamedTuple):
    """(n, cues), the true probability of each row, and how much it counts."""

    cues: Array
    targets: Array
    weights: Array


def fit_network(
    parts: Sequence[Rows], hidden: tuple[int, ...], members: int, rng: Generator
) -> Network:
    """Return the mean of several networks as one.

    One wide network learns the few hundred photos by heart. The mean of narrow ones does not.
    """
    cues, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    mean, scale = scaling_of(cues)
    rows = Rows((cues - mean) / scale, targets, weights)
    fitted = parallel_map(partial(_fit_member, rows), [hidden] * members, rng)
    return as_one_network(fitted, mean, scale)


def scaling_of(cues: Array) -> tuple[Array, Array]:
    """Return what to subtract from (n, cues), and what to divide them by."""
    mean = cues.mean(axis=0, dtype=np.float64).astype(np.float32)
    return mean, cues.std(axis=0, dtype=np.float64).astype(np.float32) + _MIN_SCALE


def as_one_network(members: list[list[Array]], mean: Array, scale: Array) -> Network:
    """Return the mean of some networks' layers, with the cues' scaling in its first layer."""
    layers = _averaged(members)
    layers[0][:-1] /= scale[:, None]
    layers[0][-1] -= mean @ layers[0][:-1]
    return Network([np.round(layer, DECIMALS).astype(np.float32) for layer in layers])


def _fit_member(rows: Rows, hidden: tuple[int, ...], rng: Generator) -> list[Array]:
    """Minimise weighted cross-entropy, and return the layers."""
    chance = rows.weights.astype(float) ** _DRAWING_POWER
    loss_weights = np.float32(rows.weights ** (1 - _DRAWING_POWER))
    learner = MLPClassifier(
        hidden,
        alpha=_L2_PENALTY,
        batch_size=_BATCH_SIZE,
        max_iter=1,
        warm_start=True,
        shuffle=False,
        random_state=int(rng.integers(1 << 31)),
    )
    for rate in _LEARNING_RATES:
        drawn = rng.choice(len(chance), ROWS_PER_PASS, p=chance / chance.sum())
        labels = rng.random(len(drawn)) < rows.targets[drawn]
        learner.set_params(learning_rate_init=rate)
        with warnings.catch_warnings(action="ignore"):  # It never converges.
            learner.fit(rows.cues[drawn], labels, sample_weight=loss_weights[drawn])
    return [np.vstack(layer) for layer in zip(learner.coefs_, learner.intercepts_, strict=True)]


def _averaged(members: list[list[Array]]) -> list[Array]:
    """Put the members side by side, and average their outputs."""
    first, *middle, last = zip(*members, strict=True)
    layers = [np.hstack(first)]
    for same_depth in middle:
        weights = linalg.block_diag(*(layer[:-1] for layer in same_depth))
        layers.append(np.vstack([weights, np.hstack([layer[-1] for layer in same_depth])]))
    output = np.vstack([*(layer[:-1] for layer in last), sum(last)[-1]])
    return [*layers, output / len(members)]
