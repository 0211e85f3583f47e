"""From scores, with the classes along the first axis, to probabilities and to labels."""

import numpy as np

from segtool.core.arrays import Array, Floats

# exp() of much less is a denormal number in float32, which processors handle slowly.
_MIN_EXPONENT = -50
# Probabilities are kept this far from 0 and 1, so log-odds stay within about 7 of zero.
_MIN_PROBABILITY = 1e-3


def softmax(scores: Floats) -> Floats:
    """Turn log-odds into probabilities along the first axis."""
    odds = np.exp(np.maximum(scores - scores.max(axis=0), _MIN_EXPONENT))
    probabilities: Floats = odds / odds.sum(axis=0)
    return probabilities


def sigmoid(odds: Floats) -> Floats:
    """Turn the log-odds of one class into its probability."""
    return np.asarray((1 + np.tanh(odds / 2)) / 2)


def log_odds(probabilities: Floats) -> Floats:
    """Undo `sigmoid`."""
    probabilities = np.clip(probabilities, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return np.asarray(np.log(probabilities / (1 - probabilities)))


def margins_of(scores: Floats) -> Floats:
    """Return each class's lead over the best of the others."""
    is_best = np.equal.outer(np.arange(len(scores)), np.argmax(scores, axis=0))
    second_best = np.max(np.where(is_best, np.float32(-np.inf), scores), axis=0)
    margins: Floats = scores - is_best * second_best - ~is_best * np.max(scores, axis=0)
    return margins


def first_largest(planes: Floats) -> Array:
    """Return argmax over the first axis as uint8. NumPy's own is slow along a short axis."""
    best = np.zeros(planes.shape[1:], np.uint8)
    largest = planes[0]
    for k in range(1, len(planes)):
        best[planes[k] > largest] = k
        largest = np.maximum(largest, planes[k])
    return best
