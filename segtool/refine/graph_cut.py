"""Alternate between the unary terms and the cut, then drop the parts that hold no stroke."""

from collections.abc import Iterator

import numpy as np

from segtool.core.arrays import Bools, Floats
from segtool.core.notes import note
from segtool.core.scores import margins_of, softmax
from segtool.core.settings import Settings
from segtool.features.superpixels import Superpixels
from segtool.refine.cues import Cues
from segtool.refine.fitted import WEIGHTS
from segtool.refine.solvers import Solvers
from segtool.refine.surrounding import initial_surrounding_odds, updated_surrounding_odds
from segtool.refine.unary import unary_terms

# A factor on the cut's result, so that each round takes the one before at its word.
_SHARPNESS = 2.0
# The fit treats the last round's scores, divided by this, as log-odds.
OVERCONFIDENCE = 4.0

# A superpixel looks like an object if the learner gives the surrounding class less than this score,
_LOOK_ALIKE_SCORE = 0.2
# and its distance in appearance to an object's stroke is smaller by this logarithm.
_LOOK_ALIKE_MARGIN = 0.5
# A photo's background has such patches too. They are more objects of a kind only if they cover
# this share of the marked objects' area, and so many of them have the size of one, to this factor.
_LOOK_ALIKE_AREA = 0.5
_LOOK_ALIKE_COUNT = 4
_LOOK_ALIKE_SIZE_FACTOR = 3


def graph_cut(
    superpixels: Superpixels,
    counts: Floats,
    learner_scores: Floats,
    settings: Settings,
    known_surrounding: int | None = None,
) -> Floats:
    """Return (classes, n) log-odds, from stroke counts and a learner's scores in that shape."""
    cues = Cues(superpixels, counts, learner_scores, WEIGHTS, Solvers(superpixels.graph))
    *_, (scores, surrounding) = cut_rounds(cues, settings["refine.smoothness"], known_surrounding)
    scores = _without_unmarked_parts(scores, cues, surrounding)
    # Whoever marks no background points at one thing.
    if known_surrounding is None and not settings.keep_unmarked_regions:
        _note_look_alikes(scores, cues, int(surrounding.argmax()))
    return scores / np.float32(OVERCONFIDENCE)


def cut_rounds(
    cues: Cues, smoothness: float, known_surrounding: int | None = None
) -> Iterator[tuple[Floats, Floats]]:
    """Yield each round's scores, and the chance that each class surrounds the others."""
    weights = cues.weights
    initial_odds = initial_surrounding_odds(cues)
    surrounding = softmax(initial_odds)
    if known_surrounding is not None:
        surrounding = np.eye(len(initial_odds), dtype=np.float32)[:, [known_surrounding]]
    scores = unary_terms(cues.counts, cues.from_strokes, surrounding, weights, 0)
    for number, round_smoothness in enumerate(weights.smoothness, 1):
        all_cues = cues.from_strokes | cues.from_previous(softmax(scores), surrounding)
        unary = unary_terms(cues.counts, all_cues, surrounding, weights, number)
        pairwise = smoothness * round_smoothness * cues.pairwise
        cut = cues.solvers.relaxed_cut(cues.superpixels.areas, pairwise, margins_of(unary))
        scores = _SHARPNESS * cut
        if known_surrounding is None:
            labels = np.argmax(scores, axis=0)
            surrounding = softmax(updated_surrounding_odds(cues, initial_odds, labels))
        yield scores, surrounding


def _without_unmarked_parts(scores: Floats, cues: Cues, surrounding: Floats) -> Floats:
    """Give each separate object with no stroke to its second-best class.

    Nobody draws in holes. So the surrounding class keeps its parts, and so does one amid objects.
    """
    graph = cues.superpixels.graph
    labels = scores.argmax(axis=0)
    winners = labels, np.arange(len(labels))
    is_surrounding = surrounding[labels, 0] > 0.5
    is_outside = (labels == surrounding.argmax()) | (cues.superpixels.frame[0] > 0)
    parts = graph.parts(labels)
    is_kept = np.isin(parts, parts[(cues.counts[winners] > 0) | is_surrounding])
    is_kept |= ~np.isin(parts, parts[graph.grown(is_outside)])
    second_best = np.partition(scores, -2, axis=0)[-2]
    scores = scores.copy()
    scores[winners] = np.where(is_kept, scores[winners], second_best - 1)
    return scores


def _note_look_alikes(scores: Floats, cues: Cues, surrounding: int) -> None:
    """Leave a note if several things that look like the marked objects are left out."""
    areas = cues.superpixels.areas
    is_object = scores.argmax(axis=0) != surrounding
    left_out = (
        ~is_object
        & (cues.from_strokes["learner"][surrounding] < _LOOK_ALIKE_SCORE)
        & (margins_of(cues.from_strokes["similarity"])[surrounding] < -_LOOK_ALIKE_MARGIN)
    )
    if not is_object.any() or areas @ left_out <= _LOOK_ALIKE_AREA * (areas @ is_object):
        return

    def part_areas(chosen: Bools) -> Floats:
        parts = np.unique(cues.superpixels.graph.parts(chosen)[chosen], return_inverse=True)[1]
        return np.bincount(parts, areas[chosen]).astype(np.float32)

    sizes = part_areas(left_out) / np.median(part_areas(is_object))
    is_like_in_size = np.maximum(sizes, 1 / sizes) < _LOOK_ALIKE_SIZE_FACTOR
    if is_like_in_size.sum() >= _LOOK_ALIKE_COUNT:
        note("An image has more objects like the marked ones; --keep-unmarked-regions keeps them.")
