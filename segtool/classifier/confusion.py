"""How well each class is learned, by strokes that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segtool.core.arrays import Floats, Ints

# A class is not learned if less than this share of its left-out strokes is predicted right.
_LEARNED_ACCURACY = 0.6


@dataclass(frozen=True)
class Confusion:
    """How often each class's left-out strokes, in the rows, were taken for each class."""

    counts: Ints

    @classmethod
    def of(cls, predicted: Ints, labels: Ints, class_count: int) -> "Confusion":
        """Count it from the samples' classes."""
        counts = np.bincount(labels * class_count + predicted, minlength=class_count**2)
        return cls(counts.reshape(class_count, class_count))

    def class_accuracies(self) -> Floats:
        """Return the share of each class that was predicted right."""
        return np.asarray(np.diagonal(self.counts) / np.maximum(self.counts.sum(axis=1), 1))

    def warnings(self, names: Sequence[str]) -> list[str]:
        """Return a sentence on each class that was not learned."""
        accuracies = self.class_accuracies()
        mistakes = self.counts - np.diag(np.diagonal(self.counts))
        return [
            f"Class {names[k]} is not learned: only {accuracies[k]:.0%} of its left-out strokes "
            f"were found, and most of the rest were taken for class {names[mistakes[k].argmax()]}. "
            "Draw more kinds of both."
            for k in np.flatnonzero(accuracies < _LEARNED_ACCURACY).tolist()
        ]
