"""The unary terms: how much each superpixel, taken by itself, favours each class."""

from collections.abc import Mapping

import numpy as np

from segtool.core.arrays import Floats
from segtool.refine.cues import Cues
from segtool.refine.weights import Weights

_HARD = 30.0  # A scribble outweighs all cues together.


def unary_terms(
    counts: Floats, cues: Mapping[str, Floats], surrounding: Floats, weights: Weights, number: int
) -> Floats:
    """Return the hard constraints, plus the cues as weighed in round `number`."""
    terms = [
        (weights.cues[name][number] + surrounding * weights.surrounding_cues[name][number]) * cue
        for name, cue in cues.items()
    ]
    weighed: Floats = sum(terms[1:], terms[0])
    return _hard_constraints(counts) + weighed


def unary_by_looks(cues: Cues) -> Floats:
    """Return terms in which only a very near stroke counts for more than a far one."""
    learner, likeness = cues.fixed["learner"], cues.fixed["likeness"]
    near = np.maximum(cues.fixed["path"] + 1, 0)
    unary: Floats = _hard_constraints(cues.counts) + 3 * learner + 2 * likeness + 4 * near
    return unary


def margins_of(unary: Floats) -> Floats:
    """Return each class's lead over the best of the others."""
    leads = np.equal.outer(np.arange(len(unary)), np.argmax(unary, axis=0))
    runner_up = np.max(np.where(leads, np.float32(-np.inf), unary), axis=0)
    margins: Floats = unary - leads * runner_up - ~leads * np.max(unary, axis=0)
    return margins


def _hard_constraints(counts: Floats) -> Floats:
    terms: Floats = (_HARD * counts / np.maximum(counts.sum(axis=0), 1)).astype(np.float32)
    return terms
