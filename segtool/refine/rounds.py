"""The spatial stage: weigh the cues, charge for boundaries, and repeat from the result."""

from collections.abc import Iterator, Mapping

import numpy as np

from segtool.core.arrays import Floats
from segtool.features.region_graph import attached, smoothed
from segtool.features.superpixels import Regions
from segtool.refine.cues import Cues
from segtool.refine.weights import Weights
from segtool.segmenter.prediction import softmax

_STROKE_SCORE = 30.0
_SHARPNESS = 2.0  # Each round takes the one before at its word.
_OVERCONFIDENCE = 4.0  # Divided by this, scores were fitted as log-odds.


def class_scores(
    regions: Regions,
    seeds: Floats,
    learned: Floats,
    smoothness: float,
    keep_unmarked: bool,
    weights: Weights,
) -> Floats:
    """Return (classes, n) log-odds, from stroke pixel counts and a learner's scores like them."""
    cues = Cues(regions, seeds > 0, learned.astype(np.float32), weights)
    *_, scores = rounds(regions, seeds, cues, smoothness, weights)
    labels = scores.argmax(axis=0)
    own = labels, np.arange(regions.count)
    # The backdrop also shows through holes, where nobody draws.
    kept = attached(regions.mesh, labels, (seeds[own] > 0) | (cues.backdrop[labels, 0] > 0.5))
    scores[own] = np.where(kept, scores[own], np.partition(scores, -2, axis=0)[-2] - 1)
    if keep_unmarked:
        unclaimed = scores.argmax(axis=0) == cues.backdrop.argmax()
        scores = np.where(unclaimed, _by_looks(regions, seeds, cues, smoothness), scores)
    return scores / np.float32(_OVERCONFIDENCE)


def _by_looks(regions: Regions, seeds: Floats, cues: Cues, smoothness: float) -> Floats:
    """Return scores in which only a very near stroke counts for more than a far one."""
    near = np.maximum(cues.fixed["path"] + 1, 0)
    looks = _pinned(seeds) + 3 * cues.fixed["learner"] + 2 * cues.fixed["likeness"] + 4 * near
    prices = 2 * smoothness * cues.prices
    return _SHARPNESS * smoothed(regions.mesh, regions.areas, prices, _margins(looks))


def _pinned(seeds: Floats) -> Floats:
    scores: Floats = (_STROKE_SCORE * seeds / np.maximum(seeds.sum(axis=0), 1)).astype(np.float32)
    return scores


def rounds(
    regions: Regions, seeds: Floats, cues: Cues, smoothness: float, weights: Weights
) -> Iterator[Floats]:
    """Yield ever better scores."""
    pinned = _pinned(seeds)
    scores: Floats = pinned + _weighed(cues.fixed, cues.backdrop, weights, 0)
    for number, price in enumerate(weights.prices, 1):
        found = cues.fixed | cues.given(softmax(scores))
        margins = _margins(pinned + _weighed(found, cues.backdrop, weights, number))
        prices = smoothness * price * cues.prices
        scores = _SHARPNESS * smoothed(regions.mesh, regions.areas, prices, margins)
        cues.reconsider_backdrop(np.argmax(scores, axis=0))
        yield scores


def _weighed(cues: Mapping[str, Floats], backdrop: Floats, weights: Weights, number: int) -> Floats:
    terms = [
        (weights.cues[name][number] + backdrop * weights.backdrop_cues[name][number]) * cue
        for name, cue in cues.items()
    ]
    return sum(terms[1:], terms[0])


def _margins(scores: Floats) -> Floats:
    """Return each class's lead over the best of the others."""
    leads = np.arange(len(scores))[:, None] == np.argmax(scores, axis=0)
    runner_up = np.max(np.where(leads, np.float32(-np.inf), scores), axis=0)
    margins: Floats = scores - leads * runner_up - ~leads * np.max(scores, axis=0)
    return margins
