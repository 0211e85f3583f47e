"""Alternate between the unary terms and the cut, then drop the parts that no stroke supports."""

from collections.abc import Iterator

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.notes import note
from segtool.core.scores import softmax
from segtool.core.settings import Settings
from segtool.features.superpixels import Superpixels
from segtool.refine.cues import Cues
from segtool.refine.solvers import Solvers
from segtool.refine.surrounding import first_surrounding_odds, later_surrounding_odds
from segtool.refine.unary import margins_of, unary_by_looks, unary_terms
from segtool.refine.weights import Weights

_SHARPNESS = 2.0  # Each round takes the one before at its word.
_OVERCONFIDENCE = 4.0  # Divided by this, scores were fitted as log-odds.


def refined_scores(
    superpixels: Superpixels, counts: Floats, learned: Floats, settings: Settings, weights: Weights
) -> Floats:
    """Return (classes, n) log-odds, from scribble counts and a learner's scores of that shape."""
    solvers, smoothness = Solvers(superpixels.graph), settings["refine.smoothness"]
    cues = Cues(superpixels, counts, learned, weights, solvers)
    *_, (scores, surrounding) = rounds(cues, smoothness)
    labels = scores.argmax(axis=0)
    own = labels, np.arange(superpixels.count)
    # The surrounding class also shows through holes, where nobody draws.
    kept = superpixels.graph.attached(labels, (counts[own] > 0) | (surrounding[labels, 0] > 0.5))
    scores[own] = np.where(kept, scores[own], np.partition(scores, -2, axis=0)[-2] - 1)
    if settings.keep_unmarked_regions:
        unclaimed = scores.argmax(axis=0) == surrounding.argmax()
        scores = np.where(unclaimed, _cut(cues, unary_by_looks(cues), 2 * smoothness), scores)
    else:
        _note_look_alikes(cues, scores.argmax(axis=0) == surrounding.argmax(), surrounding.argmax())
    return scores / np.float32(_OVERCONFIDENCE)


def rounds(cues: Cues, smoothness: float) -> Iterator[tuple[Floats, Floats]]:
    """Yield ever better scores, each with the chance that each class surrounds the others."""
    weights, first_odds = cues.weights, first_surrounding_odds(cues)
    surrounding = softmax(first_odds)
    scores = unary_terms(cues.counts, cues.fixed, surrounding, weights, 0)
    for number, factor in enumerate(weights.smoothness, 1):
        found = cues.fixed | cues.given(softmax(scores), surrounding)
        unary = unary_terms(cues.counts, found, surrounding, weights, number)
        scores = _cut(cues, unary, smoothness * factor)
        surrounding = softmax(later_surrounding_odds(cues, first_odds, np.argmax(scores, axis=0)))
        yield scores, surrounding


def _note_look_alikes(cues: Cues, unclaimed: Bools, surrounding: np.intp) -> None:
    """Say so if much that looks like an object is dropped, and not only in specks."""
    areas, graph = cues.superpixels.areas, cues.superpixels.graph
    alike = (cues.fixed["learner"][surrounding] < 0.2) & (
        margins_of(cues.fixed["likeness"])[surrounding] < -0.5
    )
    if areas @ (alike & unclaimed) > areas @ ~unclaimed / 2:
        parts = graph.parts(alike & unclaimed)[alike & unclaimed]
        if np.bincount(parts, areas[alike & unclaimed]).max() > areas @ ~unclaimed / 20:
            note("Much that looks like the object has no stroke; --keep-unmarked-regions keeps it.")


def _cut(cues: Cues, unary: Floats, smoothness: float) -> Floats:
    """Cut each class from the rest."""
    pairwise = smoothness * cues.pairwise
    return _SHARPNESS * cues.solvers.relaxed_cut(
        cues.superpixels.areas, pairwise, margins_of(unary)
    )
