"""Infer the surrounding class: the one that the others stand in front of.

GrabCut is told the background. Here no class is special, so each gets log-odds, as (classes, 1).
"""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.core.scores import softmax
from segtool.refine.cues import Cues


def first_surrounding_odds(cues: Cues) -> Floats:
    """Favour the class that would take most of the frame, and whose strokes spread widest."""
    weights, frame = cues.weights, cues.superpixels.frame.sum(axis=0)
    claims = softmax(
        weights.claim_path * cues.fixed["path"] + weights.claim_likeness * cues.fixed["likeness"]
    )
    held = np.sum(claims * frame, axis=1, keepdims=True) / frame.sum()
    by_frame = weights.surrounding_frame * np.log(held + 0.01)
    odds: Floats = by_frame + weights.surrounding_extent * np.log(cues.extents + 0.05)
    return odds


def later_surrounding_odds(cues: Cues, first_odds: Floats, labels: Ints) -> Floats:
    """Count only frame that is joined to a class's strokes: a dark organ is not the air."""
    superpixels, weights = cues.superpixels, cues.weights
    joined = superpixels.graph.attached(labels, cues.counts[labels, np.arange(len(labels))] > 0)
    frame = superpixels.frame.sum(axis=0)
    held = np.bincount(labels, frame * joined, len(first_odds))[:, None] / frame.sum()
    odds: Floats = weights.surrounding_joined * np.log(held + 0.01).astype(np.float32)
    return weights.surrounding_memory * first_odds + odds
