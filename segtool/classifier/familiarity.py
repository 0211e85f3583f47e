"""Tell an image that looks unlike every labelled one. A classifier's scores mean nothing there."""

from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Bools, Floats, evenly_spaced
from segtool.learn.graph import nearest

# So many samples of the strokes stand for the labelled images, and as many from anywhere in them.
_EXAMPLES = 600
# A sample is strange from this distance to all of those. Samples lie about 1 from their mean.
_STRANGE_DISTANCE = 0.85
# An image is unlike the labelled ones if over this share of its samples are strange.
UNLIKE_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Familiarity:
    """`examples` are samples of the labelled images. Without any, nothing is strange."""

    examples: Floats

    @classmethod
    def of(cls, on_strokes: Floats, anywhere: Floats) -> "Familiarity":
        """Keep some of each kind of sample."""
        kinds = on_strokes, anywhere
        return cls(
            np.vstack([rows[evenly_spaced(np.arange(len(rows)), _EXAMPLES)] for rows in kinds])
        )

    def is_strange(self, samples: Floats) -> Bools:
        """Tell for each sample whether it is far from every example."""
        if not len(self.examples):
            return np.zeros(len(samples), bool)
        return self.squared_distances(samples) > _STRANGE_DISTANCE**2

    def squared_distances(self, samples: Floats) -> Floats:
        """Return each sample's to the nearest example."""
        _, squares = nearest(self.examples, samples, 1)
        return squares[:, 0]
