"""Conversions between class indices and score columns."""

import numpy as np

from segtool.core.arrays import Floats, Ints

UNLABELLED = -1


def one_hot(labels: Ints) -> Floats:
    """Return (n, classes) targets, whose unlabelled rows are zero."""
    targets: Floats = (labels[:, None] == np.arange(int(labels.max()) + 1)).astype(np.float64)
    return targets


def as_probabilities(scores: Floats) -> Floats:
    """Return scores in the same order, lifted if any is negative, with rows that sum to 1."""
    lifted = scores - np.minimum(scores.min(axis=1, keepdims=True), 0)
    positive = np.maximum(lifted, np.finfo(scores.dtype).tiny)
    probabilities: Floats = positive / positive.sum(axis=1, keepdims=True)
    return probabilities


def draw(rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return `count` of the rows at random, in their order, or all if there are no more."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(rng.choice(len(rows), count, replace=False, shuffle=False))]


def training_rows(labels: Ints, per_class: int, unlabelled: int, rng: np.random.Generator) -> Ints:
    """Draw at most so many rows of each class, and so many without a label."""
    counts = [*[per_class] * (int(labels.max()) + 1), unlabelled]
    classes = [*range(len(counts) - 1), UNLABELLED]
    drawn = [
        draw(np.flatnonzero(labels == k), n, rng) for k, n in zip(classes, counts, strict=True)
    ]
    return np.concatenate(drawn)
