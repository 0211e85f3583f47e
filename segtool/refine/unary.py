"""The unary terms: how much each superpixel, taken by itself, favours each class."""

from collections.abc import Mapping

import numpy as np

from segtool.core.arrays import Floats
from segtool.refine.fitted import Weights

# In log-odds. A stroke outweighs all cues together.
HARD_CONSTRAINT = 30.0


def unary_terms(
    counts: Floats, cues: Mapping[str, Floats], surrounding: Floats, weights: Weights, number: int
) -> Floats:
    """Return the strokes' hard constraints, plus the cues as they are weighed in round `number`."""
    stroke_shares = counts / np.maximum(counts.sum(axis=0), 1)
    total: Floats = (HARD_CONSTRAINT * stroke_shares).astype(np.float32)
    for name, cue in cues.items():
        weight = weights.cues[name][number] + surrounding * weights.surrounding_cues[name][number]
        total = total + weight * cue
    return total
