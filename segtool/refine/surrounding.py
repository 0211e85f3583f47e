"""Infer the surrounding class: the one that the others stand in front of.

GrabCut is told which class is the background. Here no class is special.
"""

import numpy as np

from segtool.core.arrays import Floats, Ints
from segtool.core.scores import softmax
from segtool.refine.cues import Cues

# Added before a logarithm, so that neither a class with none of the frame nor one with a single
# click is ruled out. The first is a share of the frame, and the second of the image's side.
_MIN_FRAME_SHARE = 0.01
_MIN_EXTENT = 0.05


def initial_surrounding_odds(cues: Cues) -> Floats:
    """Return (classes, 1), high for a class with much of the frame and widespread strokes."""
    weights = cues.weights
    frame = cues.superpixels.frame.sum(axis=0)
    probabilities = softmax(
        weights.surrounding_geodesic * cues.from_strokes["geodesic"]
        + weights.surrounding_similarity * cues.from_strokes["similarity"]
    )
    frame_shares = np.sum(probabilities * frame, axis=1, keepdims=True) / frame.sum()
    by_frame = weights.surrounding_frame * np.log(frame_shares + _MIN_FRAME_SHARE)
    odds: Floats = by_frame + weights.surrounding_extent * np.log(cues.extents + _MIN_EXTENT)
    return odds


def updated_surrounding_odds(cues: Cues, initial_odds: Floats, labels: Ints) -> Floats:
    """Count only frame that is joined to a class's strokes: a dark organ is not the air."""
    weights = cues.weights
    frame = cues.superpixels.frame.sum(axis=0)
    has_stroke = cues.counts[labels, np.arange(len(labels))] > 0
    is_joined = cues.superpixels.graph.attached(labels, has_stroke)
    frame_shares = np.bincount(labels, frame * is_joined, len(initial_odds))[:, None] / frame.sum()
    by_frame = np.log(frame_shares + _MIN_FRAME_SHARE).astype(np.float32)
    odds: Floats = (
        weights.surrounding_initial * initial_odds + weights.surrounding_joined * by_frame
    )
    return odds
