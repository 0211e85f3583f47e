"""A small network on DINOv2's patches that finds a photo's subject, roughly.

Each round gathers the patches into a few prototypes, and tells each patch how like those it is. So
what is found of a subject spreads to the rest of it, whatever kind of thing it is.
training/fit_subject.py has its twin.
"""

from functools import cache
from pathlib import Path

import numpy as np

from segtool.core.arrays import TINY, Floats
from segtool.core.scores import softmax
from segtool.learn.layers import FittedLayers, rectified

FILE = Path(__file__).with_name("subject_head.npz")
ROUNDS = 3
CELLS_PER_PATCH = 4  # Each way. A patch's features also say where in it a border lies.
# These bring unit vectors, and their cosines, to about the size of the hidden values.
FEATURE_SCALE = 10
LIKENESS_SCALE = 4


class SubjectHead(FittedLayers):
    """It is fitted to the features of `facebook/dinov2-small`."""

    def __call__(self, patches: Floats) -> Floats:
        """Return a square plane of log-odds, from (side, side, features)."""
        side = len(patches)
        directions = _unit_vectors(patches)
        rows = directions.reshape(side * side, -1)
        values = self.linear("features", FEATURE_SCALE * directions)
        values += self.linear("place", places_on(side))
        for number in range(ROUNDS):
            active = rectified(values)
            weights = softmax(self.linear(f"gather{number}", active).reshape(len(rows), -1))
            prototypes = _unit_vectors(weights.T @ rows)
            context = (
                self.convolved(f"near{number}", active)
                + self.linear(f"likeness{number}", LIKENESS_SCALE * directions @ prototypes.T)
                + self.linear(f"overall{number}", active.max(axis=(0, 1)))
            )
            values += self.linear(f"mix{number}", rectified(context))
        cells = self.linear("out", rectified(values)).reshape(side, side, CELLS_PER_PATCH, -1)
        return cells.swapaxes(1, 2).reshape(side * CELLS_PER_PATCH, -1)


@cache
def subject_head() -> SubjectHead:
    """Return the one that is shipped."""
    return SubjectHead.read(FILE)


def places_on(side: int) -> Floats:
    """Return (side, side, 3) cues of each patch's place, which do not tell left from right."""
    down, across = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2, indexing="ij")
    return np.dstack([down, down**2, across**2])


def _unit_vectors(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + TINY))
