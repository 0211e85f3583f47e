"""From scores, with the classes along the first axis, to probabilities and to labels."""

import numpy as np

from segtool.core.arrays import Array, Floats


def softmax(scores: Floats) -> Floats:
    """Turn log-odds into probabilities along the first axis."""
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -50))
    probabilities: Floats = odds / odds.sum(axis=0)
    return probabilities


def first_largest(planes: Floats) -> Array:
    """Return argmax over the first axis as uint8. NumPy's own is slow along a short axis."""
    best, largest = np.zeros(planes.shape[1:], np.uint8), planes[0]
    for k in range(1, len(planes)):
        best[planes[k] > largest] = k
        largest = np.maximum(largest, planes[k])
    return best
