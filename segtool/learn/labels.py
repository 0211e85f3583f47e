"""Conversions between class indices and score columns."""

import numpy as np

from segtool.arrays import Floats, Ints

UNLABELLED = -1


def one_hot(labels: Ints) -> Floats:
    """Return (n, classes) targets, whose unlabelled rows are zero."""
    targets: Floats = (labels[:, None] == np.arange(int(labels.max()) + 1)).astype(np.float64)
    return targets


def as_shares(scores: Floats) -> Floats:
    """Return scores without their negative parts, scaled so that each row sums to 1."""
    positive = np.maximum(scores, np.finfo(scores.dtype).tiny)
    shares: Floats = positive / positive.sum(axis=1, keepdims=True)
    return shares
